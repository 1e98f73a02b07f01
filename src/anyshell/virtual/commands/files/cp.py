from __future__ import annotations

from stat import S_IFDIR

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.files.copying import Copier
from anyshell.virtual.lib.files.destinations import DESTINATION_OPTIONS, inside, split_operands
from anyshell.virtual.lib.files.reporting import explained, failure, for_each
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.paths import ancestors, join

_NAMES = ("mode", "timestamps", "ownership", "links", "context", "xattr")
_USUAL = frozenset(_NAMES[:3])
_ALL = frozenset(_NAMES)
_ATTRIBUTES = {name: frozenset({name}) for name in _NAMES} | {"all": _ALL}
_WHEN = {"never": "never", "auto": "auto", "always": "always", "": "always"}


@command(
    "cp [OPTION]... SOURCE... DEST",
    "Copy SOURCE to DEST, or each SOURCE into the directory DEST.",
    {
        "-a --archive": "as -dR --preserve=all",
        "--attributes-only": "copy no content",
        "--copy-contents": "read from pipes and devices even with -R",
        "-d": "as -P --preserve=links",
        "-f --force": "remove a destination that cannot be opened",
        "-i --interactive": "ask before overwriting",
        "-H": "follow links that are operands",
        "-l --link": "make hard links, not copies",
        "-L --dereference": "follow every link",
        "-n --no-clobber": "overwrite nothing",
        "-P --no-dereference": "follow no link",
        "-p --preserve[=LIST]": "keep mode, timestamps, ownership, links or all; by default the "
        "first three",
        "--no-preserve=LIST": "do not keep these",
        "--parents --path": "keep the whole path of SOURCE under DEST",
        "-R -r --recursive": "copy directories and all that they hold",
        "--reflink[=WHEN]": "share the bytes, as copies in memory always do",
        "--remove-destination": "remove each destination first",
        "--sparse=WHEN": "files here have no holes, whatever WHEN is",
        "--strip-trailing-slashes": "drop slashes at the end of each SOURCE",
        "-s --symbolic-link": "make symbolic links, not copies",
        "-u --update": "copy only what is newer than its destination",
        "-v --verbose": "name what is copied",
        "-x --one-file-system": "stay on one mount",
        "-Z --context[=CONTEXT]": None,
        **DESTINATION_OPTIONS,
    },
)
def cp(process: Process, options: Options) -> int:
    copier = _configure(process, options)
    sources, destination, is_directory = split_operands(process, options)
    if "parents" in options and not is_directory:
        raise UsageError("with --parents, the destination must be a directory")

    def copy(source: str) -> None:
        if "strip-trailing-slashes" in options:
            source = source.rstrip("/") or source
        if "parents" in options:
            _copy_with_parents(copier, source, destination)
        elif is_directory:
            copier.copy(source, inside(destination, source))
        elif source == destination and copier.force and copier.backups.wanted:
            copier.backups.wanted = False
            copier.copy(source, copier.backups.name_for(source))
        else:
            copier.copy(source, destination)

    return for_each(process, sources, copy) or copier.status


def _configure(process: Process, options: Options) -> Copier:
    copier = Copier(process, options)
    if "link" in options and "symbolic-link" in options:
        raise UsageError("cannot make both hard and symbolic links")
    if copier.backups.wanted and copier.overwriting == "no-clobber":
        raise UsageError("options --backup and --no-clobber are mutually exclusive")
    kept: set[str] = set()
    following = None
    for key, value in options.ordered:
        if key in ("preserve", "no-preserve"):
            named = _attributes(key, value) if value else _USUAL
            kept = kept | named if key == "preserve" else kept - named
            copier.default_mode |= key == "no-preserve" and "mode" in named
        elif key in ("archive", "d"):
            kept |= _ALL if key == "archive" else {"links"}
            following = "no-dereference"
        elif key in ("H", "dereference", "no-dereference"):
            following = key
        elif key in ("reflink", "sparse"):
            options.choice(key, _WHEN)
    copier.recursive = "recursive" in options or "archive" in options
    copier.linking = options.last("link", "symbolic-link") or ""
    if following is None:
        following = (
            "no-dereference" if copier.recursive and "link" not in options else "dereference"
        )
    copier.follow_operands = following != "no-dereference"
    copier.follow_all = following == "dereference"
    copier.keep_mode = "mode" in kept
    copier.keep_times = "timestamps" in kept
    copier.keep_links = "links" in kept
    copier.force = "force" in options
    copier.remove_first = "remove-destination" in options
    copier.attributes_only = "attributes-only" in options
    copier.copy_contents = "copy-contents" in options
    copier.one_device = "one-file-system" in options
    return copier


def _attributes(key: str, words: str) -> frozenset[str]:
    chosen = (Options({key: word}).choice(key, _ATTRIBUTES, _ALL) for word in words.split(","))
    return frozenset[str]().union(*chosen)


def _copy_with_parents(copier: Copier, source: str, directory: str) -> None:
    process, made = copier.process, []
    for ancestor in ancestors(source):
        target = join(directory, ancestor.lstrip("/"))
        kind = process.kind(target)
        if kind == S_IFDIR:
            continue
        if kind:
            raise failure("{} exists but is not a directory", target)
        with explained("failed to get attributes of {}", ancestor):
            status = process.stat(ancestor + "/")
        with explained("cannot make directory {}", target):
            process.mkdir(target, 0o777 if copier.default_mode else status.st_mode & 0o777 | 0o700)
        made.append((target, status))
        if copier.verbose:
            process.print(f"{ancestor} -> {target}")
    copier.copy(source, join(directory, source.strip("/")))
    for target, status in made:
        if copier.keep_mode:
            process.chmod(target, status.st_mode & 0o1777)
        if copier.keep_times:
            process.utime(target, (status.st_atime_ns, status.st_mtime_ns))
