"""Writes docs/commands.md from the commands' own declarations: `python scripts/reference.py`."""

from importlib import import_module
from pathlib import Path

import anyshell
from anyshell.virtual import image
from anyshell.virtual.kernel import Budget
from anyshell.virtual.kernel.budget import in_mib
from anyshell.virtual.lib.options import Command

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
MARK = "<!-- The rest is written by scripts/reference.py. -->\n"


def _cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;").replace("*", "\\*")


def _spellings(command, supported):
    names = [
        declaration.partition("=")[0].rstrip("[").split()[0]
        for declaration, meaning in command.options.items()
        if (meaning is not None) == supported
    ]
    return f"`{' '.join(names)}`" if names else ""


def _programs():
    """Each program with all of its names, by the package that it is in."""
    groups = {}
    optional = image.programs_of("javascript")
    for name, target in sorted((image.PROGRAMS | optional).items()):
        module, _, function = target.partition(":")
        group = module.removeprefix("anyshell.virtual.").removeprefix("commands.").split(".")[0]
        program = getattr(import_module(module), function)
        groups.setdefault(group, {}).setdefault(program, []).append(name)
    return dict(sorted(groups.items()))


def generated():
    budget = Budget()
    with anyshell.open() as box:
        builtins = box.run("compgen -b").stdout.split()
    lines = [
        "\n## Limits\n",
        "| `Limits(...)` | Default | Past it |",
        "|---|---|---|",
        f"| `memory` | {in_mib(budget.memory)}, and {in_mib(budget.largest_value)} for one value "
        "| the command ends with status 137 and names the limit |",
        f"| `disk` | {in_mib(budget.disk)}, counting 1 KiB more for each file "
        "| `No space left on device` |",
        f"| `processes` | {budget.processes} | the call ends with status 137 and names the limit |",
        f"\nPast {in_mib(budget.files_in_memory)}, a fifth of `memory`, the contents of files move "
        "to private temporary space on the host. A session that keeps over three quarters of "
        "`memory` between calls is restarted, with a notice.",
        "\n## Builtins\n",
        f"`{' '.join(builtins)}`",
    ]
    for group, programs in _programs().items():
        lines += [f"\n## Programs: {group}\n", "| Program | Options | Refused | Differences |"]
        lines.append("|---|---|---|---|")
        for program, names in programs.items():
            cells = ["", "", ""]
            if isinstance(program, Command):
                cells = [_spellings(program, True), _spellings(program, False)]
                cells.append(_cell(program.differences))
            lines.append(f"| {', '.join(f'`{name}`' for name in names)} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def page():
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + generated()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
