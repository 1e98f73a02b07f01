"""commit."""

from __future__ import annotations

import re

from anyshell.gitformat import Commit, Index, IndexEntry, Person
from anyshell.virtual.lib.streams import decode
from anyshell.virtual.patterns import BRE, IGNORE_CASE, compile_regex

from ..core.ancestry import ancestors
from ..core.arguments import Arguments, subcommand
from ..core.dates import exact_date, rough_date, zone_at
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import subject_of, tidied, with_trailer
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.programs import edited_by_user, hook_path, run_hook
from ..core.revisions import peel, require
from ..core.session import Git
from ..core.staging import Staging, edit_tree
from ..core.worktree import Worktree
from ..merging.committing import announce
from ..merging.snapshots import bring_back
from ..merging.switching import MERGE_STATE, PICK_STATE, reset_index
from .files import FROM_FILE, listed_paths
from .status import STATUS_OPTIONS, write_status

_EMPTY_AMENDMENT = """\
You asked to amend the most recent commit, but doing so would make
it empty. You can repeat your command with --allow-empty, or you can
remove the commit entirely with "git reset HEAD^"."""
_EMPTY_PICK = """\
The previous cherry-pick is now empty, possibly due to conflict resolution.
If you wish to commit it anyway, use:

    git commit --allow-empty

Otherwise, please use 'git cherry-pick --skip'"""


def _named(git: Git, name: str) -> Commit:
    return git.objects.commit(require(git, name, "commit", "could not lookup commit {}"))


def _author(git: Git, given: Arguments, model: Commit | None) -> Person:
    author = model.author if model and "reset-author" not in given else git.person("author")
    if text := given.get("author"):
        if found := re.fullmatch(r"\s*([^<>\n]+?)\s*<([^<>\n]*)>.*", text):
            author = author._replace(name=found[1], email=found[2])
        else:
            regex = compile_regex(text, BRE, IGNORE_CASE)
            tips = filter(None, (peel(git, oid, "commit") for oid in git.refs.all().values()))
            people = (commit.author for commit in ancestors(git, tips))
            known = next((it for it in people if regex.search(f"{it.name} <{it.email}>")), None)
            if known is None:
                raise Fatal(
                    f"--author '{text}' is not 'Name <email>' and matches no existing author"
                )
            author = author._replace(name=known.name, email=known.email)
    if text := given.get("date"):
        try:
            time, zone = exact_date(text, git.env)
        except Fatal:
            zone = zone_at(time := rough_date(text, git.env), git.env)
        author = author._replace(time=time, zone=zone)
    return author


def given_message(git: Git, given: Arguments) -> str | None:
    """From `-m` or `-F`."""
    if "file" in given:
        try:
            return decode(git.read_input(given["file"]))
        except OSError as error:
            raise Fatal(f"could not read log file '{given['file']}': {error.strerror}") from None
    parts = [text.removesuffix("\n") + "\n" for text in given.all("message")]
    return "\n".join(parts) if parts else None


def _message(git: Git, given: Arguments, model: Commit | None) -> str:
    message = given_message(git, given)
    edits = given.flag("edit", message is None and not given.any("reuse-message", "fixup"))
    for kind in ("fixup", "squash"):
        if kind in given:
            if given[kind].startswith(("amend:", "reword:")):
                raise Unsupported(f"--fixup={given[kind].partition(':')[0]}:")
            message = f"{kind}! {subject_of(_named(git, given[kind]).message)}\n\n{message or ''}"
    if message is None:
        stored = (git.state("SQUASH_MSG") or "") + (git.state("MERGE_MSG") or "")
        message = (
            model.message
            if model and (not stored or given.any("amend", "reuse-message", "reedit-message"))
            else stored
        )
    for trailer in given.all("trailer"):
        message = with_trailer(message, re.sub(r"^([-\w]+)\s*[:=]\s*", r"\1: ", trailer))
    if "signoff" in given:
        message = with_trailer(message, "Signed-off-by: {} <{}>".format(*git.person("committer")))
    path = f"{git.repo.directory}/COMMIT_EDITMSG"
    git.set_state("COMMIT_EDITMSG", message)
    if run_hook(git, "prepare-commit-msg", path, *["message"] * given.any("message", "file")):
        raise Stop("")
    if edits:
        edited_by_user(git, "COMMIT_EDITMSG", git.state("COMMIT_EDITMSG") or "")
    if "no-verify" not in given and run_hook(git, "commit-msg", path):
        raise Stop("")
    message = git.state("COMMIT_EDITMSG") or ""
    cleanup = given.get("cleanup", git.config.get("commit.cleanup", "default"))
    if cleanup not in ("default", "strip", "whitespace", "verbatim", "scissors"):
        raise Fatal(f"Invalid cleanup mode {cleanup}")
    if cleanup != "verbatim":
        message = tidied(
            message, comments=cleanup != "strip" and not (cleanup == "default" and edits)
        )
    if not message and "allow-empty-message" not in given:
        raise Stop("Aborting commit due to empty commit message.")
    return message


def _stage(git: Git, given: Arguments, pathspec: Pathspec) -> list[str]:
    """Stages the tracked files that `-a` or the paths ask for, and gives their names."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    if "all" in given:
        paths = [*worktree.changes(), *staging.index.conflicts]
    else:
        committed = (path for path, _ in git.objects.files(git.tree_of(git.head)))
        paths = pathspec.select({*staging.index.paths(), *committed}) if pathspec else []
    if missing := pathspec.unmatched(paths):
        raise Stop(
            "\n".join(
                f"error: pathspec '{it.word}' did not match any file(s) known to git"
                for it in missing
            )
        )
    for path in paths:
        worktree.stage(path)
    return paths


def _check_with_hook(git: Git, tree: str, is_whole: bool) -> bool:
    """Runs pre-commit on what is about to be committed. It may stage more, if `is_whole`."""
    staging, draft = git.the(Staging), f"{git.repo.directory}/index.next"
    index = staging.index.copy()
    if not is_whole:
        index = Index()
        for path, item in git.objects.files(tree):
            index.set(path, IndexEntry(*item))
    git.files.write(draft, index.format())
    kept = staging.index
    try:
        failed = run_hook(git, "pre-commit", env={"GIT_INDEX_FILE": draft})
        git.the(Staging).index = Index.parse(git.files.read(draft) or b"") if is_whole else kept
    finally:
        git.files.remove(draft)
    return not failed


@subcommand(
    "commit [<options>] [--] [<pathspec>...]",
    f"""-m,--message= -F,--file= -a,--all -q,--quiet --amend -e,--edit --allow-empty
    --allow-empty-message --author= --date= --reset-author -s,--signoff -n,--no-verify
    -C,--reuse-message= -c,--reedit-message= --fixup= --squash= --cleanup= --trailer= -i,--include
    -o,--only --dry-run --no-gpg-sign --no-status {FROM_FILE}
    {STATUS_OPTIONS.replace("-s,", "").replace("-b,", "")}""",
)
def commit(git: Git, given: Arguments) -> int:
    head, pathspec = git.head, Pathspec.of(git, listed_paths(git, given))
    merged, picked = (git.state("MERGE_HEAD") or "").split(), git.state("CHERRY_PICK_HEAD")
    is_partial = (bool(pathspec) or "only" in given) and "include" not in given
    if pathspec and "all" in given:
        raise Fatal(f"paths '{given.operands[0]} ...' with -a does not make sense")
    if "amend" in given and not head:
        raise Fatal("You have nothing to amend.")
    if (merged or picked) and (is_partial or "amend" in given):
        during = "merge" if merged else "cherry-pick"
        raise Fatal(
            f"cannot do a partial commit during a {during}."
            if is_partial
            else f"You are in the middle of a {during} -- cannot amend."
        )
    if git.config.flag("commit.gpgsign") and "no-gpg-sign" not in given:
        raise Unsupported("signing (commit.gpgSign is set; pass --no-gpg-sign)")
    paths, staging = _stage(git, given, pathspec), git.the(Staging)
    if not is_partial:
        for path in staging.index.conflicts:
            git.say(f"U\t{path}")
        staging.refuse_conflicts("Committing")
    if given.any("dry-run", "short", "porcelain"):
        return int(not write_status(git, given, EVERYTHING, committing=True).staged)
    tree = (
        edit_tree(git, git.tree_of(head), {it: staging.item(it) for it in paths})
        if is_partial
        else ""
    )
    if (
        "no-verify" not in given
        and hook_path(git, "pre-commit")
        and not _check_with_hook(git, tree, not is_partial)
    ):
        return 1
    tree, index = tree or git.the(Staging).write_tree(), git.the(Staging).index
    parents = (
        git.objects.commit(head).parents
        if head and "amend" in given
        else [*filter(None, [head]), *merged]
    )
    if tree == git.tree_of(next(iter(parents), None)) and not (
        parents[1:] or "allow-empty" in given
    ):
        if is_partial:
            reset_index(git, tree, EVERYTHING)
        write_status(git, given, EVERYTHING, committing=True)
        raise Stop(_EMPTY_AMENDMENT if "amend" in given else _EMPTY_PICK if picked else "")
    name = (
        given.get("reuse-message")
        or given.get("reedit-message")
        or ("HEAD" if "amend" in given else (picked or "").strip())
    )
    model = _named(git, name) if name else None
    author, message = _author(git, given, model), _message(git, given, model)
    oid = git.write_commit(tree, parents, message, author)
    git.the(Staging).index = index
    git.the(Staging).save()
    kind = (
        "amend"
        if "amend" in given
        else "merge"
        if merged
        else "cherry-pick"
        if picked
        else ""
        if head
        else "initial"
    )
    git.set_ref("HEAD", oid, f"commit{f' ({kind})' * bool(kind)}: " + message.partition("\n")[0])
    git.drop_state(*MERGE_STATE, *PICK_STATE)
    if (git.state("sequencer/todo") or "").count("\n") == 1:
        git.drop_state("sequencer")
    run_hook(git, "post-commit")
    bring_back(git, "MERGE_AUTOSTASH")
    if "quiet" not in given:
        announce(git, oid, with_date="date" in given or bool(model and "reset-author" not in given))
    return 0
