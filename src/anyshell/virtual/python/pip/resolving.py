"""Chooses a version of every package, with the resolver that pip itself uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version
from resolvelib import (
    AbstractProvider,
    BaseReporter,
    ResolutionImpossible,
    ResolutionTooDeep,
    Resolver,
)

from .candidates import Candidate, Fetcher
from .index import Index
from .metadata import Installed, canonical
from .requirements import Wish
from .session import PipError, Session

_MOST_ROUNDS = 200_000
Key = tuple[str, frozenset[str]]


class _Choice(NamedTuple):
    """With extras, it depends on the same candidate without them."""

    candidate: Candidate
    extras: frozenset[str]


class Resolution(AbstractProvider[Wish, _Choice, Key]):
    def __init__(
        self,
        session: Session,
        index: Index,
        installed: Mapping[str, Installed],
        constraints: Sequence[Wish] = (),
    ) -> None:
        self._session = session
        self._index = index
        self._fetcher = Fetcher(session, index)
        self._installed = installed
        self._constraints = constraints
        self._direct: dict[str, Candidate] = {}
        self._known: dict[tuple[str, Version | None], Candidate] = {}
        self._hashes: dict[str, tuple[str, ...]] | None = None
        self._order: dict[str, int] = {}
        self.requested: dict[str, None] = {}
        """The names that the user gave."""

    def solve(self, wishes: Sequence[Wish]) -> list[Candidate]:
        """Each package comes after those that it needs."""
        wishes = [self._named(wish) for wish in wishes]
        self.requested = dict.fromkeys(wish.name for wish in wishes)
        everything = [*self._constraints, *wishes]
        if "require-hashes" in self._session.options or any(it.hashes for it in everything):
            self._hashes = {it.name: it.hashes for it in everything if it.hashes}
        try:
            result = Resolver(self, BaseReporter()).resolve(wishes, _MOST_ROUNDS)
        except ResolutionImpossible as failure:
            raise self._explain([*failure.causes]) from None
        except ResolutionTooDeep:
            raise PipError("resolution-too-deep: give narrower versions") from None
        ordered: dict[Candidate, None] = {}
        seen: set[Key] = set()

        def visit(key: Key | None) -> None:
            for child in sorted(
                result.graph.iter_children(key), key=lambda it: (it and it[0]) or ""
            ):
                if child is not None and child not in seen:
                    seen.add(child)
                    visit(child)
                    ordered[result.mapping[child].candidate] = None

        visit(None)
        return [*ordered]

    def _named(self, wish: Wish) -> Wish:
        """A path or URL is fetched at once, and is then the only candidate of its name."""
        if wish.url:
            known = self._direct.get(wish.name)
            if known is None or known.origin["url"] != wish.url.partition("#")[0]:
                known = self._fetcher.direct(wish)
            first = self._direct.setdefault(known.name, known)
            if first.origin["url"] != known.origin["url"]:
                places = f"{first.origin['url']} and {known.origin['url']}"
                raise PipError(f"Cannot install {known.name} from both {places}")
            wish = replace(wish, name=known.name)
        self._order.setdefault(wish.name, len(self._order))
        return wish

    def identify(self, requirement_or_candidate: Wish | _Choice) -> Key:
        it = requirement_or_candidate
        return it.name if isinstance(it, Wish) else it.candidate.name, it.extras

    def get_preference(self, identifier: Key, *_: Any, **known: Any) -> tuple[bool, bool, int]:
        name = identifier[0]
        is_in_conflict = any(cause.requirement.name == name for cause in known["backtrack_causes"])
        specifiers = (it for each in known["information"][identifier] for it in each[0].specifier)
        is_pinned = name in self._direct or any(it.operator.startswith("==") for it in specifiers)
        return not is_pinned, not is_in_conflict, self._order[name]

    def is_satisfied_by(self, requirement: Wish, candidate: _Choice) -> bool:
        if requirement.url:
            return candidate.candidate is self._direct[requirement.name]
        return requirement.specifier.contains(candidate.candidate.version, prereleases=True)

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Wish]],
        incompatibilities: Mapping[Key, Iterator[_Choice]],
    ) -> Callable[[], Iterator[_Choice]]:
        name, extras = identifier
        wishes = [*requirements[identifier]]
        if extras and (name, frozenset()) in requirements:
            wishes += requirements[name, frozenset()]
        limits = [self._named(it) for it in self._constraints if it.name == name]
        specifier = SpecifierSet(",".join(str(it.specifier) for it in (*wishes, *limits)))
        rejected = {choice.candidate for choice in incompatibilities[identifier]}
        return lambda: (
            _Choice(candidate, extras)
            for candidate in self._candidates(wishes[0], specifier)
            if candidate not in rejected
        )

    def _candidates(self, wish: Wish, specifier: SpecifierSet) -> Iterator[Candidate]:
        """The best first. Each is fetched only once the resolver has passed over those before."""
        name, options = wish.name, self._session.options
        if name in self._direct:
            yield from [self._direct[name]] * specifier.contains(self._direct[name].version, True)
            return
        present = None
        if name in self._installed:
            present = self._known.setdefault((name, None), Candidate.present(self._installed[name]))
            if name == "pip":  # there is no other that could run here
                yield present
                return
            if "force-reinstall" in options or not specifier.contains(present.version, True):
                present = None
        is_eager = options.get("upgrade-strategy") == "eager"
        upgrades = "upgrade" in options and (is_eager or name in self.requested)
        skipped = present and present.version
        if present is not None and not upgrades:
            yield present
            present = None
        versions = self._index.versions(name)
        for version in specifier.filter(versions, True if "pre" in options else None):
            if present is not None and present.version >= version:
                yield present
                present = None
            if version != skipped and (found := self._fetched(wish, version, specifier)):
                yield found
        if present is not None:
            yield present

    def _fetched(self, wish: Wish, version: Version, specifier: SpecifierSet) -> Candidate | None:
        is_pinned = any(it.operator.startswith("==") and "*" not in it.version for it in specifier)
        links = [
            it for it in self._index.versions(wish.name)[version] if is_pinned or not it.is_yanked
        ]
        if not links:
            return None
        if (wish.name, version) not in self._known:
            hashes = () if self._hashes is None else self._hashes.get(wish.name, ())
            if self._hashes is not None and not hashes:
                raise PipError(f"Hashes are required in --require-hashes mode, but {wish} has none")
            link = next((it for it in links if it.hash in hashes), links[0])
            self._known[wish.name, version] = self._fetcher.linked(link, wish, hashes)
        candidate = self._known[wish.name, version]
        return (
            candidate if candidate.version == version and self._fetcher.suits(candidate) else None
        )

    def get_dependencies(self, candidate: _Choice) -> Iterable[Wish]:
        self._session.process.check()
        package, extras = candidate
        wishes = []
        if extras:
            exact = SpecifierSet(f"=={package.version}")
            wishes.append(Wish(package.name, specifier=exact, text=f"{package.name}{exact}"))
            for extra in sorted(extras - {*map(canonical, package.metadata.all("provides-extra"))}):
                known = f"{package.name} {package.version}"
                self._session.warn(f"{known} does not provide the extra '{extra}'")
        if "no-deps" not in self._session.options:
            needed = package.metadata.requirements(extras)
            wishes += (self._named(Wish.of(it, package.name)) for it in needed)
        return wishes

    def _explain(self, causes: list[Any]) -> PipError:
        wishes: list[Wish] = [cause.requirement for cause in causes]
        limits = [it for it in self._constraints if it.name == wishes[0].name]
        if len({wish.text for wish in wishes}) == 1 and not limits:
            versions = ", ".join(map(str, sorted(self._index.versions(wishes[0].name)))) or "none"
            advice = self._index.trouble and (
                f"no index can be asked: {self._index.trouble}. Install from local files, or have "
                "the caller allow an index or give python_packages=[...]"
            )
            return PipError(
                f"Could not find a version that satisfies the requirement {wishes[0]} "
                f"(from versions: {versions})\n"
                f"ERROR: No matching distribution found for {wishes[0].text}",
                advice,
            )
        lines = [
            f"{parent.candidate.name} {parent.candidate.version} depends on {wish.text}"
            if parent
            else f"The user requested {wish.text}"
            for wish, parent in causes
        ]
        lines += (f"The user requested (constraint) {it.text}" for it in limits)
        return PipError(
            f"Cannot install {' and '.join(self.requested)} because these package versions have "
            "conflicting dependencies.\n\nThe conflict is caused by:\n"
            + "".join(f"    {line}\n" for line in dict.fromkeys(lines))
            + "\nERROR: ResolutionImpossible"
        )
