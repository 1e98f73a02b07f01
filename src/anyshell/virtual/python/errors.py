"""Error numbers. The guest's C code has WASI's, its programs see Linux's, the kernel the host's."""

from __future__ import annotations

import errno

from .guest.linux import ERRORS, WASI_ERRORS

_WASI_NUMBERS = {name: number for number, name in enumerate(WASI_ERRORS)}
# CPython would take Linux's EFBIG, 27, for WASI's EINTR and try again for ever.
_WASI_NUMBERS["EFBIG"] = _WASI_NUMBERS["ENOSPC"]


def error_name(host_number: int | None) -> str:
    name = errno.errorcode.get(host_number or 0, "EIO")
    return name if name in ERRORS else "EIO"


def wasi_number(host_number: int) -> int:
    return _WASI_NUMBERS.get(error_name(host_number), _WASI_NUMBERS["EIO"])


def linux_number(wasi: int) -> int:
    return ERRORS[WASI_ERRORS[wasi]][0] if 0 < wasi < len(WASI_ERRORS) else 0
