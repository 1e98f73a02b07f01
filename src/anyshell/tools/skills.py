"""The `skill` tool: folders of instructions and scripts that the model loads when it needs one."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple, Unpack

from anyshell.sandbox import host_tree
from anyshell.sandbox.session import quote
from anyshell.sandbox.settings import HostPath

from .base import Settings, Target, TextTool
from .hooks import ToolCall
from .schema import Schema, field, record

_FILES_NAMED = 100


class _Skill(NamedTuple):
    folder: Path
    description: str
    instructions: str


def _load(path: Path) -> tuple[str, _Skill]:
    from yaml import YAMLError, safe_load

    text = path.read_text(encoding="utf-8-sig", errors="replace")
    parts = re.match(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)", text, re.DOTALL)
    try:
        header = parts and safe_load(parts[1])
    except YAMLError as error:
        raise ValueError(f"the front matter of {path} is not YAML: {error}") from error
    if not parts or not isinstance(header, dict) or not header.get("description"):
        raise ValueError(f"{path} must start with front matter that has a description")
    description = " ".join(str(header["description"]).split())
    name = str(header.get("name") or path.parent.name)
    return name, _Skill(path.parent, description, parts[2].strip())


class Skills(TextTool):
    """Offers each `FOLDER/*/SKILL.md`, and copies the skills' files into the sandbox."""

    default_name = "skill"
    read_only = True

    def __init__(
        self,
        sandbox: Target,
        folder: HostPath,
        *,
        destination: str | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(sandbox, **settings)
        self._settings.update(folder=folder, destination=destination)
        self._skills: dict[str, _Skill] = {}
        for name, skill in map(_load, sorted(Path(folder).glob("*/SKILL.md"))):
            if self._skills.setdefault(name, skill) is not skill:
                raise ValueError(f"two skills in {os.fspath(folder)} are named {name!r}")
        if not self._skills:
            raise ValueError(f"no folder in {os.fspath(folder)} holds a SKILL.md")
        self._files: dict[str, list[str]] = {}
        if self.has_sandbox:
            for name in self._skills:
                self._place(name)

    @property
    def destination(self) -> str:
        """Outside the working directory by default, so that skills are not among its changes."""
        default = f"{self.sandbox.scratch_dir}/skills"
        return self.sandbox.absolute(self._settings["destination"] or default)

    def _place(self, name: str) -> list[str]:
        if name not in self._files:
            folder = self._skills[name].folder
            files, programs = [], []
            for entry in host_tree.read_tree(str(folder)):
                if entry.kind in ("file", "hardlink"):
                    path = f"{self.destination}/{folder.name}/{entry.path}"
                    self.sandbox.write_bytes(path, (folder / entry.path).read_bytes())
                    files.append(entry.path)
                    programs += [quote(path)] if entry.mode & 0o100 else []
            if programs:
                self.sandbox.run(f"chmod +x {' '.join(programs)}")
            self._files[name] = files
        return self._files[name]

    def _describe(self) -> str:
        listed = "".join(f"\n- {name}: {it.description}" for name, it in self._skills.items())
        return f"Load a skill's instructions before doing the kind of task that it is for.{listed}"

    def _input_schema(self) -> Schema:
        return record({"skillName": field("string", "The skill to load.", enum=list(self._skills))})

    def _run(self, call: ToolCall, skillName: str) -> str:
        skill = self._skills[skillName]
        files = ", ".join(self._place(skillName)[:_FILES_NAMED])
        folder = f"{self.destination}/{skill.folder.name}"
        return f"{skill.instructions}\n\nThis skill's files are in {folder}: {files}"
