"""Naming a commit after a ref that comes before or after it."""

from __future__ import annotations

from anyshell.gitignore import name_matcher

from ..core.ancestry import Queue, between
from ..core.arguments import Arguments
from ..core.errors import Fatal
from ..core.revisions import peel
from ..core.session import Git

_MERGE_COST = 0xFFFF


def _is_wanted(given: Arguments, key: str, *names: str) -> bool:
    def matches(globs: list[str]) -> bool:
        return any(name_matcher(glob)(name) for glob in globs for name in names)

    return (key not in given or matches(given.all(key))) and not matches(given.all("exclude"))


def _names(git: Git, given: Arguments) -> dict[str, tuple[int, str]]:
    """For each commit, the rank and name of its best ref. An annotated tag ranks 2."""
    start = "refs/" if "all" in given else "refs/tags/"
    rivals: dict[str, list[tuple[int, str, str]]] = {}
    for ref, oid in git.refs.all(start).items():
        if _is_wanted(given, "match", ref.split("/", 2)[-1]):
            end = git.refs.peeled(oid) or git.objects.peel(oid)[1]
            rank = 2 if end != oid else int(ref.startswith("refs/tags/"))
            rivals.setdefault(end, []).append((rank, ref.removeprefix(start), oid))

    def merit(ref: tuple[int, str, str]) -> tuple[int, int]:
        tagger = git.objects.tag(ref[2]).tagger if ref[0] == 2 else None
        return ref[0], tagger.time if tagger else 0

    return {oid: (max(it, key=merit) if it[1:] else it[0])[:2] for oid, it in rivals.items()}


def _nearest(git: Git, given: Arguments, oid: str, names: dict[str, str]) -> tuple[int, str] | None:
    """How many commits lie after the closest name, and that name."""
    queue, candidates = Queue(git, [oid]), list[str]()
    covered: set[str] = set()
    while queue and len(candidates) < given.number("candidates", 10):
        git.check()
        commit = queue.pop()
        parents = commit.parents[: 1 if "first-parent" in given else None]
        if commit.oid in names and commit.oid not in covered:
            candidates.append(commit.oid)
        if commit.oid in names or commit.oid in covered:
            covered.update(parents)
        queue.add(parents)
        if candidates and all(it.oid in covered for it in queue.waiting()):
            break
    if "first-parent" in given and candidates:
        return len(queue.seen - covered) - 1, names[candidates[0]]
    ranked = [(len(between(git, [it], [oid])), names[it]) for it in candidates]
    return min(ranked, key=lambda each: each[0], default=None)


def described(git: Git, given: Arguments, oid: str) -> str:
    known, length = _names(git, given), given.number("abbrev", git.abbreviation)
    names = {
        at: name for at, (rank, name) in known.items() if rank == 2 or given.any("tags", "all")
    }
    if not (known or "always" in given):
        raise Fatal("No names found, cannot describe anything.")
    if oid in names and "long" not in given:
        return names[oid]
    if oid not in names and ("exact-match" in given or given.get("candidates") == "0"):
        raise Fatal(f"no tag exactly matches '{oid}'")
    if found := _nearest(git, given, oid, names) if names else None:
        return f"{found[1]}-{found[0]}-g{git.short(oid, length)}" if length else found[1]
    if "always" in given:
        return git.short(oid, length or 40)
    if len(names) < len(known):
        raise Fatal(
            f"No annotated tags can describe '{oid}'.\nHowever, there were "
            "unannotated tags: try --tags."
        )
    raise Fatal(f"No tags can describe '{oid}'.\nTry --always, or create some tags.")


def paths_to(git: Git, given: Arguments, target: str, key: str, only_tags: bool) -> dict[str, str]:
    """Names such as `v1~2^2`. The oldest tag is preferred, and then the way with fewest merges."""
    tips = []
    for ref, oid in git.refs.all("refs/tags/" if only_tags else "refs/").items():
        if _is_wanted(given, key, ref, ref.split("/", 2)[-1]) and (end := peel(git, oid, "commit")):
            tagger = git.objects.tag(oid).tagger if end != oid else None
            when = tagger.time if tagger else git.objects.commit(end).time
            name = ref.removeprefix("refs/").removeprefix("heads/")
            tips.append((not ref.startswith("refs/tags/"), when, name, end, end != oid))
    oldest = git.objects.commit(target).time - 86400
    best: dict[str, tuple[tuple[int, ...], str, int]] = {}
    for is_branch, when, name, tip, is_annotated in sorted(tips):
        pending = [(tip, name + "^0" * is_annotated, 0, 0)]
        while pending:
            git.check()
            oid, base, steps, distance = pending.pop()
            cost = distance + _MERGE_COST * bool(steps)
            commit, rank = (
                git.objects.commit(oid),
                (1, cost, when) if is_branch else (0, when, cost),
            )
            if commit.time < oldest or (oid in best and best[oid][0] <= rank):
                continue
            best[oid] = rank, base, steps
            base = base.removesuffix("^0")
            for number, parent in reversed(list(enumerate(commit.parents, 1))):
                side = f"{base}{f'~{steps}' * bool(steps)}^{number}", 0, distance + _MERGE_COST
                pending.append((parent, *(side if number > 1 else (base, steps + 1, distance + 1))))
    return {oid: base + f"~{steps}" * bool(steps) for oid, (_, base, steps) in best.items()}
