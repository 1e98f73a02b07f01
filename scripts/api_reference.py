"""Writes docs/api.md from the docstrings of the public names: `python scripts/api_reference.py`."""

import re
from pathlib import Path

import griffe
from griffe2md import render_object_docs

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "api.md"
MODULES = [
    "anyshell",
    "anyshell.tools",
    *(f"anyshell.integrations.{name}" for name in ("plain", "anthropic", "pydantic_ai", "strands")),
    *(f"anyshell.integrations.{name}" for name in ("langchain", "deepagents", "openai_agents")),
    "anyshell.integrations.mcp",
    "anyshell.syntax",
    "anyshell.testing",
]
_INTRODUCTION = """\
# API reference

Every public name, with its signature and docstring. The guides show how they fit together.
`scripts/api_reference.py` writes this page.
"""
_CONFIG = {
    "heading_level": 3,
    "inherited_members": False,
    "line_length": 100,
    "members_order": "source",
    "filters": ["!^_", "!^test_"],
    "show_bases": True,
    "show_object_full_path": False,
    "show_root_full_path": False,
    "show_root_members_full_path": False,
    "show_signature_annotations": True,
    "summary": False,
}


def public_objects(module: griffe.Module) -> dict[str, griffe.Object]:
    """By name, with aliases such as `bash = Bash` followed to their definitions."""
    found = {}
    for name in sorted(map(str, module.exports or ()), key=str.lower):
        member = module[name]
        if member.is_attribute and isinstance(member.value, griffe.ExprName | griffe.ExprAttribute):
            member = module.modules_collection[member.value.canonical_path]
        found[name] = member.final_target if member.is_alias else member
    return found


def _entry(name: str, target: griffe.Object) -> str:
    # Attributes are listed where they say something: the fields of a record, or with a docstring.
    is_record = target.is_class and (
        "dataclass" in target.labels or "NamedTuple" in map(str, target.bases)
    )
    members = [
        key
        for key, member in target.members.items()
        if target.is_class and not key.startswith(("_", "test_"))
        if member.docstring or (is_record and member.is_attribute)
    ]
    for member in target.members.values() if not is_record else ():
        if member.is_attribute and not member.is_alias:
            member.value = None  # how `__init__` works it out is not the reader's concern
    text = render_object_docs(target, _CONFIG | {"members": members or False})
    text = re.sub(r"\[(?:<code>)?([^\]]*?)(?:</code>)?\]\(#[^)]*\)", r"\1", text)
    text = re.sub(rf"\b{target.name}\b", name, text, count=2)
    return re.sub(r"\n{3,}", "\n\n", text.replace("```python", "```py")).strip()


def modules() -> dict[str, dict[str, griffe.Object]]:
    package = griffe.load("anyshell", search_paths=[ROOT / "src"])
    return {path: public_objects(package.modules_collection[path]) for path in MODULES}


def page(modules: dict[str, dict[str, griffe.Object]]) -> str:
    parts = [_INTRODUCTION]
    for path, objects in modules.items():
        parts.append(f"## `{path}`\n")
        parts += [f"{_entry(name, target)}\n" for name, target in objects.items()]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(modules()), encoding="utf-8")
