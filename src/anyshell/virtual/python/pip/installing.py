"""pip install, uninstall, download and wheel."""

from __future__ import annotations

import posixpath

from ..layout import COMMANDS, STANDARD_LIBRARY
from ..sites import Scheme, scheme_below, user_base
from .candidates import Candidate
from .changes import Changes
from .files import put
from .index import Index
from .listing import problems
from .metadata import Installed, installed_in
from .requirements import Wishes
from .resolving import Resolution
from .session import PipError, Session


def _wishes(session: Session, index: Index, verb: str) -> Wishes:
    wishes = Wishes(session, index)
    wishes.take_options()
    options = session.options
    if not (options.operands or {"requirement", "editable", "group"} & options.keys()):
        raise PipError(f'You must give at least one requirement to {verb} (see "pip help {verb}")')
    return wishes


def _resolve(
    session: Session, verb: str, installed: dict[str, Installed]
) -> tuple[list[Candidate], Resolution, Wishes]:
    index = Index(session)
    wishes = _wishes(session, index, verb)
    index.announce()
    resolution = Resolution(session, index, installed, wishes.constraints)
    return resolution.solve(wishes.wanted), resolution, wishes


def _destination(session: Session) -> Scheme:
    options, scheme = session.options, session.scheme
    if "target" in options:
        folder = session.absolute(options["target"])
        return scheme._replace(own=folder, commands=f"{folder}/bin")
    if "prefix" in options:
        return scheme_below(session.absolute(options["prefix"]), scheme)
    if "user" in options and not scheme.has_system:
        raise PipError(
            "Can not perform a '--user' install. "
            "User site-packages are not visible in this virtualenv."
        )
    return scheme_below(user_base(session.process), scheme) if "user" in options else scheme


def _remove(session: Session, changes: Changes, package: Installed, indent: str) -> None:
    changes.remove(package.files())
    label = f"{package.metadata.name}-{package.metadata.version}"
    session.say(f"{indent}Uninstalling {label}:\n{indent}  Successfully uninstalled {label}")


def install(session: Session) -> int:
    process, options, scheme = session.process, session.options, _destination(session)
    visible = session.scheme.folders(process)
    is_afresh = "ignore-installed" in options or "target" in options
    installed = installed_in(process, [] if is_afresh else visible)
    chosen, resolution, wishes = _resolve(session, "install", installed)
    texts = {wish.name: wish.text for wish in wishes.wanted}
    for candidate in reversed(chosen):
        if (present := candidate.installed) is not None:
            text = texts.get(candidate.name, present.metadata.name)
            session.say(
                f"Requirement already satisfied: {text} in {present.location} ({candidate.version})"
            )
    new = [candidate for candidate in chosen if candidate.wheel is not None]
    labels = " ".join(sorted(f"{it.metadata.name}-{it.metadata.version}" for it in new))
    if not new or "dry-run" in options:
        if new:
            session.say(f"Would install {labels}")
        return 0
    session.say(f"Installing collected packages: {', '.join(it.metadata.name for it in new)}")
    # What the user's folder has would hide a new version, but a venv leaves the system's alone.
    replaceable = [scheme.own] if scheme.venv or scheme != session.scheme else visible
    with Changes(process, [scheme.own, scheme.commands, COMMANDS, *replaceable]) as changes:
        old = [installed_in(process, [folder], with_pip=False) for folder in replaceable]
        for candidate in new:
            for present in filter(None, (each.get(candidate.name) for each in old)):
                session.say(f"  Attempting uninstall: {present.metadata.name}")
                session.say(f"    Found existing installation: {_title(present)}")
                _remove(session, changes, present, "    ")
        for candidate in new:
            assert candidate.wheel is not None
            is_requested = candidate.name in resolution.requested
            changes.add(
                candidate.wheel.laid_out(scheme, candidate.origin, is_requested=is_requested)
            )
    if not {"no-deps", "no-warn-conflicts", "target", "prefix"} & options.keys():
        _warn_of_conflicts(session, {candidate.name for candidate in new})
    session.say(f"Successfully installed {labels}")
    return 0


def _title(package: Installed) -> str:
    return f"{package.metadata.name} {package.metadata.version}"


def _warn_of_conflicts(session: Session, changed: set[str]) -> None:
    installed = installed_in(session.process, session.scheme.folders(session.process))
    lines = [
        f"{_title(package)} requires {needed}, but you have {_title(found)} which is incompatible."
        for package, needed, found in problems(installed, changed)
        if found is not None
    ]
    if lines and session.quietness < 3:
        start = "ERROR: pip's dependency resolver leaves these installed packages in conflict:"
        session.process.write_error("\n".join([start, *lines, ""]))


def uninstall(session: Session) -> int:
    process, scheme = session.process, session.scheme
    for wish in _wishes(session, Index(session), "uninstall").wanted:
        folders = scheme.folders(process)
        package = installed_in(process, folders).get(wish.name)
        if package is None:
            session.warn(f"Skipping {wish.name or wish.text} as it is not installed.")
            continue
        session.say(f"Found existing installation: {_title(package)}")
        if package.location == STANDARD_LIBRARY:
            raise PipError("Cannot uninstall pip, which is part of this sandbox.")
        if scheme.venv and package.location != scheme.own:
            where = f"{package.location}, outside environment {scheme.venv}"
            session.say(f"Not uninstalling {wish.name} at {where}")
        elif "yes" in session.options or _is_confirmed(session, package):
            with Changes(process, [*folders, scheme.commands, COMMANDS]) as changes:
                _remove(session, changes, package, "")
    return 0


def _is_confirmed(session: Session, package: Installed) -> bool:
    process = session.process
    process.print(f"Would remove {len(package.files())} files in {package.location}")
    process.print("Proceed (Y/n)? ", end="")
    answer = b"" if "no-input" in session.options else process.stdin.read_until()
    if not answer:
        raise PipError("No answer came on standard input: pass -y to uninstall without asking.")
    return answer.strip().lower() in (b"y", b"")


def _save(session: Session, folder: str, files: list[tuple[str, bytes]]) -> None:
    for name, content in files:
        path = posixpath.join(folder, posixpath.basename(name))
        put(session.process, session.absolute(path), content)
        session.say(f"Saved {path}")


def download(session: Session) -> int:
    chosen = _resolve(session, "download", installed_in(session.process, []))[0]
    _save(session, session.options.get("dest", "."), [it.file for it in chosen if it.file])
    session.say(f"Successfully downloaded {' '.join(it.metadata.name for it in reversed(chosen))}")
    return 0


def wheel(session: Session) -> int:
    chosen = _resolve(session, "wheel", installed_in(session.process, []))[0]
    files = [(it.wheel.filename, it.wheel.content) for it in chosen if it.wheel]
    _save(session, session.options.get("wheel-dir", "."), files)
    if built := [it for it in chosen if it.wheel and (it.file or [""])[0] != it.wheel.filename]:
        session.say(f"Successfully built {' '.join(it.metadata.name for it in built)}")
    return 0
