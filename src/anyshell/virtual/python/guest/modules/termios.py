"""The settings of a pseudo-terminal. The streams that a call starts with are not terminals."""

from operator import index
from typing import Any

from ..host import ask
from ..system import number_of

_NUMBERS = """
    B0=0 B110=3 B115200=4098 B1200=9 B134=4 B150=5 B1800=10 B19200=14 B200=6 B230400=4099 B2400=11
    B300=7 B38400=15 B4800=12 B50=1 B57600=4097 B600=8 B75=2 B9600=13 BRKINT=2 CLOCAL=2048 CREAD=128
    CRTSCTS=2147483648 CS5=0 CS6=16 CS7=32 CS8=48 CSIZE=48 CSTOPB=64 ECHO=8 ECHOCTL=512 ECHOE=16
    ECHOK=32 ECHOKE=2048 ECHONL=64 ECHOPRT=1024 FIONBIO=21537 FIONREAD=21531 FLUSHO=4096 HUPCL=1024
    ICANON=2 ICRNL=256 IEXTEN=32768 IGNBRK=1 IGNCR=128 IGNPAR=4 IMAXBEL=8192 INLCR=64 INPCK=16
    ISIG=1 ISTRIP=32 IUCLC=512 IXANY=2048 IXOFF=4096 IXON=1024 NCCS=32 NOFLSH=128 OCRNL=8 OFDEL=128
    OFILL=64 OLCUC=2 ONLCR=4 ONLRET=32 ONOCR=16 OPOST=1 PARENB=256 PARMRK=8 PARODD=512 PENDIN=16384
    TAB0=0 TAB1=2048 TAB2=4096 TAB3=6144 TABDLY=6144 TCIFLUSH=0 TCIOFF=2 TCIOFLUSH=2 TCION=3
    TCOFLUSH=1 TCOOFF=0 TCOON=1 TCSADRAIN=1 TCSAFLUSH=2 TCSANOW=0 TIOCGPGRP=21519 TIOCGWINSZ=21523
    TIOCNOTTY=21538 TIOCSCTTY=21518 TIOCSPGRP=21520 TIOCSWINSZ=21524 TOSTOP=256 VDISCARD=13 VEOF=4
    VEOL=11 VEOL2=16 VERASE=2 VINTR=0 VKILL=3 VLNEXT=15 VMIN=6 VQUIT=1 VREPRINT=12 VSTART=8 VSTOP=9
    VSUSP=10 VSWTC=7 VSWTCH=7 VTDLY=16384 VTIME=5 VWERASE=14 XCASE=4 XTABS=6144
"""
globals().update((name, int(n)) for name, n in (pair.split("=") for pair in _NUMBERS.split()))
_ICANON, _VTIME, _VMIN, _TCSAFLUSH, _TCOFLUSH = 2, 5, 6, 2, 1


class error(Exception):
    __module__ = "termios"


def _ask(service: str, file: Any, *arguments: object) -> Any:
    try:
        return ask(service, number_of(file), *arguments)
    except OSError as failure:
        raise error(*failure.args) from None


def tcgetattr(fd: Any, /) -> list[Any]:
    numbers = _ask("terminal_modes", fd, None)
    counts = () if numbers[3] & _ICANON else (_VTIME, _VMIN)
    keys = [key if at in counts else bytes([key]) for at, key in enumerate(numbers[6:])]
    return [*numbers[:6], keys]


def tcsetattr(fd: Any, when: int, attributes: list[Any], /) -> None:
    if not isinstance(attributes, list) or len(attributes) != 7:
        raise TypeError("tcsetattr, arg 3: must be 7 element list")
    keys = [ord(key) if isinstance(key, bytes) else index(key) for key in attributes[6]]
    if when == _TCSAFLUSH:
        _ask("discard_typed", fd)
    _ask("terminal_modes", fd, [*map(index, attributes[:6]), *keys])


def tcgetwinsize(fd: Any, /) -> tuple[int, ...]:
    return tuple(_ask("terminal_size", fd, None))


def tcsetwinsize(fd: Any, winsize: tuple[int, int], /) -> None:
    rows, columns = winsize
    _ask("terminal_size", fd, [index(rows), index(columns)])


def tcflush(fd: Any, queue: int, /) -> None:
    tcdrain(fd)
    if queue != _TCOFLUSH:
        _ask("discard_typed", fd)


def tcdrain(fd: Any, /) -> None:
    """Output is never held back."""
    tcgetwinsize(fd)


def tcsendbreak(fd: Any, duration: int, /) -> None:
    """A pseudo-terminal has no line to break."""
    tcdrain(fd)
