from __future__ import annotations

from stat import S_IFLNK, filemode

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.attributes import parse_mode
from anyshell.virtual.lib.files.changing import CHANGE_OPTIONS, change_all
from anyshell.virtual.lib.files.reporting import explained, failure
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote, quote_if_needed
from anyshell.virtual.lib.walking import Walk


def _name_dashed_modes(words: list[str]) -> list[str]:
    """A mode such as `-x` looks like an option."""
    end = words.index("--") if "--" in words else len(words)
    return [
        f"--mode={word}"
        if word[:1] == "-" and word[1:2] in tuple("rwxXstugoa,+=01234567")
        else word
        for word in words[:end]
    ] + words[end:]


@command(
    "chmod [OPTION]... MODE[,MODE]... FILE...",
    "Set permissions. MODE is octal, as in 644, or symbolic, as in u+x,go-w.",
    {
        **CHANGE_OPTIONS,
        "--mode=MODE": "another way to give a MODE that starts with a dash",
        "--reference=FILE": "use the mode of FILE",
    },
    rewrite=_name_dashed_modes,
)
def chmod(process: Process, options: Options) -> int:
    paths, text = required_operands(options), ",".join(options.all("mode"))
    if (reference := options.get("reference")) is not None:
        if text:
            raise UsageError("cannot combine mode and --reference options")
        with explained("failed to get attributes of {}", reference):
            text = f"{process.stat(reference).st_mode & 0o7777:05o}"
    elif not text:
        text, *paths = paths
        if not paths:
            raise UsageError(f"missing operand after {curly_quote(text)}")
    mode = parse_mode(text)
    if mode is None:
        raise UsageError(f"invalid mode: {curly_quote(text)}")
    verbosity = options.last("changes", "verbose")

    def change(here: Location) -> None:
        if here.kind == S_IFLNK:
            if verbosity == "verbose":
                name = quote(here.path)
                process.print(f"neither symbolic link {name} nor referent has been changed")
            return
        with explained("cannot access {}", here.path):
            old = here.stat().st_mode
        new = mode.apply(old, process.umask)
        with explained("changing permissions of {}", here.path):
            here.change(new)
        if new != old & 0o7777 and verbosity:
            process.print(f"mode of {quote(here.path)} changed from {_show(old)} to {_show(new)}")
        elif verbosity == "verbose":
            process.print(f"mode of {quote(here.path)} retained as {_show(new)}")
        if "mode" in options and new & ~(naive := mode.apply(old)):
            surprise = f"new permissions are {filemode(new)[1:]}, not {filemode(naive)[1:]}"
            raise Failure(f"{quote_if_needed(here.path)}: {surprise}")

    def unreachable(link: Location, error: OSError) -> Failure:
        return failure("cannot operate on dangling symlink {}", link.path)

    walks = [Walk(process, path, follow_top=True) for path in paths]
    return change_all(process, options, walks, change, unreachable)


def _show(mode: int) -> str:
    return f"{mode & 0o7777:04o} ({filemode(mode)[1:]})"
