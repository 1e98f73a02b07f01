"""rebase. Its state is kept as real Git keeps it, in `rebase-merge`."""

from __future__ import annotations

import re
import shlex

from anyshell.gitformat import Commit
from anyshell.gitformat.index import in_order

from ..core.ancestry import between, merge_bases
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported, hint
from ..core.messages import subject_and_body, subject_of, tidied
from ..core.names import upstream_of
from ..core.pathspec import EVERYTHING
from ..core.programs import edited_by_user, run_line, shell_quoted
from ..core.revisions import Tip, expand_name, require, tips_of
from ..core.session import Git
from ..core.staging import Staging
from ..core.worktree import Worktree
from ..diffs.pairs import staged_changes
from ..history.identity import also_among
from ..history.standing import one_line
from ..history.walking import Walk
from ..merging.committing import announce, conflict_note
from ..merging.picking import parent_for, replay
from ..merging.snapshots import STASH, bring_back, put_aside
from ..merging.switching import MERGE_STATE, WouldLoseWork, reset_files, switch_trees
from ..merging.trees import Strategy
from .log import show

_VERBS = {
    verb[0]: verb for verb in ("pick", "reword", "edit", "squash", "fixup", "drop", "break")
} | {"x": "exec"}
_TODO, _AUTOSTASH = "git-rebase-todo", "rebase-merge/autostash"
_PAUSE = ("rebase-merge/stopped-sha", "rebase-merge/amend", "REBASE_HEAD", *MERGE_STATE)
_ADVICE = hint(
    'Resolve all conflicts manually, mark them as resolved with\n"git add/rm <conflicted_files>", '
    'then run "git rebase --continue".\nYou can instead skip this commit: run "git '
    'rebase --skip".\n'
    'To abort and get back to the state before "git rebase", run "git rebase --abort".'
)


def _get(git: Git, name: str) -> str:
    return (git.state(f"rebase-merge/{name}") or "").strip()


def _set(git: Git, name: str, text: str) -> None:
    git.set_state(f"rebase-merge/{name}", text + "\n" * bool(text))


def _steps(git: Git, text: str) -> list[str]:
    """The lines of a plan, with whole verbs and ids."""
    steps = []
    for line in text.split("\n"):
        verb, rest, *_ = [*line.split(None, 1), "", ""]
        verb = _VERBS.get(verb, verb)
        if verb[:1] in ("", "#") or verb == "noop":
            continue
        if verb not in _VERBS.values() or (rest[:1] == "-" and verb != "exec"):
            raise Unsupported(f"the line '{line}' in a rebase's plan")
        if verb not in ("exec", "break"):
            name, _, subject = rest.partition(" ")
            rest = f"{require(git, name, 'commit', 'invalid commit in the plan: {}')} {subject}"
        steps.append(f"{verb} {rest}".rstrip())
    return steps


def _move_to(git: Git, oid: str, why: str) -> None:
    switch_trees(git, git.tree_of(git.head), git.tree_of(oid))
    git.the(Staging).save()
    git.point_head(oid, why)


def _tip(git: Git) -> list[str]:
    """What the next commit's parents are: none at the start of `--root`."""
    return [head] if (head := git.head) and head != _get(git, "squash-onto") else []


def _record(git: Git, verb: str, commit: Commit, action: str) -> str | None:
    """Commits the index for one step, unless that has become empty."""
    tree, parents, message, author = (
        git.the(Staging).write_tree(),
        _tip(git),
        commit.message,
        commit.author,
    )
    if verb in ("squash", "fixup"):
        last = git.objects.commit(parents[0])
        added = (
            subject_and_body(message)[1] if message.startswith(("squash! ", "fixup! ")) else message
        )
        parents, author, message = (
            last.parents,
            last.author,
            last.message + f"\n{added}" * (verb == "squash"),
        )
    elif tree == git.tree_of(git.head) and commit.tree != git.tree_of(
        next(iter(commit.parents), None)
    ):
        return None
    if verb in ("reword", "squash") or action == "continue":
        message = tidied(edited_by_user(git, "COMMIT_EDITMSG", message), comments=False)
    oid = git.write_commit(tree, parents, message, author)
    git.set_ref("HEAD", oid, f"rebase ({action}): " + message.partition("\n")[0])
    return oid


def _pause(git: Git, commit: Commit) -> None:
    name, email, time, zone = commit.author
    values = {"NAME": name, "EMAIL": email, "DATE": f"@{time} {zone}"}
    lines = (f"GIT_AUTHOR_{key}={shell_quoted(value)}" for key, value in values.items())
    _set(git, "author-script", "\n".join(lines))
    _set(git, "message", commit.message)
    _set(git, "stopped-sha", commit.oid)
    git.set_state("REBASE_HEAD", commit.oid + "\n")


def _apply(git: Git, verb: str, commit: Commit, goes_on: bool) -> bool:
    """Whether the rebase can go on. `goes_on` says that more is squashed into this commit next."""
    shown = one_line(git, commit.oid).replace(" ", "... ", 1)
    if verb in ("pick", "edit") and commit.parents == _tip(git) and not _get(git, "force"):
        _move_to(git, commit.oid, "rebase: fast-forward")
    else:
        words = [word.removeprefix("--") for word in shlex.split(_get(git, "strategy_opts"))]
        merged = replay(git, commit, parent_for(commit, 0), Strategy(git, words), quiet=True)
        if merged.conflicts:
            _pause(git, commit)
            git.set_state("MERGE_MSG", commit.message + conflict_note(in_order(merged.conflicts)))
            raise Stop(f"error: could not apply {shown}\n{_ADVICE}\nCould not apply {shown}")
        if not (oid := _record(git, verb, commit, verb)):
            git.warn(
                f"dropping {commit.oid} {subject_of(commit.message)} -- patch "
                "contents already upstream"
            )
        elif verb == "reword" or (verb == "squash" and not goes_on):
            announce(git, oid, with_date=True)
    if verb == "edit":
        _pause(git, commit)
        _set(git, "amend", str(git.head))
        git.warn(
            f"Stopped at {shown}\nAmend the commit with 'git commit --amend', then "
            "run 'git rebase --continue'."
        )
    return verb != "edit"


def _proceed(git: Git) -> None:
    todo, done = _steps(git, _get(git, _TODO)), _steps(git, _get(git, "done"))
    while todo:
        _set(git, _TODO, "\n".join(todo[1:]))
        _set(git, "done", "\n".join([*done, todo[0]]))
        _set(git, "msgnum", str(len(done) + 1))
        verb, _, rest = todo[0].partition(" ")
        if verb == "exec":
            git.warn(f"Executing: {rest}")
            if run_line(git, rest):
                raise Stop(
                    f"warning: execution failed: {rest}\nYou can fix the problem, and "
                    "then run\n\n  git rebase --continue\n"
                )
        elif verb == "break":
            git.warn(f"Stopped at {one_line(git, str(git.head))}")
            return
        elif verb != "drop":
            try:
                if not _apply(
                    git,
                    verb,
                    git.objects.commit(rest[:40]),
                    any(it.startswith("squash") for it in todo[1:2]),
                ):
                    return
            except WouldLoseWork:
                _set(git, _TODO, "\n".join(todo))
                _set(git, "done", "\n".join(done))
                raise
        done.append(todo.pop(0))
    name, head = _get(git, "head-name"), str(git.head)
    if name.startswith("refs/"):
        git.set_ref(name, head, f"rebase (finish): {name} onto {_get(git, 'onto')}")
        git.point_head(name, f"rebase (finish): returning to {name}")
    bring_back(git, _AUTOSTASH)
    if not _get(git, "quiet"):
        git.warn(f"Successfully rebased and updated {name}.")
    git.drop_state("rebase-merge", *_PAUSE)


def _continue(git: Git) -> None:
    if git.the(Staging).index.conflicts or git.the(Worktree).changes():
        for path in git.the(Staging).index.conflicts:
            git.say(f"{path}: needs merge")
        git.say("You must edit all merge conflicts and then\nmark them as resolved using git add")
        raise Stop("")
    if staged_changes(git, git.tree_of(git.head)):
        if not (stopped := _get(git, "stopped-sha")):
            raise Stop(
                "error: you have staged changes in your working tree; commit them, "
                "and then continue"
            )
        verb = (
            "fixup"
            if _get(git, "amend")
            else _get(git, "done").rpartition("\n")[2].partition(" ")[0]
        )
        if oid := _record(
            git, verb, git.objects.commit(require(git, stopped, "commit")), "continue"
        ):
            announce(git, oid, with_date=verb in ("squash", "fixup"))


def _resume(git: Git, action: str) -> None:
    if not _get(git, "onto"):
        raise Fatal("No rebase in progress?")
    if action == "show-current-patch":
        show(git, ["REBASE_HEAD", "--"])
    elif action == "edit-todo":
        edited_by_user(git, f"rebase-merge/{_TODO}", _get(git, _TODO) + "\n", sequence=True)
    elif action == "quit":
        if oid := _get(git, "autostash"):
            git.set_ref(STASH, oid, "autostash")
        git.drop_state("rebase-merge")
    elif action == "abort":
        name, start = _get(git, "head-name"), _get(git, "orig-head")
        reset_files(git, git.tree_of(start), EVERYTHING)
        git.the(Staging).save()
        target = name if name.startswith("refs/") else start
        git.point_head(target, f"rebase (abort): returning to {target}")
        bring_back(git, _AUTOSTASH)
        git.drop_state("rebase-merge", *_PAUSE)
    else:
        if action == "skip":
            reset_files(git, git.tree_of(git.head), EVERYTHING)
            git.the(Staging).save()
        _continue(git)
        git.drop_state(*_PAUSE)
        _proceed(git)


def _plan(git: Git, given: Arguments, upstream: str | None, tip: str) -> list[str]:
    tips = [Tip(tip, ""), *([Tip(upstream, "", True)] if upstream else [])]
    commits = list(
        Walk(git, Arguments.of("topo-order", "reverse", "no-merges"), tips, EVERYTHING).commits()
    )
    if upstream and "reapply-cherry-picks" not in given:
        for commit in also_among(git, commits, between(git, [tip], [upstream])):
            git.warn(f"warning: skipped previously applied commit {git.short(commit.oid)}")
            commits.remove(commit)
    groups: list[list[tuple[str, Commit]]] = []
    squashes = "interactive" in given and given.flag(
        "autosquash", git.config.flag("rebase.autosquash")
    )
    for commit in commits:
        found = (
            re.match(r"(fixup|squash)! (?:(?:fixup|squash)! )*(.*)", subject_of(commit.message))
            if squashes
            else None
        )
        homes = (
            it
            for it in groups
            if found
            and (
                subject_of(it[0][1].message).startswith(found[2])
                or it[0][1].oid.startswith(found[2])
            )
        )
        if found and (home := next(homes, None)):
            home.append((found[1], commit))
        else:
            groups.append([("pick", commit)])
    checks = [f"exec {line}" for line in given.all("exec")]
    return [
        line
        for group in groups
        for line in (*(f"{verb} {one_line(git, it.oid)}" for verb, it in group), *checks)
    ]


def _require_clean(git: Git, given: Arguments) -> None:
    if given.flag("autostash", git.config.flag("rebase.autostash")):
        put_aside(git, _AUTOSTASH)
    elif git.the(Worktree).changes() or git.the(Staging).index.conflicts:
        raise Stop(
            "error: cannot rebase: You have unstaged changes.\nerror: Please commit or stash them."
        )
    elif staged_changes(git, git.tree_of(git.head)):
        raise Stop(
            "error: cannot rebase: Your index contains uncommitted changes.\nerror: "
            "Please commit or stash them."
        )


def _onto(git: Git, name: str) -> str:
    tips = tips_of(git, name) if "..." in name else None
    return (
        tips[0].oid
        if tips
        else require(git, name, "commit", "Does not point to a valid commit '{}'")
    )


def start_rebase(
    git: Git, given: Arguments, upstream_name: str | None, branch_name: str | None = None
) -> None:
    """With no upstream, from the root."""
    if _get(git, "onto"):
        raise Fatal(
            "It seems that there is already a rebase-merge directory; try\n\tgit "
            "rebase (--continue | --abort | --skip)"
        )
    upstream = upstream_name and require(git, upstream_name, "commit", "invalid upstream '{}'")
    tip = require(git, branch_name or "HEAD", "commit", "no such branch/commit '{}'")
    branch = (
        (branch_name if git.refs.get(f"refs/heads/{branch_name}") else None)
        if branch_name
        else git.branch
    )
    onto_name = (
        f"{upstream}...{tip}" if "keep-base" in given else given.get("onto") or upstream_name
    )
    onto = _onto(git, onto_name) if onto_name else git.write_commit(git.tree_of(None), [], "")
    _require_clean(git, given)
    is_based = upstream and merge_bases(git, onto, tip) == [onto] == merge_bases(git, upstream, tip)
    if (
        is_based
        and not given.any("interactive", "exec", "force-rebase")
        and not any(it.parents[1:] for it in between(git, [onto], [tip]))
    ):
        if branch_name:
            switch_trees(git, git.tree_of(git.head), git.tree_of(tip))
            git.the(Staging).save()
            git.point_head(
                f"refs/heads/{branch}" if branch else tip, f"rebase: checkout {branch_name}"
            )
        git.say(
            f"{f'Current branch {branch}' if branch else 'HEAD'} is up to date.\n"
            * ("quiet" not in given),
            "",
        )
        bring_back(git, _AUTOSTASH)
        git.drop_state("rebase-merge")
        return
    if "force-rebase" in given and is_based and not given.any("quiet", "interactive"):
        git.say(f"{f'Current branch {branch}' if branch else 'HEAD'} is up to date, rebase forced.")
    try:
        text = "".join(f"{line}\n" for line in _plan(git, given, upstream, tip)) or "noop\n"
        if "interactive" in given:
            text = edited_by_user(git, f"rebase-merge/{_TODO}", text, sequence=True)
        if not tidied(text, comments=False):
            raise Stop("error: nothing to do")
        steps, done, base = _steps(git, text), [], onto
        if verb := next(
            (it[:6].strip() for it in steps[:1] if it.startswith(("squash", "fixup"))), None
        ):
            raise Stop(f"error: cannot '{verb}' without a previous commit")
        while (
            steps
            and "force-rebase" not in given
            and steps[0][:5] == "pick "
            and git.objects.commit(steps[0][5:45]).parents == [base]
        ):
            base = steps[0][5:45]
            done.append(steps.pop(0))
        _move_to(git, base, f"rebase (start): checkout {onto_name or onto}")
    except Stop:
        bring_back(git, _AUTOSTASH)
        git.drop_state("rebase-merge")
        raise
    git.refs.set("ORIG_HEAD", tip)
    state = {
        "head-name": f"refs/heads/{branch}" if branch else "detached HEAD",
        "onto": onto,
        "orig-head": tip,
        "interactive": " ",
        _TODO: "\n".join(steps),
        "done": "\n".join(done),
        "end": str(len(steps) + len(done)),
        "squash-onto": onto * (not onto_name),
        "strategy_opts": "".join(f" --{word}" for word in given.all("strategy-option")),
        "quiet": "t" * ("quiet" in given),
        "force": "t" * ("force-rebase" in given),
    }
    for name, value in state.items():
        if value or name == _TODO:
            _set(git, name, value)
    _proceed(git)


@subcommand(
    "rebase [<options>] [--onto <newbase>] [<upstream> [<branch>]] | --continue | --abort | --skip",
    """--onto= --root --keep-base -i,--interactive --autosquash --autostash -x,--exec= -q,--quiet
    -f,--force-rebase,--no-ff -X,--strategy-option= -m,--merge --reapply-cherry-picks --continue
    --skip --abort --quit --edit-todo --show-current-patch --no-gpg-sign --no-fork-point""",
)
def rebase(git: Git, given: Arguments) -> None:
    words = [expand_name(git, "@{-1}" if word == "-" else word) for word in given.operands]
    if action := given.last("continue", "skip", "abort", "quit", "edit-todo", "show-current-patch"):
        _resume(git, action)
    elif len(words) > 2 - ("root" in given):
        raise Stop(f"usage: git {rebase.usage}", 129)
    elif "root" in given:
        start_rebase(git, given, None, *words)
    elif words:
        start_rebase(git, given, *words)
    elif upstream := git.branch and upstream_of(git, git.branch):
        start_rebase(git, given, upstream)
    else:
        raise Stop(
            "There is no tracking information for the current branch.\nPlease "
            "specify which branch you want to rebase against."
        )
