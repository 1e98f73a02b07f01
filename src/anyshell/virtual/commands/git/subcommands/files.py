"""add, rm, mv and clean."""

from __future__ import annotations

from posixpath import basename, join
from stat import S_IFDIR

from anyshell.gitformat import EMPTY_BLOB, EXECUTABLE, REGULAR, IndexEntry, git_directory
from anyshell.gitformat.index import INTENT_TO_ADD, in_order
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, hint
from ..core.ignores import Ignores
from ..core.pathspec import Pathspec, in_repository
from ..core.scanning import Untracked
from ..core.session import Git
from ..core.staging import ABSENT, Staging, check_path, folders_of, item_at
from ..core.worktree import Worktree

FROM_FILE = "--pathspec-from-file= --pathspec-file-nul"


def listed_paths(git: Git, given: Arguments) -> list[str]:
    if "pathspec-from-file" not in given:
        return given.operands
    text = decode(git.read_input(given["pathspec-from-file"]))
    return list(filter(None, text.split("\0" if "pathspec-file-nul" in given else "\n")))


def _ignored_by_name(git: Git, pathspec: Pathspec, known: list[str], given: Arguments) -> list[str]:
    """Of the patterns that add nothing, those that name an ignored file. Any other is an error."""
    worktree, ignored = git.the(Worktree), []
    for pattern in pathspec.unmatched(known):
        status = worktree.status_of(pattern.path)
        if status is None and git.process.exists(git.root + pattern.path):
            raise Fatal(f"pathspec '{pattern.word}' is beyond a symbolic link")
        if status is None and "ignore-missing" not in given:
            raise Fatal(f"pathspec '{pattern.word}' did not match any files")
        found = git.the(Ignores).deciding(pattern.path, bool(status and status.kind == S_IFDIR))
        if pattern.path and found and not found[2].keeps and "force" not in given:
            ignored.append(found[0])
    return in_order(set(ignored))


@subcommand(
    "add [<options>] [--] <pathspec>...",
    f"""-n,--dry-run -v,--verbose -f,--force -u,--update -A,--all -N,--intent-to-add --renormalize
    --ignore-removal --chmod= --ignore-missing --no-warn-embedded-repo {FROM_FILE}""",
)
def add(git: Git, given: Arguments) -> int:
    staging, worktree = git.the(Staging), git.the(Worktree)
    index, pathspec = staging.index, Pathspec.of(git, listed_paths(git, given))
    if not (pathspec or given.any("all", "update")):
        git.warn(
            "Nothing specified, nothing added.\n" + hint("Maybe you wanted to say 'git add .'?")
        )
        return 0
    if given.get("chmod", "+x") not in ("+x", "-x"):
        raise Fatal(f"--chmod param '{given['chmod']}' must be either -x or +x")
    new = []
    if not given.any("update", "renormalize"):
        new = Untracked(
            git, pathspec, Ignores(git, standard=False) if "force" in given else None
        ).paths
    ignored = (
        _ignored_by_name(git, pathspec, [*index.entries, *index.conflicts, *new], given)
        if pathspec
        else []
    )
    changes = worktree.changes(pathspec)
    again = pathspec.select(index.entries if "renormalize" in given else index.conflicts)
    changes |= {path: worktree.item(path) for path in again}
    if given.any("ignore-removal", "no-all"):
        changes = {path: item for path, item in changes.items() if item != ABSENT}
    if "intent-to-add" in given:
        changes = {path: item for path, item in changes.items() if item == ABSENT}
    for name in (*in_order(changes), *new):
        path = name.removesuffix("/")
        if path != name and not worktree.nested_head(path):
            raise Stop(
                f"error: '{name}' does not have a commit checked out\nfatal: adding files failed",
                128,
            )
        if path != name and "no-warn-embedded-repo" not in given:
            git.warn(f"warning: adding embedded git repository: {path}")
        if given.any("dry-run", "verbose"):
            git.say(f"{'remove' if changes.get(path) == ABSENT else 'add'} '{name}'")
        if "intent-to-add" in given and path not in changes:
            mode = worktree.item(path)[0]
            staging.add(path, IndexEntry(mode, git.objects.write("blob", b""), flags=INTENT_TO_ADD))
        elif "dry-run" not in given:
            worktree.stage(path, anew="renormalize" in given)
    for path in pathspec.select(index.entries) if "chmod" in given else ():
        if index.entries[path].mode in (REGULAR, EXECUTABLE):
            staging.put(
                path, (EXECUTABLE if given["chmod"] == "+x" else REGULAR, index.entries[path].oid)
            )
    if "dry-run" not in given and (changes or new or "chmod" in given):
        staging.save()
    if ignored:
        advice = hint(
            "Use -f if you really want to add them.\nTurn this message off by "
            'running\n"git config advice.addIgnoredFile false"'
        )
        raise Stop(
            "\n".join(
                [
                    "The following paths are ignored by one of your .gitignore files:",
                    *ignored,
                    advice,
                ]
            )
        )
    return 0


def _refuse_losses(git: Git, paths: list[str], keeps_files: bool) -> None:
    staging, worktree, head = git.the(Staging), git.the(Worktree), git.tree_of(git.head)
    keep = "(use --cached to keep the file, or -f to force removal)"
    faults: dict[tuple[bool, bool], list[str]] = {}
    for path in paths:
        staged, present = staging.item(path), worktree.item(path)
        if ABSENT not in (staged, present) and not (keeps_files and staged[1] == EMPTY_BLOB):
            faults.setdefault((staged != item_at(git, head, path), staged != present), []).append(
                path
            )
    complaints = [
        f"error: the following {'files have' if faults[key][1:] else 'file has'} {what}:\n"
        + "".join(f"    {path}\n" for path in faults[key])
        + advice
        for key, what, advice in (
            (
                (True, True),
                "staged content different from both the\nfile and the HEAD",
                "(use -f to force removal)",
            ),
            ((True, False), "changes staged in the index", keep),
            ((False, True), "local modifications", keep),
        )
        if key in faults and (all(key) or not keeps_files)
    ]
    if complaints:
        raise Stop("\n".join(complaints))


@subcommand(
    "rm [<options>] [--] <file>...",
    f"-n,--dry-run -q,--quiet -f,--force -r --cached --ignore-unmatch {FROM_FILE}",
)
def rm(git: Git, given: Arguments) -> None:
    staging, pathspec = git.the(Staging), Pathspec.of(git, listed_paths(git, given))
    if not pathspec:
        raise Fatal("No pathspec was given. Which files should I remove?")
    paths = pathspec.select(staging.index.paths())
    for pattern in () if "ignore-unmatch" in given else pathspec.unmatched(paths):
        raise Fatal(f"pathspec '{pattern.word}' did not match any files")
    folders = folders_of(paths) if paths and "r" not in given else ()
    for pattern in pathspec.patterns:
        if pattern.folder in folders:
            raise Fatal(f"not removing '{pattern.word}' recursively without -r")
    if "force" not in given:
        _refuse_losses(git, paths, "cached" in given)
    for path in paths:
        if "quiet" not in given:
            git.say(f"rm '{path}'")
        if not given.any("cached", "dry-run"):
            git.the(Worktree).remove(path)
        staging.index.remove(path)
    if "dry-run" not in given:
        staging.save()


def _obstacle(git: Git, source: str, target: str, force: bool) -> str:
    index, worktree = git.the(Staging).index, git.the(Worktree)
    status, present = worktree.status_of(source), worktree.status_of(target)
    if status is None:
        return "bad source"
    if f"{target}/".startswith(f"{source}/"):
        return "can not move directory into itself"
    if status.kind == S_IFDIR and source not in index:
        if present:
            return "cannot move directory over file"
        return (
            ""
            if any(it.startswith(f"{source}/") for it in index.entries)
            else "source directory is empty"
        )
    if source not in index.entries:
        return "conflicted" if source in index else "not under version control"
    return "destination exists" if present and not (force and present.kind != S_IFDIR) else ""


@subcommand("mv [<options>] <source>... <destination>", "-n,--dry-run -v,--verbose -f,--force -k")
def mv(git: Git, given: Arguments) -> None:
    if len(given.operands) < 2:
        raise Stop(f"usage: git {mv.usage}", 129)
    staging = git.the(Staging)
    *sources, destination = (in_repository(git, word) for word in given.operands)
    into_folder = git.process.is_dir(git.root + destination)
    if sources[1:] and not into_folder:
        raise Fatal(f"destination '{destination}' is not a directory")
    moves: dict[str, str] = {}
    for source in sources:
        target = join(destination, basename(source)) if into_folder else destination
        check_path(target)
        if "dry-run" in given:
            git.say(f"Checking rename of '{source}' to '{target}'")
        obstacle = _obstacle(git, source, target, "force" in given)
        if not into_folder and given.operands[-1].endswith("/") and source in staging.index:
            obstacle, target = obstacle or "destination directory does not exist", f"{target}/"
        obstacle = obstacle or "multiple sources for the same target" * (target in moves.values())
        if not obstacle:
            moves[source] = target
        elif "k" not in given:
            raise Fatal(f"{obstacle}, source={source}, destination={target}")
    for source, target in moves.items():
        inside = [it for it in staging.index.paths() if it.startswith(f"{source}/")]
        for path in (source, *inside) if given.any("dry-run", "verbose") else ():
            git.say(f"Renaming {path} to {target}{path[len(source) :]}")
        if "dry-run" in given:
            continue
        try:
            git.process.rename(git.root + source, git.root + target)
        except OSError as error:
            staging.save()
            raise Fatal(f"renaming '{source}' failed: {error.strerror}") from None
        for path in inside or [source]:
            if entry := staging.index.entries.get(path):
                staging.index.remove(path)
                staging.add(target + path[len(source) :], entry._replace(mtime=0))
    if "dry-run" not in given:
        staging.save()


def _holds_repository(git: Git, folder: str) -> bool:
    git.check()
    names = git.files.list(git.root + folder)
    if ".git" in names and git_directory(git.files, git.root + folder):
        return True
    return any(_holds_repository(git, f"{folder}{name}/") for name in names if names[name])


def _removable(git: Git, path: str, spares_repositories: bool) -> list[str]:
    """The path or, if a repository lies below it, all else that is there."""
    if not (path.endswith("/") and spares_repositories and _holds_repository(git, path)):
        return [path]
    names = git.files.list(git.root + path)
    below = (path + name + "/" * names[name] for name in in_order(names) if ".git" not in names)
    return [each for inner in below for each in _removable(git, inner, True)]


@subcommand(
    "clean [-d] [-f] [-n] [-q] [-e <pattern>] [-x | -X] [--] [<pathspec>...]",
    "-d -f,--force -n,--dry-run -q,--quiet -e,--exclude= -x -X",
)
def clean(git: Git, given: Arguments) -> None:
    if not given.any("force", "dry-run") and git.config.flag("clean.requireforce", True):
        raise Fatal(
            "clean.requireForce defaults to true and neither -i, -n, nor -f given; "
            "refusing to clean"
        )
    pathspec = Pathspec.of(git, given.operands or ["."])
    ignores = Ignores(git, standard="x" not in given, extra=given.all("exclude"))
    found = Untracked(git, pathspec, ignores, collapse=True, with_ignored=True, with_empty=True)
    paths = found.ignored if "X" in given else found.paths
    if "X" not in given and found.ignored:
        # A folder that holds an ignored file stays, and only its other files go.
        kept = folders_of([path.rstrip("/") for path in found.ignored])
        paths = Untracked(git, pathspec, ignores, collapse=True, with_empty=True, whole=kept).paths
        tracked = folders_of(list(git.the(Staging).index.entries))
        if "d" not in given and not given.operands:
            paths = [it for it in paths if it[: it.rfind("/") + 1] in tracked]
    for each in paths:
        if each.endswith("/") and "d" not in given and not given.operands:
            continue
        for path in _removable(git, each, len(given.all("force")) < 2):
            if "quiet" not in given:
                git.say(
                    f"{'Would remove' if 'dry-run' in given else 'Removing'} "
                    f"{git.quoted(git.relative(path))}"
                )
            if "dry-run" not in given:
                git.files.remove_tree(git.root + path.rstrip("/"))
