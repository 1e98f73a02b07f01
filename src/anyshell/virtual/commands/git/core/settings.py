"""Gathers the settings from every place that git-config(1) lists."""

from __future__ import annotations

from collections.abc import Mapping
from posixpath import dirname, join

from anyshell.gitformat import Config, Files, Repository
from anyshell.gitformat.config import Setting, usual_key
from anyshell.gitignore import path_matcher
from anyshell.virtual.lib.streams import decode

from .errors import Fatal

_MOST_INCLUDES = 100


def expand_home(path: str, env: Mapping[str, str]) -> str:
    return env.get("HOME", "") + path[1:] if path.startswith("~/") else path


def user_folder(env: Mapping[str, str]) -> str:
    return (env.get("XDG_CONFIG_HOME") or env.get("HOME", "") + "/.config") + "/git"


def paths_of(scope: str, env: Mapping[str, str]) -> list[str]:
    """The system's or the user's files. Changes go to the last."""
    if named := env.get(f"GIT_CONFIG_{scope.upper()}"):
        return [named]
    if scope == "system":
        return ["/etc/gitconfig"]
    return [f"{user_folder(env)}/config", env.get("HOME", "") + "/.gitconfig"]


def load_settings(files: Files, env: Mapping[str, str], repo: Repository | None) -> Config:
    config = Config()
    included: list[str] = []

    def read(path: str, scope: str) -> None:
        if text := files.read(path):
            config.read(decode(text), path, scope, lambda setting: follow(setting, path))

    def holds(condition: str) -> bool:
        kind, _, glob = condition.partition(":")
        glob = expand_home(glob + "**" * glob.endswith("/"), env)
        if repo and kind == "onbranch":
            return bool(path_matcher(f"refs/heads/{glob}")(repo.refs.follow("HEAD")[0]))
        matches = path_matcher(glob if glob[:1] == "/" else f"**/{glob}", kind == "gitdir/i")
        return bool(repo and kind.startswith("gitdir") and matches(repo.directory))

    def follow(setting: Setting, source: str) -> None:
        key = setting.key
        if key == "include.path" or (
            key.startswith("includeif.") and key.endswith(".path") and holds(key[10:-5])
        ):
            included.append(join(dirname(source), expand_home(setting.value or "", env)))
            if len(included) > _MOST_INCLUDES:
                raise Fatal(f"exceeded maximum include depth while including {included[-1]}")
            read(included[-1], setting.scope)

    for scope in ("global",) if env.get("GIT_CONFIG_NOSYSTEM") else ("system", "global"):
        for path in paths_of(scope, env):
            read(path, scope)
    if repo:
        for setting in repo.config.settings:
            config.add(setting)
            follow(setting, f"{repo.common}/config")
        if repo.config.flag("extensions.worktreeconfig"):
            read(f"{repo.directory}/config.worktree", "worktree")
    for number in range(given_count(env)):
        if (key := env.get(f"GIT_CONFIG_KEY_{number}")) is None:
            raise Fatal(f"missing config key GIT_CONFIG_KEY_{number}")
        config.add(Setting(usual_key(key), env.get(f"GIT_CONFIG_VALUE_{number}"), "", "command"))
    return config


def given_count(env: Mapping[str, str]) -> int:
    """How many settings the environment holds. Those of `git -c` are put there too."""
    count = env.get("GIT_CONFIG_COUNT", "")
    return int(count) if count.isascii() and count.isdigit() and len(count) < 9 else 0
