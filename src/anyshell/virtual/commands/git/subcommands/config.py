"""config."""

from __future__ import annotations

import re
from collections.abc import Callable

from anyshell.gitformat import Config
from anyshell.gitformat.config import (
    Setting,
    as_number,
    as_truth,
    edited,
    usual_key,
    with_section_renamed,
)
from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.patterns import ERE, compile_regex

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported
from ..core.revisions import require
from ..core.session import Git
from ..core.settings import expand_home, paths_of

_ACTIONS = {
    "list": (0, 0),
    "get": (1, 2),
    "get-all": (1, 2),
    "get-regexp": (1, 2),
    "set": (2, 3),
    "add": (2, 2),
    "replace-all": (2, 3),
    "unset": (1, 2),
    "unset-all": (1, 2),
    "rename-section": (2, 2),
    "remove-section": (1, 1),
}
"""The least and the most operands of each."""


def _paths(git: Git, given: Arguments) -> list[str]:
    if "file" in given:
        return [git.absolute(given["file"])]
    scope = given.last("global", "system")
    if not (scope or git.found):
        raise Fatal(
            "--local can only be used inside a git repository"
            if "local" in given
            else "not in a git directory"
        )
    return paths_of(scope, git.env) if scope else [f"{git.repo.common}/config"]


def _settings(git: Git, given: Arguments) -> list[Setting]:
    config, scope = Config(), given.last("global", "system", "local", "file", "blob")
    if scope == "blob":
        config.read(
            decode(git.objects.blob(require(git, given["blob"], "blob"))), given["blob"], "command"
        )
    for path in _paths(git, given) if scope and scope != "blob" else ():
        origin = {"local": ".git/config", "file": given.get("file")}.get(str(scope)) or path
        data = git.files.read(path)
        if data is None and "list" in given and not path.endswith("/git/config"):
            raise Fatal(f"unable to read config file '{origin}': No such file or directory")
        config.read(decode(data or b""), origin, "command" if scope == "file" else str(scope))
    return (config if scope else git.config).settings


def _typed(git: Git, given: Arguments, key: str, value: str | None) -> str | None:
    kind = given.get("type") or given.last("bool", "int", "path")
    if kind == "bool":
        if (truth := as_truth(value)) is None:
            raise Fatal(f"bad boolean config value '{value}' for '{key}'")
        return str(truth).lower()
    if kind == "int":
        if (number := as_number(value or "")) is None:
            raise Fatal(f"bad numeric config value '{value}' for '{key}': invalid unit")
        return str(number)
    if kind not in (None, "path"):
        raise Unsupported(f"config --type={kind}")
    return expand_home(value or "", git.env) if kind else value


def _picker(given: Arguments, pattern: str | None) -> Callable[[str], bool]:
    if pattern is None or "fixed-value" in given:
        return lambda value: pattern in (None, value)
    regex = compile_regex(pattern.removeprefix("!"), ERE)
    return lambda value: bool(regex.search(value)) != pattern.startswith("!")


def _read(git: Git, given: Arguments, action: str, key: str, pattern: str | None) -> int:
    found, zero, picks = _settings(git, given), "null" in given, _picker(given, pattern)
    if action == "get-regexp":
        regex = compile_regex(usual_key(key), ERE)
        found = [setting for setting in found if regex.search(setting.key)]
    elif action != "list":
        found = [setting for setting in found if setting.key == usual_key(key)]
    found = [setting for setting in found if picks(setting.value or "")]
    if not found and "default" in given:
        found = [Setting(key, given["default"], "", "command")]
    for name, value, origin, scope in found[-1:] if action == "get" else found:
        value = _typed(git, given, name, value)
        fields = [scope] * ("show-scope" in given)
        fields += [f"file:{origin}" if origin else "command line:"] * ("show-origin" in given)
        if action in ("get", "get-all"):
            fields.append(value or "")
        elif value is None or "name-only" in given:
            fields.append(name)
        else:
            fields.append(name + ("\n" if zero else "=" if action == "list" else " ") + value)
        git.say(("\0" if zero else "\t").join(fields), "\0" if zero else "\n")
    return int(not found and action != "list")


def _changed(git: Git, given: Arguments, action: str, text: str) -> str:
    key, *rest = given.operands
    if action.endswith("-section"):
        if (changed := with_section_renamed(text, key, next(iter(rest), None))) is None:
            raise Fatal(f"no such section: {key}")
        return changed
    value = None if action.startswith("unset") else rest.pop(0)
    if value is not None and "path" not in (given.get("type"), given.last("path")):
        value = _typed(git, given, key, value)
    picks = (lambda _: False) if action == "add" else _picker(given, next(iter(rest), None))
    present = Config()
    present.read(text, "config", "")
    count = sum(map(picks, present.all(key)))
    if count > 1 and not action.endswith("-all"):
        advice = "\nerror: cannot overwrite multiple values with a single value" * bool(value)
        raise Stop(f"warning: {key} has multiple values{advice}", 5)
    if value is None and not count:
        raise Stop("", 5)
    return edited(text, key, value, picks)


@subcommand(
    "config [<file-option>] [<action>] [<name> [<value> [<value-pattern>]]]",
    """--global --system --local -f,--file= --blob= -l,--list --get --get-all --get-regexp --add
    --replace-all --unset --unset-all --rename-section --remove-section -t,--type= --bool --int
    --path -z,--null --name-only --show-origin --show-scope --default= --fixed-value""",
)
def config(git: Git, given: Arguments) -> int:
    words = given.operands
    action = given.last(*_ACTIONS) or ("set" if words[1:] else "get")
    least, most = _ACTIONS[action]
    if not least <= len(words) <= most:
        raise Stop(f"error: wrong number of arguments\nusage: git {config.usage}", 129)
    key, reads = "".join(words[:1]), action == "list" or action.startswith("get")
    if action not in ("list", "get-regexp") and not action.endswith("-section"):
        if "." not in key[1:]:
            raise Stop(f"error: key does not contain a section: {key}", 1 if reads else 2)
        if not re.fullmatch(r"[-A-Za-z0-9]+(\.[^\n]*)?\.[A-Za-z][-A-Za-z0-9]*", key):
            raise Stop(f"error: invalid key: {key}")
    if reads:
        return _read(git, given, action, key, words[1] if words[1:] else None)
    paths = _paths(git, given)
    path = git.process.realpath(next(filter(git.files.exists, reversed(paths)), paths[-1]))
    git.files.write(path, encode(_changed(git, given, action, decode(git.files.read(path) or b""))))
    return 0
