"""notes."""

from __future__ import annotations

from anyshell.gitformat import REGULAR
from anyshell.virtual.lib.streams import encode

from ..core.arguments import Arguments, subcommand
from ..core.errors import Stop, Unsupported
from ..core.messages import tidied
from ..core.revisions import require
from ..core.session import Git
from ..core.staging import ABSENT, edit_tree
from ..history.labels import NOTES, Notes
from .commit import given_message


@subcommand(
    "notes [list | add | append | show | remove] [<object>]", "-m,--message= -F,--file= -f,--force"
)
def notes(git: Git, given: Arguments) -> None:
    action, *names = given.operands or ["list"]
    if action not in ("list", "add", "append", "show", "remove") or names[1:]:
        raise Unsupported(f"'git notes {' '.join(given.operands)}'")
    last = git.the(Notes).commit
    stored = {
        it.replace("/", ""): (it, item[1]) for it, item in git.objects.files(git.tree_of(last))
    }
    if action == "list" and not names:
        git.say("".join(f"{blob} {oid}\n" for oid, (_, blob) in stored.items()), "")
        return
    oid = require(git, names[0] if names else "HEAD", "", "failed to resolve '{}' as a valid ref.")
    if oid not in stored and action not in ("add", "append"):
        raise Stop(f"error: no note found for object {oid}.")
    if action in ("list", "show"):
        git.say(git.the(Notes).of(oid) if action == "show" else stored[oid][1] + "\n", "")
        return
    if action == "add" and oid in stored and "force" not in given:
        raise Stop(
            f"error: Cannot add notes. Found existing notes for object {oid}. Use "
            "'-f' to overwrite existing notes"
        )
    text = git.the(Notes).of(oid) * (action == "append") + "\n" + (given_message(git, given) or "")
    item = (REGULAR, git.objects.write("blob", encode(tidied(text)))) if tidied(text) else ABSENT
    tree = edit_tree(git, git.tree_of(last), {stored.get(oid, (oid,))[0]: item})
    message = f"Notes {'removed' if item == ABSENT else 'added'} by 'git notes {action}'\n"
    git.set_ref(NOTES, git.write_commit(tree, [last] if last else [], message), f"notes: {message}")
