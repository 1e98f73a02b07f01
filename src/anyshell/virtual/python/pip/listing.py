"""pip list, freeze, show, check and index."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from ..sites import scheme_below, user_base
from .metadata import Installed, canonical, installed_in
from .session import PipError, Session

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_RIGHT_AFTER_NAME = ("Version", "Summary", "Home-page", "Author", "Author-email")


def _installed(session: Session) -> dict[str, Installed]:
    """Those that the options choose, in the order of their names."""
    process, options, scheme = session.process, session.options, session.scheme
    folders = [*map(session.absolute, options.all("path"))]
    if "user" in options:
        folders = [scheme_below(user_base(process), scheme).own]
    usual = [scheme.own] if "local" in options and scheme.venv else scheme.folders(process)
    found = installed_in(process, folders or usual, with_pip=not folders)
    excluded = {*map(canonical, options.all("exclude"))}
    return {
        name: found[name]
        for name in sorted(found.keys() - excluded)
        if ("exclude-editable" if found[name].project else "editable") not in options
    }


def _needs(package: Installed) -> dict[str, str]:
    return {canonical(it.name): it.name for it in package.metadata.requirements()}


def problems(
    installed: dict[str, Installed], about: Collection[str] | None = None
) -> Iterator[tuple[Installed, Requirement, Installed | None]]:
    """Each unmet requirement, with the version that is there instead."""
    for package in installed.values():
        lines = package.metadata.all("requires-dist")
        if about is None or any(canonical(re.split(r"[^\w.-]", it)[0]) in about for it in lines):
            for needed in package.metadata.requirements():
                found = installed.get(canonical(needed.name))
                if found is None or not needed.specifier.contains(found.metadata.version, True):
                    yield package, needed, found


def _latest(session: Session, packages: dict[str, Installed]) -> dict[str, tuple[str, str]]:
    """The newest version and its kind, for those that are outdated, or else for the others."""
    from packaging.version import Version

    from .index import Index

    index, found = Index(session), {}
    for name in (name for name in packages if name != "pip"):
        for version, links in index.versions(name).items():
            if ("pre" in session.options or not version.is_prerelease) and not links[0].is_yanked:
                is_newer = version > Version(packages[name].metadata.version)
                if is_newer == ("outdated" in session.options):
                    found[name] = str(version), "wheel" if ".whl" in links[0].url else "sdist"
                break
        if index.trouble:
            raise PipError("Cannot tell which packages are outdated", index.trouble)
    return found


def list_(session: Session) -> int:
    options, packages = session.options, _installed(session)
    if "not-required" in options:
        needed = {name for package in packages.values() for name in _needs(package)}
        packages = {name: it for name, it in packages.items() if name not in needed}
    compares = "outdated" in options or "uptodate" in options
    latest = _latest(session, packages) if compares else {}
    rows = []
    for name, package in packages.items():
        row = {"name": package.metadata.name, "version": package.metadata.version}
        if "outdated" in options and name in latest:
            row["latest_version"], row["latest_filetype"] = latest[name]
        if package.project:
            row["editable_project_location"] = package.project
        if session.quietness < 0:
            row |= {"location": package.location, "installer": package.read("INSTALLER").strip()}
        rows += [row] * (name in latest or not compares)
    form = options.choice("format", {it: it for it in ("columns", "freeze", "json")}, "columns")
    if form == "json":
        session.process.print(json.dumps(rows))
    elif rows:
        lines = (
            _table(rows) if form == "columns" else ["{name}=={version}".format(**it) for it in rows]
        )
        session.process.print("\n".join(lines))
    return 0


def _table(rows: list[dict[str, str]]) -> list[str]:
    titles = {
        "name": "Package",
        "version": "Version",
        "latest_version": "Latest",
        "latest_filetype": "Type",
        "editable_project_location": "Editable project location",
        "location": "Location",
        "installer": "Installer",
    }
    keys = [key for key in titles if any(key in row for row in rows)]
    cells = [[row.get(key, "") for key in keys] for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return [" ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def _frozen(package: Installed) -> str:
    pinned = f"{package.metadata.name}=={package.metadata.version}"
    if package.project:
        return f"# Editable install with no version control ({pinned})\n-e {package.project}"
    if not package.origin:
        return pinned
    digest = package.origin.get("archive_info", {}).get("hash")
    return f"{package.metadata.name} @ {package.origin['url']}" + f"#{digest}" * bool(digest)


def freeze(session: Session) -> int:
    packages = _installed(session)
    if "all" not in session.options:
        packages.pop("pip", None)
    for package in sorted(packages.values(), key=lambda it: it.metadata.name.lower()):
        session.process.print(_frozen(package))
    return 0


def show(session: Session) -> int:
    installed, names = _installed(session), session.options.operands
    if not names:
        raise PipError("Please provide a package name or names.")
    if missing := sorted(name for name in names if canonical(name) not in installed):
        session.warn(f"Package(s) not found: {', '.join(missing)}")
    found = [canonical(name) for name in names if name not in missing]
    if found:
        session.say("\n---\n".join(_shown(session, name, installed) for name in found))
    return 0 if found else 1


def _shown(session: Session, name: str, installed: dict[str, Installed]) -> str:
    package = installed[name]
    metadata = package.metadata
    fields = {key: metadata.get(key.lower()) for key in ("Name", *_RIGHT_AFTER_NAME)}
    for label, _, url in (it.partition(",") for it in metadata.all("project-url")):
        if re.sub(r"[\W_]", "", label).lower() == "homepage":
            fields["Home-page"] = fields["Home-page"] or url.strip()
    key = "License-Expression" if metadata.get("license-expression") else "License"
    fields |= {key: metadata.get(key.lower()), "Location": package.location}
    if package.project:
        fields["Editable project location"] = package.project
    users = (it.metadata.name for it in installed.values() if name in _needs(it))
    fields["Requires"] = ", ".join(sorted(_needs(package).values(), key=str.lower))
    fields["Required-by"] = ", ".join(sorted(users, key=str.lower))
    lists = {}
    if session.quietness < 0:
        fields["Metadata-Version"] = metadata.get("metadata-version")
        fields["Installer"] = package.read("INSTALLER").strip()
        lists["Classifiers"] = metadata.all("classifier")
        lists["Entry-points"] = package.read("entry_points.txt").splitlines()
        lists["Project-URLs"] = metadata.all("project-url")
    if "files" in session.options:
        lists["Files"] = sorted(package.recorded())
    lines = [f"{key}: {value}" for key, value in fields.items()]
    for title, items in lists.items():
        lines += [f"{title}:", *(f"  {item}" for item in items)]
    return "\n".join(lines)


def check(session: Session) -> int:
    status = 0
    for package, needed, found in problems(_installed(session)):
        status, start = 1, f"{canonical(package.metadata.name)} {package.metadata.version}"
        if found is None:
            session.say(f"{start} requires {canonical(needed.name)}, which is not installed.")
        else:
            have = f"{canonical(needed.name)} {found.metadata.version}"
            session.say(f"{start} has requirement {needed}, but you have {have}.")
    if not status:
        session.say("No broken requirements found.")
    return status


def index_versions(session: Session) -> int:
    from .index import Index

    if len(session.options.operands) != 2 or session.options.operands[0] != "versions":
        raise PipError("Need an action (versions) and a package.")
    index, name = Index(session), session.options.operands[1]
    shows_all = "pre" in session.options
    versions = [it for it in index.versions(canonical(name)) if shows_all or not it.is_prerelease]
    if not versions:
        raise PipError(f"No matching distribution found for {name}", index.trouble)
    session.say(f"{name} ({versions[0]})\nAvailable versions: {', '.join(map(str, versions))}")
    if package := _installed(session).get(canonical(name)):
        session.say(f"  INSTALLED: {package.metadata.version}\n  LATEST:    {versions[0]}")
    return 0
