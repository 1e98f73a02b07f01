"""Compiles `while`, `until`, `for` and `select`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from time import monotonic

from anyshell.syntax import tree
from anyshell.virtual.kernel import Exit

from .arguments import arguments_of
from .arithmetic import Number, evaluate
from .calls import invoke
from .faults import ArithmeticFault, Break, Continue, Refused
from .shell import Code, Shell
from .variables import NAMEREF, is_name
from .words import arithmetic_text, number_of


def _stops(jump: Break) -> bool:
    """Whether this loop ends. Raises the jump again if it is meant for an outer one."""
    if jump.levels > 1:
        jump.levels -= 1
        raise jump
    return type(jump) is not Continue


def compile_while(node: tree.While, condition: Code, body: Code) -> Code:
    until = node.keyword == "until"

    def run(sh: Shell) -> int:
        status, task = 0, sh.process.task
        sh.loops += 1
        try:
            while True:
                if monotonic() > task.due:
                    task.pause()
                try:
                    sh.lenient += 1
                    try:
                        if (condition(sh) == 0) is until:
                            break
                    finally:
                        sh.lenient -= 1
                    status = body(sh)
                except Break as jump:
                    status = sh.status = jump.status
                    if _stops(jump):
                        break
        finally:
            sh.loops -= 1
        sh.status = status
        return status

    return run


def compile_for(node: tree.For, body: Code) -> Code:
    name, expand, selects = node.name, arguments_of(node.words), node.keyword == "select"

    def run(sh: Shell) -> int:
        sh.node = node
        if not is_name(name):
            sh.error(f"`{name}': not a valid identifier")
            sh.status = 1
            return 1
        words = expand(sh)
        values: Iterable[str] = _choices(sh, words) if selects else words
        status, task = 0, sh.process.task
        sh.loops += 1
        try:
            for value in values:
                if monotonic() > task.due:
                    task.pause()
                if sh.watched and sh.before(node):
                    from anyshell.syntax.printer import heading

                    sh.trace([heading(node)])
                if name not in sh.guarded:
                    sh.values[name] = value
                elif not _assign(sh, node, value):
                    if "posix" in sh.options:
                        raise Exit(2 if sh.plain_sh else sh.fatal_status)
                    status = 1
                    break
                try:
                    status = body(sh)
                except Break as jump:
                    status = sh.status = jump.status
                    if _stops(jump):
                        break
            else:
                status = 1 if selects and words else status
        finally:
            sh.loops -= 1
        sh.status = status
        return status

    return run


def _assign(sh: Shell, node: tree.For, value: str) -> bool:
    """A nameref is pointed at each word in turn, rather than assigned through."""
    sh.node = node
    if sh.flags.get(node.name, 0) & NAMEREF:
        sh.others.pop(node.name, None)
    try:
        sh.assign(node.name, value)
    except Refused:
        return False
    return True


def _menu(sh: Shell, words: list[str]) -> str:
    columns = sh.get("COLUMNS") or ""
    digits = len(str(len(words)))
    width = max(map(len, words)) + digits + 4
    across = max((int(columns[:9]) if columns.isdecimal() else 80) // width, 1)
    rows = -(-len(words) // across)
    rows = len(words) if rows == 1 else rows
    lines = []
    for row in range(rows):
        line = ""
        for column, index in enumerate(range(row, len(words), rows)):
            while (at := len(line.expandtabs())) < column * width:
                line += "\t" if column * width // 8 > at // 8 else " "
            line += f"{index + 1:{digits if column else len(str(rows))}}) {words[index]}"
        lines.append(line + "\n")
    return "".join(lines)


def _choices(sh: Shell, words: list[str]) -> Iterator[str]:
    """What the user picks from the menu of `select`, until the input ends."""
    reply = ""
    while words:
        prompt = sh.get("PS3")
        menu = "" if reply and sh.get("REPLY") else _menu(sh, words)
        sh.process.write_error(menu + ("#? " if prompt is None else prompt))
        if invoke(sh, ["builtin", "read"]):
            sh.process.write(b"\n")
            return
        if reply := sh.get("REPLY") or "":
            number = int(reply) if reply.strip().isdecimal() and len(reply) < 19 else 0
            yield words[number - 1] if 0 < number <= len(words) else ""


def traced_number(sh: Shell, word: tree.Word) -> int:
    """Evaluates the expression of `(( ))` in a watched shell."""
    text = arithmetic_text(word)(sh)
    sh.trace(["((", text, "))"])
    return evaluate(sh, text)


def compile_arithmetic_for(node: tree.ArithmeticFor, body: Code) -> Code:
    def clause(word: tree.Word) -> tuple[Number, Number]:
        """Its code, and its code for a watched shell."""
        word = word if word.text.strip() else tree.Word("1", [tree.Quoted("1")])
        command = tree.ArithmeticCommand(node.line, word)
        return number_of(word), lambda sh: traced_number(sh, word) if sh.before(command) else 0

    start, watched_start = clause(node.start)
    condition, watched_condition = clause(node.condition)
    step, watched_step = clause(node.step)

    def run(sh: Shell) -> int:
        sh.node = node
        status, task = 0, sh.process.task
        sh.loops += 1
        try:
            (watched_start if sh.watched else start)(sh)
            while (watched_condition if sh.watched else condition)(sh):
                if monotonic() > task.due:
                    task.pause()
                try:
                    status = body(sh)
                except Break as jump:
                    status = sh.status = jump.status
                    if _stops(jump):
                        break
                (watched_step if sh.watched else step)(sh)
        except ArithmeticFault as fault:
            sh.error(f"((: {fault}", line=node.line)
            status = 1
        except Refused:
            status = 1
        finally:
            sh.loops -= 1
        sh.status = status
        return status

    return run
