"""The plumbing for refs."""

from __future__ import annotations

import re

from anyshell.gitformat import NO_OBJECT, is_valid_ref
from anyshell.gitignore import path_matcher

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop
from ..core.names import branch_ref, short_name
from ..core.revisions import expand_name, require
from ..core.session import Git
from ..history.ref_lists import LIST_OPTIONS, chosen_refs, write_refs


@subcommand("for-each-ref [<options>] [<pattern>...]", f"--count= -s,--shell {LIST_OPTIONS}")
def for_each_ref(git: Git, given: Arguments) -> None:
    folders = tuple(word.rstrip("/") + "/" for word in given.operands) or ("",)
    tests = [path_matcher(word, "ignore-case" in given) for word in given.operands]
    named = {
        ref: oid
        for ref, oid in git.refs.all().items()
        if ref.startswith(folders) or any(it(ref) for it in tests)
    }
    refs = chosen_refs(git, given, named)[: given.number("count", 0) or None]
    write_refs(git, given, refs, "%(objectname) %(objecttype)\t%(refname)")


@subcommand(
    "show-ref [<options>] [<pattern>...]",
    "--head --heads --tags -d,--dereference -s,--hash[=] --abbrev[=] --verify -q,--quiet",
)
def show_ref(git: Git, given: Arguments) -> int:
    words, named = given.operands, {}
    if "verify" in given:
        for word in words:
            if not (oid := (word == "HEAD" or word.startswith("refs/")) and git.refs.get(word)):
                raise Stop("") if "quiet" in given else Fatal(f"'{word}' - not a valid ref")
            named[word] = oid
    else:
        if "head" in given and (head := git.head):
            named["HEAD"] = head
        kinds = tuple(f"refs/{kind}/" for kind in ("heads", "tags") if kind in given) or ("",)
        ends = tuple(f"/{word}" for word in words) or ("",)
        named |= {
            it: oid
            for it, oid in git.refs.all().items()
            if it.startswith(kinds) and f"/{it}".endswith(ends)
        }
    length = given.number("hash", given.number("abbrev", 0 if "abbrev" in given else 40))
    for ref, oid in () if "quiet" in given else named.items():
        git.say(git.short(oid, length) + f" {ref}" * ("hash" not in given))
        if "dereference" in given and (end := git.objects.peel(oid)[1]) != oid:
            git.say(f"{git.short(end, length)} {ref}^{{}}")
    return int(not named)


@subcommand("symbolic-ref [-q] [--short] [-d] <name> [<ref>]", "-q,--quiet --short -d,--delete -m=")
def symbolic_ref(git: Git, given: Arguments) -> None:
    if len(given.operands) not in (1, 2):
        raise Stop(f"usage: git {symbolic_ref.usage}", 129)
    name, target = given.operands[0], git.refs.follow(given.operands[0])[0]
    if given.operands[1:]:
        target, old = given.operands[1], git.refs.get(name)
        if not (target.startswith("refs/") and is_valid_ref(target)):
            raise Fatal(f"Refusing to point {name} outside of refs/")
        git.refs.set(name, f"ref: {target}")
        if new := git.refs.get(name):
            git.log_ref(name, old, new, given.get("m", ""))
    elif target == name:
        raise Stop("") if "quiet" in given else Fatal(f"ref {name} is not a symbolic ref")
    elif "delete" in given:
        if name == "HEAD":
            raise Fatal("deleting 'HEAD' is not allowed")
        git.refs.delete(name)
    else:
        git.say(short_name(git, target) if "short" in given else target)


@subcommand(
    "update-ref [-m <reason>] [--no-deref] (-d <ref> [<old>] | <ref> <new> [<old>])",
    "-m= -d --no-deref",
)
def update_ref(git: Git, given: Arguments) -> None:
    words = given.operands[:1] + [NO_OBJECT] * ("d" in given) + given.operands[1:]
    if len(words) not in (2, 3):
        raise Stop(f"usage: git {update_ref.usage}", 129)
    name, present = words[0], git.refs.get(words[0]) or NO_OBJECT
    new, *old = (require(git, it or NO_OBJECT, "", "{}: not a valid SHA1") for it in words[1:])
    failure = f"update_ref failed for ref '{name}': "
    if old and old[0] != present:
        raise Fatal(f"{failure}cannot lock ref '{name}': is at {present} but expected {old[0]}")
    if not (name.startswith("refs/") or re.fullmatch("[A-Z_]+", name)):
        raise Fatal(f"{failure}refusing to update ref with bad name '{name}'")
    if new == NO_OBJECT:
        git.refs.delete(name if "no-deref" in given else git.refs.follow(name)[0])
        return
    if new not in git.objects or (
        name.startswith(("HEAD", "refs/heads/")) and git.objects.kind(new) != "commit"
    ):
        raise Fatal(f"{failure}cannot update ref '{name}': {new} is no object that it can hold")
    if "no-deref" in given and present != NO_OBJECT:
        git.refs.set(name, present)
    git.set_ref(name, new, given.get("m", ""))


@subcommand("check-ref-format [<options>] <refname>", "--branch --normalize --allow-onelevel")
def check_ref_format(git: Git, given: Arguments) -> int:
    name = "".join(given.operands[:1])
    if "branch" in given:
        git.say(
            branch_ref(expand_name(git, name) if git.found else name).removeprefix("refs/heads/")
        )
        return 0
    name = re.sub("/+", "/", name).lstrip("/") if "normalize" in given else name
    if not (is_valid_ref(name) and ("/" in name or "allow-onelevel" in given)):
        return 1
    git.say(name + "\n" if "normalize" in given else "", "")
    return 0


@subcommand("pack-refs [--all]", "--all --prune")
def pack_refs(git: Git, given: Arguments) -> None:
    refs, packed = git.refs, git.refs.packed
    wanted = {
        ref: oid
        for ref, oid in refs.all().items()
        if refs.stored(ref) == oid
        and not ref.startswith("refs/bisect/")
        and ("all" in given or ref in packed or ref.startswith("refs/tags/"))
    }
    ends = {ref: git.objects.peel(oid)[1] for ref, oid in wanted.items()}
    refs.pack(wanted, {ref: end for ref, end in ends.items() if end != wanted[ref]})
    for ref in () if "no-prune" in given else wanted:
        git.files.remove(f"{git.repo.common}/{ref}")
