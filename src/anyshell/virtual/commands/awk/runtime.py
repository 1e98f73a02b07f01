"""One run of a program: its state, with its input and its redirections."""

from anyshell.virtual.kernel import Process

from .inputs import Input
from .redirections import Redirections
from .sorting import Sorter
from .state import State
from .tree import Program


class Runtime(State):
    def __init__(self, process: Process, program: Program) -> None:
        super().__init__(process, program)
        self.redirections = Redirections(self)
        self.input = Input(self, self.redirections)
        self.sorter = Sorter(self)
        self.record_number = self.input.record_number
