"""Seeded sessions of the commands that people type, in any order."""

import random

_FILES = ["a", "b.txt", "d/c", "d/e.py", "d/f/g", "h i", "d2/c", "x.log"]
_BRANCHES = ["main", "one", "two", "three"]
_STATE = "git status --porcelain=v2 -uall; git rev-parse HEAD; cat a b.txt d/c 2>&1 | md5sum"
_EDITS = [
    "edit {file} {number}",
    "edit {file} {number}; edit {other} {number}",
    "mkdir -p $(dirname {file}); seq {number}00 {number}30 > {file}",
    "rm -rf {file}",
    "chmod +x {file}",
    "git mv {file} {other}",
    "git rm -q {file}",
    "git mv d d3 || git mv d3 d",
]
_CHANGES = [
    "git add -A",
    "git add {file}",
    "git add -u",
    "git commit -m 'Commit {number}'",
    "git commit -m 'Only {number}' {file}",
    "git commit -a --amend --no-edit",
    "git checkout {branch}",
    "git switch {branch}",
    "git checkout {branch} -- {file}",
    "git restore --staged {file}",
    "git restore -SW --source={branch} d",
    "git checkout -- .",
    "git reset {branch}",
    "git reset --hard",
    "git reset --keep {branch}",
    "git clean -fd",
    "git stash",
    "git stash -u",
    "git stash pop",
    "git diff HEAD {branch} | git apply --index",
]
_MERGES = [
    "git merge {branch} || { git status; git diff; settle; git commit --no-edit; }",
    "git merge {branch} || git merge --abort",
    "git cherry-pick {branch} || { git status -s; git cherry-pick --abort; }",
    "git revert --no-edit HEAD~ || { git status -s; git revert --abort; }",
    "git rebase {branch} || { git status -s; git rebase --abort; }",
]
_LOOKS = [
    "git status",
    "git diff HEAD --stat -p",
    "git diff --cached --name-status",
    "git log --graph --oneline --all --decorate",
    "git log --stat --format=%s -3",
    "git log --oneline -- {file}",
    "git show",
    "git blame -s HEAD -- {file}",
    "git diff {branch}... --summary",
]
_START = r"""
edit() { test -f "$1" && sed -i "$(($2 % 28 + 1))s/.*/line $2/" "$1"; }
settle() { git diff --name-only --diff-filter=U -z | xargs -0 sed -i '/^[<=>]\{7\}/d'; git add -A; }
fresh; mkdir -p d/f; echo '*.log' > .gitignore; n=0
for f in a b.txt d/c d/e.py d/f/g; do n=$((n + 1)); seq ${n}000 ${n}030 > $f; done
save Start; git branch one; git branch two; git branch three
"""


def _filled(template, chance):
    file, other = (f"'{name}'" for name in chance.sample(_FILES, 2))
    values = {"file": file, "other": other, "branch": chance.choice(_BRANCHES)}
    for name, value in {**values, "number": str(chance.randrange(10, 99))}.items():
        template = template.replace(f"{{{name}}}", value)
    return template


def working_session(seed, length=60):
    chance, steps = random.Random(seed), [_START]
    for _ in range(length):
        edit = chance.choice(_EDITS + _EDITS[:2] * 2)
        kinds = [edit, f"{edit}; save Work", f"git checkout -q {{branch}}; {edit}; save Side"]
        kinds += [chance.choice(each) for each in (_CHANGES, _CHANGES, _MERGES, _MERGES, _LOOKS)]
        steps.append(f"tick; {_filled(chance.choice(kinds), chance)}; echo $?; {_STATE}")
    return steps


def tangled_history(seed, length=30):
    """Commits with up to four parents, of which some change the file `f`."""
    chance = random.Random(seed)
    lines = ["fresh; c=()"]
    for number in range(length):
        count = min(number, chance.choice([0, *[1] * 9, *[2] * 6, 3, 4]))
        parents = chance.sample(range(max(0, number - 8), number), count)
        links = " ".join(f"-p ${{c[{parent}]}}" for parent in parents)
        lines.append(
            f"tick; seq {chance.randrange(3)} > f; git add f; "
            f"c+=($(git commit-tree $(git write-tree) {links} -m 'Step {number}'))"
        )
    lines += [f"git update-ref refs/heads/{it} ${{c[-{n}]}}" for n, it in enumerate(_BRANCHES, 1)]
    views = ["--all", "--all --date-order", "one..main", "main...two --left-right", "main -- f"]
    return [
        "\n".join(lines),
        *(f"git log --graph --oneline {view}" for view in views),
        "git log --graph --oneline --all --color",
        "git log --graph -6; git log --oneline --full-history -- f; git log --oneline -- f",
        "git merge-base --all main one; git branch --contains ${c[9]}; git blame -s HEAD -- f",
    ]
