"""Calls on the other process's objects. The application and a worker each hold one end.

Whoever waits for an answer serves the calls that come back on the same channel meanwhile, so the
application's iterators and callbacks run on the thread that made the call.
"""

from __future__ import annotations

import _socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from .values import Loans, Packer, Proxy, unpack
from .wire import CHANNEL, FORGET, Channel, Control, Endpoint, socket_pair

CALL, RESULT, ERROR, OUTPUT = range(4)
"""What a message on a channel is. `OUTPUT` has no answer."""

OnOutput = Callable[[Any], object]


class Disconnected(Exception):
    """The other end has closed the channel, or has gone."""


class Peer(ABC):
    most_idle = 4
    """How many channels are kept for later calls."""

    def __init__(self, control: Control, root: object = None) -> None:
        self.control = control
        self.loans = Loans({0: root})
        self._lenders: WeakValueDictionary[int, Loans] = WeakValueDictionary({0: self.loans})
        self._numbers = count(1)
        self.idle: list[Channel] = []

    @abstractmethod
    def call(self, target: Proxy, name: str, args: Any, kwargs: Any = None) -> Any:
        """Calls a method of the other end's object, and waits as suits this thread."""

    def lend(self, value: object, loans: Loans) -> int:
        number = next(self._numbers)
        loans[number], self._lenders[number] = value, loans
        return number

    def lent(self, number: int) -> Any:
        return self._lenders[number][number]

    def give_back(self, number: int) -> None:
        self.control.send_when_possible(FORGET, number)

    def forget(self, number: int) -> None:
        if (loans := self._lenders.pop(number, None)) is not None:
            del loans[number]

    def wrap(self, socket: _socket.socket) -> Channel:
        """For a channel on which this end makes the calls."""
        return Channel(socket)

    def take_channel(self) -> Channel:
        self.control.flush()
        try:
            return self.idle.pop()
        except IndexError:
            pass
        ours, theirs = socket_pair()
        channel, far_end = self.wrap(ours), Endpoint(theirs)
        try:
            self.control.send(CHANNEL, descriptor=far_end.descriptor)
        except OSError as error:
            raise Disconnected from error
        if sys.platform == "darwin":
            channel.far_end = far_end
        else:
            far_end.close()
        return channel

    def keep_channel(self, channel: Channel) -> None:
        if len(self.idle) < self.most_idle:
            self.idle.append(channel)
        else:
            channel.close()

    def send(self, channel: Channel, kind: int, body: Any, loans: Loans, target: int = 0) -> None:
        packer = Packer(self, loans)
        packed = packer.pack(body)
        channel.mentioned = packer.mentioned
        try:
            channel.send(kind, (target, packer.is_plain, packed), packer.attachments)
        except (EOFError, ConnectionError) as error:
            raise Disconnected from error

    def receive(self, channel: Channel, loans: Loans) -> tuple[int, Any]:
        """The next message. A call is served, and gives nothing."""
        try:
            kind, (target, is_plain, body), attachments = channel.receive()
        except (EOFError, ConnectionError) as error:
            raise Disconnected from error
        if kind == CALL:
            loans = self._lenders.get(target, loans)
        if not is_plain:
            body = unpack(body, attachments, self, loans)
        if kind != CALL:
            return kind, body
        try:
            answer = RESULT, self._perform(target, *body)
        except BaseException as error:
            answer = ERROR, error
        try:
            self.send(channel, *answer, loans)
        finally:
            del answer  # else a cycle through the traceback keeps the arguments
        return CALL, None

    def _perform(self, target: int, name: str, args: Any, kwargs: Any) -> Any:
        if name[0] == "_" and name not in ("__call__", "__str__"):
            raise AttributeError(name)
        return getattr(self.lent(target), name)(*args, **kwargs or {})

    def answer(
        self, channel: Channel, loans: Loans, on_output: OnOutput | None = None
    ) -> tuple[int, Any]:
        """Waits for the `RESULT` or `ERROR` of the call that was sent last."""
        while True:
            kind, body = self.receive(channel, loans)
            if kind == OUTPUT and on_output is not None:
                on_output(body)
            elif kind != CALL:
                return kind, body

    def call_on_new_channel(self, target: Proxy, name: str, args: Any, kwargs: Any) -> Any:
        channel = self.take_channel()
        try:
            self.send(channel, CALL, (name, args, kwargs), target._loans, target._number)
            answer = self.answer(channel, target._loans)
        except BaseException:
            channel.close()
            raise
        self.keep_channel(channel)
        return outcome(*answer)

    def serve(self, channel: Channel) -> None:
        """Answers the calls on a channel that the other end opened, until it is closed."""
        try:
            while True:
                self.receive(channel, self.loans)
        except Disconnected:
            pass
        finally:
            channel.close()


def outcome(kind: int, body: Any) -> Any:
    if kind == ERROR:
        raise body
    return body
