"""Running hooks, editors and aliases, all inside the sandbox."""

from __future__ import annotations

from os import X_OK
from posixpath import join

from anyshell.virtual.kernel import OpenFile

from .errors import Stop
from .session import Git
from .settings import expand_home


def shell_quoted(word: str) -> str:
    """Always in quotes, as Git writes them."""
    return "'" + word.replace("'", "'\\''").replace("!", "'\\!'") + "'"


def run(
    git: Git,
    argv: list[str],
    env: dict[str, str] | None = None,
    fds: dict[int, OpenFile] | None = None,
) -> int:
    """From the top of the working tree. Whatever the run knew of the repository is forgotten."""
    git.flush()
    cwd = (git.top or git.repo.directory) if git.found else git.cwd
    try:
        return git.process.execute(argv, env={**git.env, **(env or {})}, cwd=cwd, fds=fds)
    except OSError as error:
        git.warn(f"error: cannot run {argv[0]}: {error.strerror}")
        return 127
    finally:
        git.forget()


def run_line(git: Git, line: str, *words: str) -> int:
    script = f'{line} "$@"' if words else line
    return run(git, ["/bin/sh", "-c", script, line, *words], {"GIT_PREFIX": git.prefix})


def hook_path(git: Git, name: str) -> str | None:
    folder = expand_home(git.config.get("core.hookspath", f"{git.repo.common}/hooks"), git.env)
    path = join(git.top or git.repo.directory, folder, name)
    return path if git.process.access(path, X_OK) else None


def run_hook(git: Git, name: str, *words: str, env: dict[str, str] | None = None) -> int:
    """Zero if there is no such hook. What it prints goes to standard error."""
    path, errors = hook_path(git, name), git.process.fds.get(2)
    return run(git, [path, *words], env, {1: errors} if errors else None) if path else 0


def edited_by_user(git: Git, name: str, text: str, *, sequence: bool = False) -> str:
    """Text after the user's editor has had it in a file. With no editor set, it is unchanged."""
    env, config = git.env, git.config
    editor = (env.get("GIT_SEQUENCE_EDITOR") or config.get("sequence.editor")) if sequence else ""
    editor = editor or env.get("GIT_EDITOR") or config.get("core.editor") or env.get("EDITOR", ":")
    git.set_state(name, text)
    if editor in (":", "true"):
        return text
    if run_line(git, editor, f"{git.repo.directory}/{name}"):
        raise Stop(f"error: There was a problem with the editor '{editor}'.")
    return git.state(name) or ""
