"""The names and addresses that gitmailmap(5) puts right."""

from __future__ import annotations

import re

from anyshell.gitformat import Person
from anyshell.virtual.lib.streams import decode

from ..core.revisions import resolve
from ..core.session import Git
from ..core.settings import expand_home

_LINE = re.compile(r"(?m)^(?!#)([^<\n]*)<([^>\n]*)>(?:([^<\n]*)<([^>\n]*)>)?")


class Mailmap:
    def __init__(self, git: Git) -> None:
        self._proper: dict[tuple[str, str], tuple[str, str]] = {}
        texts = [git.files.read(f"{git.top}/.mailmap") if git.top else None]
        if name := git.config.get("mailmap.blob", "" if git.top else "HEAD:.mailmap"):
            oid = resolve(git, name, "blob")
            texts.append(git.objects.blob(oid) if oid else None)
        if name := git.config.get("mailmap.file"):
            texts.append(git.files.read(git.absolute(expand_home(name, git.env))))
        for text in filter(None, texts):
            for name, email, old_name, old_email in _LINE.findall(decode(text)):
                key = old_name.strip().lower(), (old_email or email).lower()
                before = self._proper.get(key, ("", ""))
                self._proper[key] = name.strip() or before[0], email if old_email else before[1]

    def __call__(self, person: Person) -> Person:
        if not self._proper:
            return person
        email = person.email.lower()
        found = self._proper.get((person.name.lower(), email)) or self._proper.get(("", email))
        if found is None:
            return person
        return person._replace(name=found[0] or person.name, email=found[1] or person.email)
