"""rev-parse, rev-list, merge-base and cherry."""

from __future__ import annotations

from anyshell.gitformat import GITLINK, TREE

from ..core.ancestry import between, independent, is_ancestor, merge_bases
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import subject_of
from ..core.names import short_name
from ..core.pathspec import Pathspec
from ..core.programs import shell_quoted
from ..core.revisions import Tip, may_be_path, peel, ref_named, require, resolve, tips_of, unknown
from ..core.session import Git
from ..history.identity import also_among
from ..history.labels import Decorations
from ..history.logging import Log
from ..history.pretty import Shown, Style
from ..history.templates import Template
from ..history.walking import WALK_OPTIONS, Walk, chosen_tips, refs_of_group
from .log import mark_of, write_log

_MODES = (
    "--verify",
    "-q",
    "--quiet",
    "--short",
    "--abbrev-ref",
    "--symbolic",
    "--symbolic-full-name",
    "--path-format",
    "--revs-only",
    "--no-flags",
)


def _fact(git: Git, word: str, absolute: bool) -> str | None:
    """What an option that asks about the repository prints."""
    repo = git.repo
    is_inside = f"{git.cwd}/".startswith(f"{repo.directory}/")

    def near(path: str) -> str:
        if absolute or not (is_inside or path.startswith(git.root if git.top else "\0")):
            return path
        return (
            "." if path == git.cwd else path if is_inside else git.relative(path[len(git.root) :])
        )

    match word:
        case "--show-toplevel":
            return git.root.rstrip("/") or "/"
        case "--git-dir":
            return git.env.get("GIT_DIR") or (
                repo.directory if git.prefix else near(repo.directory)
            )
        case "--absolute-git-dir":
            return repo.directory
        case "--git-common-dir":
            return near(repo.common)
        case "--show-prefix":
            return git.prefix
        case "--show-cdup":
            return "../" * git.prefix.count("/")
        case "--show-object-format":
            return "sha1"
    if word.startswith("--git-path="):
        name = word[11:]
        is_shared = name.partition("/")[0] in (
            "objects",
            "refs",
            "hooks",
            "config",
            "info",
            "packed-refs",
            "shallow",
        )
        return near(f"{repo.common if is_shared else repo.directory}/{name}")
    truth = {
        "--is-inside-work-tree": git.top is not None and not is_inside,
        "--is-inside-git-dir": is_inside,
        "--is-bare-repository": repo.config.flag("core.bare") and git.top is None,
        "--is-shallow-repository": bool(git.objects.shallow),
    }.get(word)
    return None if truth is None else str(truth).lower()


def _write_tip(git: Git, tip: Tip, modes: dict[str, str]) -> None:
    text = tip.oid
    if "--abbrev-ref" in modes or "--symbolic-full-name" in modes:
        if not (ref := ref_named(git, tip.name)):
            return
        text = git.refs.follow(ref)[0]
        text = short_name(git, text) if "--abbrev-ref" in modes else text
    elif "--symbolic" in modes:
        text = tip.name
    elif "--short" in modes:
        text = git.short(text, int(modes["--short"][:4]) if modes["--short"].isdigit() else 0)
    git.say("^" * tip.excluded + text)


@subcommand("rev-parse [<options>] <args>...", "*")
def rev_parse(git: Git, given: Arguments) -> int:
    words, modes, verified = given.operands[::-1], {}, []
    if words[-1:] == ["--sq-quote"]:
        git.say("".join(f" {shell_quoted(word)}" for word in given.operands[1:]))
        return 0
    in_paths = False
    while words:
        word = words.pop()
        name, _, value = word.partition("=")
        verifies = "--verify" in modes or "--short" in modes
        if word == "--git-path" and words:
            word += f"={words.pop()}"
        if in_paths or word == "--":
            in_paths = True
            git.say(word + "\n" if not verifies and "--revs-only" not in modes else "", "")
        elif name in _MODES:
            modes[name] = value
        elif name in ("--all", "--branches", "--tags", "--remotes", "--glob"):
            for tip in refs_of_group(git, name[2:], value, []):
                if tip.name != "HEAD":
                    _write_tip(git, tip, modes)
        elif word == "--show-superproject-working-tree" or word == "--end-of-options":
            if word != "--end-of-options" and "/.git/modules/" in git.repo.directory:
                git.say(git.repo.directory.rpartition("/.git/modules/")[0])
        elif word.startswith("-"):
            if (fact := _fact(git, word, modes.get("--path-format") == "absolute")) is None:
                raise Unsupported(f"rev-parse {word}")
            git.say(fact)
        elif verifies:
            verified.append(word)
        elif tips := [Tip(oid, word)] if (oid := resolve(git, word)) else tips_of(git, word):
            for tip in sorted(tips[::-1] if ".." in word else tips, key=lambda tip: tip.excluded):
                _write_tip(git, tip, modes)
        elif "--revs-only" not in modes:
            git.say(word)
            if not may_be_path(git, word):
                raise unknown(git, word)
    if "--verify" in modes or "--short" in modes:
        if len(verified) != 1 or not (oid := resolve(git, verified[0])):
            raise (
                Stop("")
                if "-q" in modes or "--quiet" in modes
                else Fatal("Needed a single revision")
            )
        _write_tip(git, Tip(oid, verified[0]), modes)
    return 0


def _write_objects(git: Git, roots: list[tuple[str, str]], seen: set[str], names: bool) -> None:
    pending = [(name, oid, git.objects.kind(oid) == "tree") for name, oid in reversed(roots)]
    while pending:
        git.check()
        path, oid, is_tree = pending.pop()
        if oid not in seen:
            seen.add(oid)
            git.say(f"{oid} {path}" if names else oid)
            items = reversed(git.objects.tree(oid).items()) if is_tree else ()
            pending += [
                (f"{path}/{name}" if path else name, it, mode == TREE)
                for name, (mode, it) in items
                if mode != GITLINK
            ]


@subcommand(
    "rev-list [<options>] <commit>... [--] [<path>...]",
    f"""{WALK_OPTIONS} --count --objects --no-object-names --timestamp --quiet --pretty[=] --format=
    --oneline --abbrev-commit --abbrev[=] --date= --no-commit-header""",
    numeric="max-count",
)
def rev_list(git: Git, given: Arguments) -> None:
    tips, paths = chosen_tips(git, given, default=False)
    if not (tips or given.any("all", "branches", "tags", "remotes", "glob", "stdin")):
        raise Stop(f"usage: git {rev_list.usage}", 129)
    given["no-expand-tabs"] = ""
    decorated = git.the(Decorations).refs if "simplify-by-decoration" in given else ()
    walk, style = Walk(git, given, tips, Pathspec.of(git, paths), decorated), Style(git, given)
    commits = walk.commits()
    if "count" in given:
        marks = [walk.marks.get(commit.oid, ">") for commit in commits]
        counts = [marks.count("<"), marks.count(">")]
        counts = counts if "left-right" in given else [len(marks) - marks.count("=")]
        git.say("\t".join(map(str, counts + [marks.count("=")] * ("cherry-mark" in given))))
        return
    if "graph" in given:
        log = Log(git, given, Pathspec(), style if style.is_given else Style(git, given, "%H"))
        write_log(git, given, tips, Pathspec.of(git, paths), log)
        return
    template, trees = Template(style), []
    for commit in () if "quiet" in given else commits:
        trees.append(("", commit.tree))
        shown = Shown(commit, walk.parents(commit), mark_of(walk, given, commit.oid))
        ids = [*shown.parents * ("parents" in given), *walk.children.get(commit.oid, ())]
        line = " ".join(
            [
                f"{commit.time} " * ("timestamp" in given)
                + shown.mark
                + git.short(commit.oid, style.id_length),
                *ids,
            ]
        )
        if not style.is_given or style.kind == "oneline":
            git.say(line + f" {style.body(shown)}" * style.is_given)
            continue
        text = template(shown) if style.is_template else style.body(shown)
        git.say(f"commit {line}\n" * ("no-commit-header" not in given) + text, "\n" * bool(text))
    if "objects" in given:
        seen: set[str] = set()
        hidden = (
            git.tree_of(oid)
            for tip in tips
            if tip.excluded and (oid := peel(git, tip.oid, "commit"))
        )
        for _ in git.objects.reachable(hidden, seen):
            pass
        others = [
            (it.name.removeprefix("refs/tags/"), it.oid)
            for it in tips
            if not it.excluded and git.objects.kind(it.oid) != "commit"
        ]
        _write_objects(git, others + trees, seen, "no-object-names" not in given)


def _fork_point(git: Git, name: str, tip: str) -> list[str]:
    ref = ref_named(git, name)
    if ref is None:
        raise Fatal(f"No such ref: '{name}'")
    past = [it.new for it in git.refs.log(ref) if it.new in git.objects] or [
        require(git, name, "commit")
    ]
    return [oid for oid in merge_bases(git, tip, *past) if oid in past]


@subcommand(
    "merge-base [<options>] <commit> <commit>...",
    "-a,--all --is-ancestor --octopus --independent --fork-point",
)
def merge_base(git: Git, given: Arguments) -> int:
    words = given.operands + ["HEAD"] * ("fork-point" in given and len(given.operands) == 1)
    oids = [require(git, word, "commit", "Not a valid object name {}") for word in words]
    if len(oids) < 2 - given.any("octopus", "independent"):
        raise Stop(f"usage: git {merge_base.usage}", 129)
    if "is-ancestor" in given:
        return int(not is_ancestor(git, oids[0], oids[1]))
    if "independent" in given:
        found = independent(git, oids)
    elif "fork-point" in given:
        found = _fork_point(git, words[0], oids[1])
    elif "octopus" in given:
        found = oids[:1]
        for oid in oids[1:]:
            found = independent(
                git, [base for each in found for base in merge_bases(git, oid, each)]
            )
    else:
        found = merge_bases(git, *oids)
    for oid in found[: None if given.any("all", "independent") else 1]:
        git.say(oid)
    return int(not found)


@subcommand("cherry [-v] [<upstream> [<head> [<limit>]]]", "-v,--verbose --abbrev[=]")
def cherry(git: Git, given: Arguments) -> None:
    words = given.operands + ["@{u}", "HEAD"][len(given.operands) :]
    upstream, head, *limit = (require(git, it, "commit", "unknown commit {}") for it in words)
    ours = between(git, [upstream, *limit], [head])
    twins = also_among(git, ours, between(git, [head], [upstream]))
    for commit in reversed(ours):
        if not commit.parents[1:]:
            shown = git.short(commit.oid, given.number("abbrev", 0 if "abbrev" in given else 40))
            subject = f" {subject_of(commit.message)}" * ("verbose" in given)
            git.say(f"{'-' if commit in twins else '+'} {shown}{subject}")
