"""branch and tag."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.gitformat import NO_OBJECT, RepositoryError, Tag, is_valid_ref
from anyshell.gitignore import name_matcher
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.streams import encode

from ..core.ancestry import is_ancestor
from ..core.arguments import Arguments, subcommand
from ..core.branches import check_new_branch, make_branch, track
from ..core.colors import painted, wants_color
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import tidied
from ..core.names import checkouts, configure, holder_of, plain_name, rename_section, upstream_of
from ..core.programs import edited_by_user
from ..core.revisions import expand_name, ref_named, require
from ..core.session import Git
from ..history.ref_lists import FILTERS, LIST_OPTIONS, Ref, chosen_refs, write_refs
from ..history.standing import detached_text, distance_text, rebased_branch, tracking
from .commit import given_message


def _matching(git: Git, given: Arguments, *prefixes: str) -> dict[str, str]:
    tests = [name_matcher(glob, "ignore-case" in given) for glob in given.operands]
    refs = (each for prefix in prefixes for each in git.refs.all(prefix).items())
    return {ref: oid for ref, oid in refs if not tests or any(it(plain_name(ref)) for it in tests)}


def _details(git: Git, given: Arguments, ref: Ref, holder: str) -> str:
    length = 40 if "no-abbrev" in given else given.number("abbrev", 0)
    text, names_upstream = f" {git.short(ref.oid, length)} ", len(given.all("verbose")) > 1
    text += f"({holder}) " * (names_upstream and bool(holder))
    if found := ref.name.startswith("refs/heads/") and tracking(git, plain_name(ref.name)):
        inside = ": ".join(filter(None, [found[0] * names_upstream, distance_text(found[1])]))
        text += f"[{inside}] " * bool(inside)
    return text + ref.field("subject")


def _list_branches(git: Git, given: Arguments) -> None:
    only_remote, current = "remotes" in given and "all" not in given, git.refs.follow("HEAD")[0]
    prefixes = ["refs/heads/"] * (not only_remote) + ["refs/remotes/"] * given.any("remotes", "all")
    named = _matching(git, given, *prefixes)
    if current == "HEAD" and (head := git.head) and not (only_remote or given.operands):
        rebased, bisected = rebased_branch(git), git.state("BISECT_START")
        current = (
            f"(no branch, rebasing {rebased})"
            if rebased
            else f"({detached_text(git) or 'no branch'})"
        )
        current = f"(no branch, bisect started on {bisected.strip()})" if bisected else current
        named[current] = head
    refs = chosen_refs(git, given, named, git.config.get("branch.sort"))
    if "format" in given:
        write_refs(git, given, refs, "")
        return
    names = [
        ref.name.removeprefix("refs/").removeprefix("remotes/" if only_remote else "heads/")
        for ref in refs
    ]
    width = max(map(display_width, names), default=0) * ("verbose" in given)
    holders = {it.ref: it.top for it in checkouts(git) if it.directory != git.repo.directory}
    for ref, name in zip(refs, names, strict=True):
        holder = holders.get(ref.name, "")
        mark, color = (
            ("*", "green") if ref.name == current else ("+", "cyan") if holder else (" ", "")
        )
        color = "red" if ref.name.startswith("refs/remotes/") else color
        line = painted(
            name + " " * (width - display_width(name)), color, wants_color(git, given, "branch")
        )
        if target := ref.field("symref:short"):
            line += f" -> {target}"
        elif "verbose" in given:
            line += _details(git, given, ref, holder)
        git.say(f"{mark} {line}")


def _delete_branch(git: Git, given: Arguments, name: str) -> None:
    is_remote = "remotes" in given
    ref, kind = (
        (f"refs/remotes/{name}", "remote-tracking branch")
        if is_remote
        else (f"refs/heads/{name}", "branch")
    )
    if holder := holder_of(git, ref):
        raise Stop(f"error: Cannot delete branch '{name}' checked out at '{holder}'")
    if not (oid := git.refs.get(ref)):
        raise Stop(f"error: {kind} '{name}' not found.")
    if not (is_remote or given.any("D", "force")):
        target = git.refs.get(upstream_of(git, name) or "HEAD") or git.head
        if not (target and is_ancestor(git, oid, target)):
            raise Stop(
                f"error: The branch '{name}' is not fully merged.\n"
                f"If you are sure you want to delete it, run 'git branch -D {name}'."
            )
    git.refs.delete(ref)
    if not is_remote:
        rename_section(git, f"branch.{name}", None)
    if "quiet" not in given:
        git.say(f"Deleted {kind} {name} (was {git.short(oid)}).")


def _rename_branch(git: Git, given: Arguments) -> None:
    words, copies = given.operands, given.any("copy", "C")
    if not 0 < len(words) < 3:
        raise Fatal(
            "too many arguments for a rename operation" if words else "branch name required"
        )
    if not (old := words[0] if words[1:] else git.branch):
        raise Fatal("cannot rename the current branch while not on any.")
    new, old_ref, is_current = words[-1], f"refs/heads/{old}", old == git.branch
    if not (oid := git.refs.get(old_ref)) and not is_current:
        raise Fatal(f"No branch named '{old}'.")
    if old == new:
        return
    nested = new.startswith(f"{old}/") or old.startswith(f"{new}/")
    ref = (
        f"refs/heads/{new}"
        if nested and not copies and is_valid_ref(new)
        else check_new_branch(git, new, force=given.any("M", "C", "force"))
    )
    why = f"Branch: {'copied' if copies else 'renamed'} {old_ref} to {ref}"
    if oid:
        entries = git.refs.log(old_ref)
        if not copies:
            git.refs.delete(old_ref)
        try:
            git.refs.set(ref, oid)
        except RepositoryError:
            git.refs.set(old_ref, oid)
            raise
        git.refs.write_log(ref, entries)
        git.log_ref(ref, oid, oid, why)
    if copies:
        for key, value, _, _ in git.repo.config.settings:
            if key.rpartition(".")[0] == f"branch.{old}":
                configure(git, f"branch.{new}.{key.rpartition('.')[2]}", value)
        return
    rename_section(git, f"branch.{old}", f"branch.{new}")
    for _, directory, held, _ in checkouts(git):
        if held == old_ref:
            git.files.write(f"{directory}/HEAD", encode(f"ref: {ref}\n"))
    if is_current and oid:
        git.log_ref("HEAD", oid, NO_OBJECT, why)
        git.log_ref("HEAD", NO_OBJECT, oid, why)


def _change_upstream(git: Git, given: Arguments) -> None:
    name = given.operands[0] if given.operands else git.branch
    if not (name and git.refs.get(f"refs/heads/{name}")):
        raise Fatal(f"branch '{name or 'HEAD'}' does not exist")
    if upstream := given.get("set-upstream-to"):
        if not ref_named(git, upstream):
            raise Fatal(f"the requested upstream branch '{upstream}' does not exist")
        track(git, name, upstream, insist=True, quiet="quiet" in given)
        return
    if not git.config.get(f"branch.{name}.merge"):
        raise Fatal(f"Branch '{name}' has no upstream information")
    for key in ("remote", "merge"):
        configure(git, f"branch.{name}.{key}", None)


def _for_each(git: Git, names: list[str], action: Callable[[str], None]) -> int:
    """Goes on after a failure."""
    status = 0
    for name in names:
        try:
            action(name)
        except Stop as stop:
            git.warn(str(stop))
            status = 1
    return status


@subcommand(
    "branch [<options>] [-d | -m | -c] [<branch>...] [<start-point>]",
    f"""-l,--list -a,--all -r,--remotes -v,--verbose -q,--quiet -d,--delete -D -m,--move -M
    -c,--copy
    -C -f,--force -t,--track -u,--set-upstream-to= --unset-upstream --show-current --abbrev[=]
    --no-column {LIST_OPTIONS}""",
)
def branch(git: Git, given: Arguments) -> int:
    words = given.operands = [
        expand_name(git, "@{-1}" if it == "-" else it) for it in given.operands
    ]
    if "show-current" in given:
        git.say(git.branch or "", "\n" * bool(git.branch))
    elif given.any("delete", "D"):
        if not words:
            raise Fatal("branch name required")
        return _for_each(git, words, lambda name: _delete_branch(git, given, name))
    elif given.any("move", "M", "copy", "C"):
        _rename_branch(git, given)
    elif given.any("set-upstream-to", "unset-upstream"):
        _change_upstream(git, given)
    elif not words or given.any("list", *FILTERS):
        _list_branches(git, given)
    elif given.any("all", "remotes"):
        raise Fatal(
            "The -a, and -r, options to 'git branch' do not take a branch name.\nDid "
            "you mean to use: -a|-r --list <pattern>?"
        )
    else:
        check_new_branch(git, words[0], force="force" in given)
        start = words[1] if words[1:] else git.branch or "HEAD"
        oid = require(
            git,
            start if words[1:] or not git.head else "HEAD",
            "commit",
            "not a valid object name: '{}'",
        )
        make_branch(git, words[0], oid, start, given)
    return 0


def _delete_tag(git: Git, name: str) -> None:
    if not (oid := git.refs.get(f"refs/tags/{name}")):
        raise Stop(f"error: tag '{name}' not found.")
    git.refs.delete(f"refs/tags/{name}")
    git.say(f"Deleted tag '{name}' (was {git.short(oid)})")


def _make_tag(git: Git, given: Arguments, name: str, target: str = "HEAD") -> None:
    oid, ref = (
        require(git, target, "object", "Failed to resolve '{}' as a valid ref."),
        f"refs/tags/{name}",
    )
    if name.startswith("-") or not is_valid_ref(ref):
        raise Fatal(f"'{name}' is not a valid tag name.")
    if (old := git.refs.get(ref)) and "force" not in given:
        raise Fatal(f"tag '{name}' already exists")
    if given.any("annotate", "message", "file"):
        if git.config.flag("tag.gpgsign") and "no-sign" not in given:
            raise Unsupported("signing (tag.gpgSign is set; pass --no-sign)")
        message = given_message(git, given)
        if message is None:
            message = edited_by_user(git, "TAG_EDITMSG", "")
            if not tidied(message, comments=False):
                raise Fatal("no tag message?")
        made = Tag(
            oid,
            git.objects.kind(oid),
            name,
            git.person("committer"),
            tidied(message, comments=False),
        )
        oid = git.objects.write("tag", made.format())
    git.set_ref(ref, oid, "tag: tagging")
    if old and old != oid:
        git.say(f"Updated tag '{name}' (was {git.short(old)})")


@subcommand(
    "tag [-a] [-f] [-m <msg>] <tagname> [<commit>] | -d <tagname>... | -l [<pattern>...]",
    "-l,--list -n[=] -d,--delete -a,--annotate -m,--message= -F,--file= -f,--force "
    f"--no-sign --no-column {LIST_OPTIONS}",
)
def tag(git: Git, given: Arguments) -> int:
    words = given.operands
    if "delete" in given:
        return _for_each(git, words, lambda name: _delete_tag(git, name))
    if given.any("list", "n", *FILTERS) or not (words or given.any("annotate", "message")):
        refs = chosen_refs(
            git, given, _matching(git, given, "refs/tags/"), git.config.get("tag.sort")
        )
        lines, usual = given.number("n", int("n" in given)), "%(refname:lstrip=2)"
        write_refs(
            git,
            given,
            refs,
            f"%(align:15){usual}%(end) %(contents:lines={lines})" if lines else usual,
        )
    elif 0 < len(words) < 3:
        _make_tag(git, given, *words)
    else:
        raise Fatal("too many arguments") if words else Stop(f"usage: git {tag.usage}", 129)
    return 0
