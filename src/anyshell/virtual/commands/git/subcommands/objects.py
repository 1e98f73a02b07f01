"""The plumbing for objects."""

from __future__ import annotations

import re
from collections.abc import Iterator

from anyshell.gitformat import (
    EMPTY_TREE,
    GITLINK,
    NO_OBJECT,
    TREE,
    Item,
    RepositoryError,
    check_object,
    object_id,
)
from anyshell.gitformat.objects import KINDS
from anyshell.gitformat.store import check_depth
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments, subcommand
from ..core.attributes import Attributes
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import tidied
from ..core.pathspec import in_repository
from ..core.revisions import peel, require, resolve, split_path, unknown
from ..core.session import Git
from ..core.staging import Staging
from .commit import given_message


def _kind(mode: int) -> str:
    return "tree" if mode == TREE else "commit" if mode == GITLINK else "blob"


def _every_id(git: Git) -> list[str]:
    return sorted(oid for first in range(256) for oid in git.objects.ids(f"{first:02x}"))


def _batch(git: Git, given: Arguments) -> None:
    template = (
        given.get("batch")
        or given.get("batch-check")
        or "%(objectname) %(objecttype) %(objectsize)"
    )
    for atom in re.findall(r"%\((.*?)\)", template):
        if atom not in ("objectname", "objecttype", "objectsize", "rest"):
            raise Unsupported(f"the field %({atom})")
    lines = (decode(line).rstrip("\r\n") for line in iter(git.process.stdin.read_until, b""))
    for line in _every_id(git) if "batch-all-objects" in given else lines:
        name, _, rest = line.partition(" ") if "%(rest)" in template else (line, "", "")
        if not (oid := resolve(git, name, "object")):
            git.say(f"{name} missing")
            continue
        kind, data = git.objects.read(oid)
        values = {"objectname": oid, "objecttype": kind, "objectsize": str(len(data)), "rest": rest}
        git.say(re.sub(r"%\((.*?)\)", lambda it: values[it[1]], template))  # noqa: B023
        git.write((data + b"\n") * ("batch" in given))
        git.flush()


@subcommand(
    "cat-file (-t | -s | -e | -p | <type>) <object> | --batch[-check]",
    "-t -s -e -p --batch[=] --batch-check[=] --batch-all-objects",
)
def cat_file(git: Git, given: Arguments) -> int:
    if given.any("batch", "batch-check"):
        _batch(git, given)
        return 0
    mode, words = given.last("t", "s", "e", "p"), given.operands
    if len(words) != 2 - bool(mode):
        raise Stop(f"usage: git {cat_file.usage}", 129)
    name = words[-1]
    if not (oid := resolve(git, name)):
        raise (
            unknown(git, name)
            if split_path(git, name)
            else Fatal(f"Not a valid object name {name}")
        )
    if mode == "e":
        return int(oid not in git.objects)
    if not mode and words[0] not in KINDS:
        raise Fatal(f'invalid object type "{words[0]}"')
    if not (oid := peel(git, oid, "object" if mode else words[0])):
        raise Fatal(f"Not a valid object name {name}" if mode else f"git cat-file {name}: bad file")
    kind, data = git.objects.read(oid)
    if mode in ("t", "s"):
        git.say(kind if mode == "t" else str(len(data)))
    elif mode and kind == "tree":
        for name, (bits, each) in git.objects.tree(oid).items():
            git.say(f"{bits:06o} {_kind(bits)} {each}\t{git.quoted(name)}")
    else:
        git.write(data)
    return 0


def _listing(
    git: Git, given: Arguments, tree: str, folder: str, wanted: list[str]
) -> Iterator[tuple[str, Item]]:
    """One of the `wanted` that ends in a slash, or is empty, stands for what is in it."""
    check_depth(folder)
    git.check()
    for name, item in git.objects.tree(tree).items():
        path = folder + name
        is_inside = any(
            path == it or path.startswith(it if it[-1:] in "/" else f"{it}/") for it in wanted
        )
        leads_on = item[0] == TREE and any(it.startswith(f"{path}/") for it in wanted)
        if leads_on or (is_inside and item[0] == TREE and "r" in given):
            if "t" in given or ("d" in given and "r" in given):
                yield path, item
            yield from _listing(git, given, item[1], f"{path}/", wanted)
        elif is_inside and ("d" not in given or item[0] in (TREE, GITLINK)):
            yield path, item


@subcommand(
    "ls-tree [<options>] <tree-ish> [<path>...]",
    "-d -r -t -z -l,--long --name-only,--name-status --object-only --full-name "
    "--full-tree --abbrev[=] --format=",
)
def ls_tree(git: Git, given: Arguments) -> None:
    if not given.operands:
        raise Stop(f"usage: git {ls_tree.usage}", 129)
    if not (
        tree := peel(git, require(git, given.operands[0], "", "Not a valid object name {}"), "tree")
    ):
        raise Fatal("not a tree object")
    if "full-tree" in given:
        git.prefix = ""
    wanted = []
    for word in given.operands[1:] or ["."]:
        path = in_repository(git, word)
        wanted.append(path + "/" * bool(path and re.search(r"(/|^\.\.?|/\.\.?)$", word)))
    usual = (
        "%(objectmode) %(objecttype) %(objectname)"
        + " %(objectsize:padded)" * ("long" in given)
        + "\t%(path)"
    )
    usual = (
        "%(path)" if "name-only" in given else "%(objectname)" if "object-only" in given else usual
    )
    pieces = re.split(
        r"%\((.*?)\)",
        re.sub("%x([0-9a-f]{2})", lambda it: chr(int(it[1], 16)), given.get("format", usual)),
    )
    length = given.number("abbrev", 0 if "abbrev" in given else 40)
    for path, (mode, oid) in _listing(git, given, tree, "", wanted):
        path = path if "full-name" in given else git.relative(path)
        values = {
            "objectmode": f"{mode:06o}",
            "objecttype": _kind(mode),
            "objectname": git.short(oid, length) if length != 40 else oid,
        }
        values["path"] = path if "z" in given else git.quoted(path)
        if "objectsize" in pieces or "objectsize:padded" in pieces:
            size = str(len(git.objects.blob(oid))) if _kind(mode) == "blob" else "-"
            values |= {"objectsize": size, "objectsize:padded": size.rjust(7)}
        git.say(filled(pieces, values), "\0" if "z" in given else "\n")


def filled(pieces: list[str], values: dict[str, str]) -> str:
    """Every other piece is the name of a value."""
    try:
        return "".join([values[piece] if at % 2 else piece for at, piece in enumerate(pieces)])
    except KeyError as error:
        raise Unsupported(f"the field %({error.args[0]})") from None


@subcommand(
    "hash-object [-t <type>] [-w] [--stdin | --stdin-paths] <file>...",
    "-t= -w --stdin --stdin-paths --no-filters",
)
def hash_object(git: Git, given: Arguments) -> None:
    kind = given.get("t", "blob")
    if kind not in KINDS:
        raise Fatal(f'invalid object type "{kind}"')
    names = decode(git.read_input("-")).splitlines() if "stdin-paths" in given else given.operands
    for name in ["-"] * ("stdin" in given) + names:
        try:
            data = git.read_input(name)
        except OSError as error:
            raise Fatal(f"could not open '{name}' for reading: {error.strerror}") from None
        if kind == "blob" and name[0] not in "-/" and git.found and "no-filters" not in given:
            data = git.the(Attributes).to_repository(git.prefix + name, data)
        check_object(kind, data)
        git.say((git.objects.write if "w" in given else object_id)(kind, data))


@subcommand("write-tree")
def write_tree(git: Git, given: Arguments) -> None:
    if git.the(Staging).index.conflicts:
        raise Fatal("git-write-tree: error building trees")
    git.say(git.the(Staging).write_tree())


@subcommand(
    "commit-tree <tree> [-p <parent>]... [-m <message> | -F <file>]",
    "-p= -m,--message= -F,--file= --no-gpg-sign",
)
def commit_tree(git: Git, given: Arguments) -> None:
    if len(given.operands) != 1:
        raise Fatal("must give exactly one tree")
    tree = require(git, given.operands[0], "tree", "not a valid object name {}")
    parents = [require(git, it, "commit", "not a valid object name {}") for it in given.all("p")]
    message = given_message(git, given)
    git.say(
        git.write_commit(tree, parents, decode(git.read_input("-")) if message is None else message)
    )


def _human(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size > 1 << shift:
            return f"{size / (1 << shift):.2f} {unit}"
    return f"{size} bytes"


@subcommand("count-objects [-v] [-H]", "-v,--verbose -H,--human-readable")
def count_objects(git: Git, given: Arguments) -> None:
    objects, stat = git.objects, git.process.try_stat
    names = (
        f"{oid[:2]}/{oid[2:]}" for first in range(256) for oid in objects.loose_ids(f"{first:02x}")
    )
    loose = {
        name: found.st_blocks * 512
        for name in names
        if (found := stat(f"{objects.directory}/{name}"))
    }
    packs = [pack for pack in objects.packs if pack.stem.startswith(objects.directory)]
    packed = sum(
        git.process.stat(pack.stem + end).st_size for pack in packs for end in (".pack", ".idx")
    )
    size = _human if "human-readable" in given else lambda size: str(size >> 10)
    if "verbose" not in given:
        git.say(
            f"{len(loose)} objects, {size(sum(loose.values()))}"
            + " kilobytes" * ("human-readable" not in given)
        )
        return
    twice = sum(
        any(it.offset_of(bytes.fromhex(name.replace("/", ""))) for it in packs) for name in loose
    )
    git.say(
        f"count: {len(loose)}\nsize: {size(sum(loose.values()))}\nin-pack: "
        f"{sum(it.count for it in packs)}"
    )
    git.say(
        f"packs: {len(packs)}\nsize-pack: {size(packed)}\nprune-packable: "
        f"{twice}\ngarbage: 0\nsize-garbage: {size(0)}"
    )


def _links(git: Git, oid: str) -> list[tuple[str, str]]:
    kind, data = git.objects.read(oid)
    if object_id(kind, data) != oid:
        raise RepositoryError("its content does not match its id")
    return [
        it for it in check_object(kind, data) if it[0] != "commit" or oid not in git.objects.shallow
    ]


@subcommand(
    "fsck [<options>]",
    "--full --strict --unreachable --dangling --no-reflogs --no-progress --lost-found",
)
def fsck(git: Git, given: Arguments) -> int:
    links: dict[str, list[tuple[str, str]]] = {}
    status = 0
    for oid in _every_id(git):
        try:
            links[oid] = _links(git, oid)
        except RepositoryError as error:
            git.warn(f"error: {oid}: {error}")
            status |= 1
    refs = {**git.refs.all(), "HEAD": git.head or NO_OBJECT}
    pending = [("commit", oid) for oid in refs.values()]
    if not given.any("no-reflogs", "lost-found"):
        pending += [
            ("commit", oid)
            for ref in refs
            for it in git.refs.log(ref)
            for oid in it[:2]
            if isinstance(oid, str)
        ]
    index = git.the(Staging).index
    entries = [
        *index.entries.values(),
        *(it for stages in index.conflicts.values() for it in stages.values()),
    ]
    pending += [("blob", it.oid) for it in entries if it.mode != GITLINK] + [
        ("tree", oid) for _, oid in index.trees.values()
    ]
    reached = {NO_OBJECT}
    while pending:
        kind, oid = pending.pop()
        if oid not in reached:
            reached.add(oid)
            pending += links.get(oid, ())
            if oid not in links and oid != EMPTY_TREE:
                git.say(f"missing {kind} {oid}")
                status |= 2
    used = {oid for listed in links.values() for _, oid in listed}
    for oid in links:
        if oid not in reached and (
            "unreachable" in given or (oid not in used and "no-dangling" not in given)
        ):
            kind = git.objects.kind(oid)
            git.say(f"{'unreachable' if 'unreachable' in given else 'dangling'} {kind} {oid}")
            if "lost-found" in given:
                text = decode(git.objects.blob(oid)) if kind == "blob" else f"{oid}\n"
                git.set_state(f"lost-found/{'commit' if kind == 'commit' else 'other'}/{oid}", text)
    return status


@subcommand("stripspace [-s]", "-s,--strip-comments")
def stripspace(git: Git, given: Arguments) -> None:
    git.say(tidied(decode(git.read_input("-")), comments="strip-comments" not in given), "")


@subcommand("var <variable>")
def var(git: Git, given: Arguments) -> None:
    name = "".join(given.operands)
    if name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
        git.say(str(git.person(name[4:-6].lower())))
    elif name == "GIT_DEFAULT_BRANCH":
        git.say(git.config.get("init.defaultbranch", "master"))
    else:
        raise Unsupported(f"git var {name}")
