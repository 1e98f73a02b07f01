"""apply."""

from __future__ import annotations

from posixpath import join

from anyshell.gitformat import NO_OBJECT, REGULAR
from anyshell.gitignore import name_matcher
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments, subcommand
from ..core.dates import counted
from ..core.errors import Stop
from ..core.session import Git
from ..diffs.pairs import Pair
from ..diffs.patches import whitespace_faults
from ..diffs.stats import Count, summary, total_line
from ..merging.applying import Application
from ..merging.patch_reader import FilePatch, PatchReader

_MOST_COMPLAINTS = 5


def _is_wanted(git: Git, given: Arguments, path: str) -> bool:
    if not path.startswith(git.prefix):
        return False
    for key, glob in given.ordered:
        if key in ("include", "exclude") and name_matcher(glob)(path):
            return key == "include"
    return "include" not in given


def read_patches(git: Git, given: Arguments, data: bytes) -> list[FilePatch]:
    strip = given.number("p", 1) if "p" in given else None
    patches = PatchReader(data, strip, "recount" in given, git.admit).read()
    if not patches and "allow-empty" not in given:
        raise Stop('error: No valid patches in input (allow with "--allow-empty")', 128)
    for patch in patches:
        folder = join("" if patch.is_git else git.prefix, given.get("directory", ""), "")
        patch.old_path, patch.path = (
            it and folder + it.removeprefix("./") for it in (patch.old_path, patch.path)
        )
        if "reverse" in given:
            patch.reverse()
    patches = [patch for patch in patches if _is_wanted(git, given, patch.name)]
    return patches[::-1] if "reverse" in given else patches


def _check_whitespace(git: Git, action: str, source: str, patches: list[FilePatch]) -> None:
    count = 0
    for fragment in (it for patch in patches for it in patch.fragments):
        has_returns = any(text.endswith(b"\r\n") for text in fragment.side(b"+"))
        for at, (mark, text) in enumerate(fragment.lines):
            line = text.replace(b"\r\n", b"\n") if has_returns else text
            if mark == b"+" and (faults := whitespace_faults(line)):
                count += 1
                if count <= _MOST_COMPLAINTS or action == "error-all":
                    shown = decode(text.removesuffix(b"\n"))
                    git.warn(f"{source}:{fragment.line_number + at + 1}: {faults}.\n{shown}")
                if action in ("fix", "strip"):
                    fragment.lines[at] = mark, text.rstrip() + text[len(line.rstrip(b"\n")) :]
    total = f"{counted(count, 'line')} add{'s' * (count == 1)} whitespace errors."
    if count and action.startswith("error"):
        raise Stop(f"error: {total}", 128)
    if count and action in ("fix", "strip"):
        git.warn(f"warning: {counted(count, 'line')} applied after fixing whitespace errors.")
    elif count:
        git.warn(f"warning: {total}")


def _count(patch: FilePatch) -> Count:
    marks = [mark for fragment in patch.fragments for mark, _ in fragment.lines]
    status = patch.moves[:1].upper() or ("A" if not patch.old_path else "M" if patch.path else "D")
    old = (patch.old_mode or REGULAR) * bool(patch.old_path), NO_OBJECT
    new = (patch.mode or old[0] or REGULAR) * bool(patch.path), NO_OBJECT
    pair = Pair(status, patch.old_path or patch.path, patch.name, old, new, patch.score)
    return Count(pair, marks.count(b"+"), marks.count(b"-"), patch.is_binary)


def _describe(git: Git, given: Arguments, counts: list[Count]) -> None:
    if "stat" in given and counts:
        width = min(50, max(len(git.quoted(name)) for it in counts for name in it.pair[1:3]))
        largest = max(it.added + it.removed for it in counts)
        room = min(70 - width, largest)
        for pair, added, removed, is_binary in counts:
            name = git.quoted(pair.path)
            if len(name) > width:
                name = "..." + name[max(name.find("/", 3 - width), len(name) + 3 - width) :]
            whole, plus = (
                (n * room + largest // 2) // max(largest, 1) for n in (added + removed, added)
            )
            bar = f"{added + removed:5} {'+' * plus}{'-' * (whole - plus)}"
            git.say(f" {name:{width}} |{'  Bin' if is_binary else bar}")
        git.say(total_line(counts), "")
    for pair, added, removed, is_binary in counts if "numstat" in given else ():
        git.say(("-\t-\t" if is_binary else f"{added}\t{removed}\t") + git.quoted(pair.path))
    if "summary" in given:
        git.say("".join(summary(git, [count.pair for count in counts])), "")


@subcommand(
    "apply [<options>] [<patch>...]",
    """--check --index --cached -3,--3way -R,--reverse --reject -p= -C= --stat --numstat --summary
    --apply --directory= --include= --exclude= --whitespace= --ignore-whitespace --binary
    --ignore-space-change --unidiff-zero --recount --allow-empty -v,--verbose -q,--quiet""",
)
def apply(git: Git, given: Arguments) -> int:
    applies = "apply" in given or not given.any("check", "stat", "numstat", "summary")
    action = given.get(
        "whitespace", git.config.get("apply.whitespace", "warn" if applies else "nowarn")
    )
    if action not in ("nowarn", "warn", "fix", "strip", "error", "error-all"):
        raise Stop(f"error: unrecognized whitespace option '{action}'", 129)
    status = 0
    for name in given.operands or ["-"]:
        try:
            patches = read_patches(git, given, git.read_input(name))
        except OSError as error:
            raise Stop(f"error: can't open patch '{name}': {error.strerror}", 128) from None
        if action != "nowarn":
            _check_whitespace(git, action, "<stdin>" if name == "-" else name, patches)
        if applies or "check" in given:
            application = Application(git, given)
            fitting = application.check(patches)
            status |= len(fitting) < len(patches)
            if status and "reject" not in given:
                return 1
            status |= applies and application.write(fitting)
        _describe(git, given, list(map(_count, patches)))
    return status
