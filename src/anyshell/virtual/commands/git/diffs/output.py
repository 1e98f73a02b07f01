"""From the raw pairs of a diff to all that is shown of it."""

from __future__ import annotations

from collections.abc import Iterator

from anyshell.gitformat import GITLINK, NO_OBJECT, Item
from anyshell.virtual.lib.streams import encode

from ..core.session import Git
from . import stats
from .combined import combine, combined_names, combined_patch
from .hunks import Texts, content
from .pairs import Pair, pair_of, tree_changes
from .patches import complaints, patch_of
from .renames import with_renames
from .settings import DiffSettings, plain_settings

_NAME_FORMS = frozenset(("raw", "name-only", "name-status"))


def _occurrences(git: Git, item: Item, settings: DiffSettings) -> int:
    count, regex = settings.occurrences.get(item[1]), settings.pickaxe
    if count is None:
        assert regex is not None
        data = content(git, item)
        count = (
            len(regex.findall(data)) if regex.literal is None else data.count(encode(regex.literal))
        )
        settings.occurrences[item[1]] = count
    return count


def _is_picked(git: Git, pair: Pair, settings: DiffSettings) -> bool:
    regex = settings.pickaxe
    assert regex is not None
    if pair.old[1] == pair.new[1]:
        return False
    counts = _occurrences(git, pair.old, settings), _occurrences(git, pair.new, settings)
    if "S" in settings.given:
        return counts[0] != counts[1]
    if not any(counts) or (texts := Texts(git, pair, settings)).is_binary:
        return False
    changed = (texts.old[a:b] + texts.new[c:d] for a, b, c, d in texts.changes)
    return any(regex.search(line.removesuffix(b"\n")) for lines in changed for line in lines)


def refined(git: Git, pairs: list[Pair], settings: DiffSettings, old_tree: str = "") -> list[Pair]:
    """With renames found and the filters applied."""
    given = settings.given
    if folder := settings.folder:
        inside = (pair for pair in pairs if pair.path.startswith(folder))
        cut = len(folder)
        pairs = [it._replace(old_path=it.old_path[cut:], path=it.path[cut:]) for it in inside]
    if given.get("ignore-submodules") in ("", "all"):
        pairs = [pair for pair in pairs if GITLINK not in (pair.old[0], pair.new[0])]
    if "R" in given:
        pairs = [it if it.status == "U" else pair_of(it.path, it.new, it.old) for it in pairs]
    if settings.pickaxe and not any(_is_picked(git, pair, settings) for pair in pairs):
        return []
    everything = git.objects.files(old_tree) if old_tree and "find-copies-harder" in given else ()
    pairs = with_renames(git, pairs, settings.renames, everything)
    if settings.pickaxe:
        picked = [pair for pair in pairs if _is_picked(git, pair, settings)]
        pairs = pairs if picked and "pickaxe-all" in given else picked
    if settings.objects:
        pairs = [it for it in pairs if not settings.objects.isdisjoint((it.old[1], it.new[1]))]
    if letters := "".join(given.all("diff-filter")):
        wanted = {letter for letter in letters if letter.isupper()} or set("ACDMRTU")
        wanted -= {letter.upper() for letter in letters if letter.islower()}
        picked = [pair for pair in pairs if pair.status in wanted]
        pairs = pairs if picked and "*" in letters else picked
    return pairs


def _listed(git: Git, pair: Pair, settings: DiffSettings) -> str:
    zero = "z" in settings.given
    paths = [pair.old_path, pair.path] if pair.status in "RC" else [pair.path]
    fields = [pair.status + f"{pair.score:03}" * (pair.status in "RC")]
    fields += paths if zero else map(git.quoted, paths)
    if "name-only" in settings.forms:
        del fields[:-1]
    elif "raw" in settings.forms:
        oids = pair.old[1], NO_OBJECT if pair.path in settings.unsaved else pair.new[1]
        ids = " ".join(git.short(oid, settings.raw_length) for oid in oids)
        fields[0] = f":{pair.old[0]:06o} {pair.new[0]:06o} {ids} {fields[0]}"
    return "\0".join([*fields, ""]) if zero else "\t".join(fields) + "\n"


def summaries(git: Git, pairs: list[Pair], settings: DiffSettings, margin: int = 0) -> bytes:
    """All the forms that come before the patch. `margin` columns of each line are taken."""
    forms, parts = settings.forms, []
    if forms & _NAME_FORMS:
        parts += [_listed(git, pair, settings) for pair in pairs]
    if not forms.isdisjoint(("stat", "numstat", "shortstat")):
        counts = stats.counts_of(git, pairs, settings)
        if "numstat" in forms:
            parts += stats.numbers(git, counts, "z" in settings.given)
        if counts and "stat" in forms:
            parts += stats.table(git, counts, settings, settings.width - margin)
        if counts and "shortstat" in forms:
            parts.append(stats.total_line(counts))
    if "dirstat" in forms:
        parts += stats.by_folder(git, pairs, settings)
    if "summary" in forms:
        parts += stats.summary(git, pairs)
    return encode("".join(parts))


def rendered(
    git: Git, pairs: list[Pair], settings: DiffSettings, margin: int = 0
) -> Iterator[bytes]:
    """In pieces that each end a line."""
    yield (first := summaries(git, pairs, settings, margin))
    if first and "patch" in settings.forms:
        yield b"\0" if "z" in settings.given else b"\n"
    for pair in pairs:
        if "patch" in settings.forms:
            yield from patch_of(git, pair, settings)
        elif "check" in settings.forms:
            yield from complaints(git, pair, settings)


def combined_diff(
    git: Git, against_each: list[list[Pair]], settings: DiffSettings, dense: bool, margin: int = 0
) -> Iterator[bytes]:
    """For a merge. Its statistics are those against the first parent."""
    files, forms = combine(against_each), settings.forms
    settings.forms = forms - _NAME_FORMS
    yield (first := summaries(git, against_each[0], settings, margin))
    settings.forms = forms
    for file in files if forms & _NAME_FORMS else ():
        yield combined_names(git, file, settings)
    if files and "patch" in forms:
        yield b"\n" * bool(first or forms & _NAME_FORMS)
        for file in files:
            yield from combined_patch(git, file, settings, dense=dense)


def show_pairs(git: Git, pairs: list[Pair], settings: DiffSettings) -> int:
    """Writes a diff that is already refined, and gives the status that the options ask for."""
    given, pieces = settings.given, rendered(git, pairs, settings)
    printed = False
    if "output" in given:
        git.process.write_file(git.absolute(given["output"]), b"".join(pieces))
    for piece in pieces:
        git.write(piece)
        printed |= bool(piece)
    status = 2 * (printed and "check" in settings.forms)
    if given.any("exit-code", "quiet"):
        shown = (any(patch_of(git, pair, settings)) for pair in pairs)
        status |= any(shown) if settings.overlooks else bool(pairs)
    return status


def show_summary(git: Git, old_tree: str, new_tree: str, form: str = "stat") -> None:
    """What a commit or a merge says about the files that it changed."""
    settings = plain_settings(git, form, "summary")
    show_pairs(git, refined(git, tree_changes(git, old_tree, new_tree), settings), settings)
