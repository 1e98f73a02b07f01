"""Compiles simple commands."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.syntax import tree
from anyshell.syntax.parser import DECLARATIONS, Parser
from anyshell.syntax.words import assignment_start
from anyshell.virtual.kernel import Exit

from .arguments import ListArgument, arguments_of
from .assignments import compile_assignment, compile_temporary
from .calls import find_program, invoke, is_program
from .faults import Abort, Refused
from .processes import run_subshell
from .redirections import Redirector, Saved, compile_redirections, keep, restore
from .settings import SPECIAL_BUILTINS
from .shell import Code, Shell
from .variables import Frame

Call = Callable[["Shell", list[str]], int]


def _assigning(node: tree.Simple) -> Code:
    """For a command without a name. Its status is that of its last command substitution."""
    actions = [compile_assignment(each) for each in node.assignments]
    redirect = compile_redirections(node.redirects, node.line) if node.redirects else None

    def run(sh: Shell) -> int:
        try:
            for action in actions:
                action(sh)
        except Refused:
            raise _refusal(sh) from None
        sh.last_argument = ""
        if redirect is not None:
            saved: Saved = []
            try:
                if not redirect(sh, saved):
                    return 1
            finally:
                restore(sh.process, saved)
        return sh.substituted

    return run


def _refusal(sh: Shell) -> BaseException:
    if "posix" in sh.options:
        return Exit(2 if sh.plain_sh else sh.fatal_status)
    return Exit(1) if "errexit" in sh.options else Abort()


def _assignment_command(node: tree.Simple, checked: bool) -> Code:
    """One assignment and nothing else."""
    action = compile_assignment(node.assignments[0])

    def run(sh: Shell) -> int:
        sh.node = node
        if sh.watched and not sh.before(node):
            return 0
        sh.substituted = 0
        try:
            action(sh)
        except Refused:
            raise _refusal(sh) from None
        sh.last_argument = ""
        status = sh.status = sh.piped = sh.substituted
        if status and checked:
            sh.failed(node)
        return status

    return run


def _trace(sh: Shell, argv: list[str]) -> None:
    from .quoting import single_quoted, traced

    for word in argv:
        if isinstance(word, ListArgument):
            elements = word.assignment.elements or []
            shown = [single_quoted(each.value) if each.value else each.text for each in elements]
            sh.trace([f"{word}{'+' * word.assignment.append}=({' '.join(shown)})"])
    sh.trace(list(map(traced, argv)))
    for word in argv[1:] if argv[0] in ("export", "readonly") else ():
        name, equals, value = word.partition("=")
        if equals:
            sh.trace([f"{name}={value and traced(value)}"])


def _unbound(redirect: Redirector) -> Redirector:
    """A command's redirections do not see the assignments before it."""

    def run(sh: Shell, saved: Saved) -> bool:
        sh.swap_frame()
        try:
            return redirect(sh, saved)
        finally:
            sh.swap_frame()

    return run


def _redirected(node: tree.Simple) -> Call:
    redirect = compile_redirections(node.redirects, node.line)
    text = "".join([each.target.text + each.document * each.expands for each in node.redirects])
    expands = "$" in text and "<(" not in text and ">(" not in text
    if node.assignments and any(mark in text for mark in "$`"):
        redirect = _unbound(redirect)
    has_effects = "$((" in text or ("${" in text and ("=" in text or "?" in text))

    def call(sh: Shell, argv: list[str]) -> int:
        risky = expands and (has_effects or "nounset" in sh.options)
        if risky and sh.tail is not node and is_program(sh, argv[0]):
            find_program(sh, argv[0])
            child = sh.subshell()  # bash has forked by now, and is safe from the expansion
            child.tail, child.subshells = node, sh.subshells
            return run_subshell(sh, child, lambda child: call(child, argv), node)
        saved: Saved = []
        try:
            if not redirect(sh, saved):
                if "posix" in sh.options and argv[0] in SPECIAL_BUILTINS:
                    raise Exit(2 if sh.plain_sh else 1)
                return 1
            if sh.tail is node:
                keep(saved)
            sh.keeps_redirections = False
            status = invoke(sh, argv)
            if sh.keeps_redirections and "exec" in argv[:2]:
                keep(saved)
            return status
        finally:
            restore(sh.process, saved)

    return call


def _bound(node: tree.Simple, inner: Call) -> Call:
    """Calls the command with the assignments before it in place."""
    bindings = [compile_temporary(each) for each in node.assignments]

    def call(sh: Shell, argv: list[str]) -> int:
        sh.frame = Frame(sh.frame, ("",), argv[0], 0)
        try:
            for bind in bindings:
                try:
                    bind(sh)
                except Refused:
                    sh.exit_if_strict(1)
                    if "posix" in sh.options:
                        raise _refusal(sh) if argv[0] in SPECIAL_BUILTINS else Abort() from None
            if sh.watched:
                _trace(sh, argv)
            if "posix" in sh.options and argv[0] in SPECIAL_BUILTINS:
                sh.frame.hidden.clear()
            return inner(sh, argv)
        finally:
            sh.leave_frame()

    return call


def _reading(node: tree.Simple, usual: Call) -> Call:
    """Spares the commonest forms of `read` their options and the binding of IFS."""
    from .builtins.reading import plain_read

    ifs = None
    for each in node.assignments:
        ifs = each.right.value if each.right.parts else ""
        if ifs is None or each.name != "IFS" or each.index or each.append or each.elements:
            return usual
    read = plain_read([word.value or "" for word in node.words], ifs)
    if read is None:
        return usual

    def call(sh: Shell, argv: list[str]) -> int:
        status = None if sh.watched else read(sh)
        return usual(sh, argv) if status is None else status

    return call


def _with_keywords(node: tree.Simple) -> tree.Simple | None:
    """As `set -k` reads the command, if that makes a difference."""
    assignments, words = node.assignments.copy(), []
    for word in node.words:
        start = assignment_start(word.text)
        again = Parser(word.text).assignment(start[1], spaced=False) if start else word
        if isinstance(again, tree.Assignment):
            assignments.append(again)
        else:
            words.append(word)
    changed = len(words) != len(node.words)
    return tree.Simple(node.line, assignments, words, node.redirects) if changed else None


def compile_simple(node: tree.Simple, checked: bool) -> Code:
    """If `checked`, a failure is one that `set -e` and the ERR trap answer."""
    code = _compile(node, checked)
    if any("POSIXLY_CORRECT" in word.text for word in (*node.assignments, *node.words)):
        return _following_posix(code)
    return code


def _following_posix(code: Code) -> Code:
    """To set or unset POSIXLY_CORRECT switches the mode."""

    def run(sh: Shell) -> int:
        from .builtins.options import switch

        before = sh.get("POSIXLY_CORRECT") is not None
        status = code(sh)
        if (after := sh.get("POSIXLY_CORRECT") is not None) != before and not sh.plain_sh:
            switch(sh, "posix", after)
        return status

    return run


def _compile(node: tree.Simple, checked: bool) -> Code:
    words = node.words
    if not words and len(node.assignments) == 1 and not node.redirects:
        return _assignment_command(node, checked)
    expand = arguments_of(words, declares=bool(words) and words[0].text in DECLARATIONS)
    call = _redirected(node) if words and node.redirects else invoke
    if words and node.assignments:
        call = _bound(node, call)
    if words and words[0].value == "read" and not node.redirects:
        call = _reading(node, call)
    nameless = None if words else _assigning(node)

    def run(sh: Shell) -> int:
        sh.node = node
        if sh.watched:
            if "keyword" in sh.options and (rewritten := _with_keywords(node)):
                return compile_simple(rewritten, checked)(sh)
            if not sh.before(node):
                return 0
        sh.substituted = 0
        argv = expand(sh)
        if argv:
            if sh.watched and not node.assignments:
                _trace(sh, argv)
            status = call(sh, argv)
            sh.last_argument = argv[-1]
        else:
            status = (nameless or _assigning(node))(sh)
        sh.status = sh.piped = status
        if sh.watched:
            sh.run_pending_traps()
        if status and checked:
            sh.failed(node)
        return status

    return run
