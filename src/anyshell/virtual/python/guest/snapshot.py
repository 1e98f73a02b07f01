"""Runs during the build, and leaves the interpreter in the state that every call starts from."""

import errno
import gc
import os
import sys
from typing import Any

from .linux import ERRORS, WASI_ERRORS

_LIBRARY = os.path.dirname(os.path.dirname(__file__))
_COMMON_MODULES = """
    __future__ _strptime argparse array ast asyncio base64 bisect bz2 calendar cmath codeop
    collections concurrent.futures.thread configparser contextlib copy csv ctypes dataclasses
    datetime decimal difflib doctest email.generator email.message email.mime.multipart
    email.mime.text email.parser email.utils encodings.ascii encodings.cp1252 encodings.latin_1
    encodings.utf_8_sig enum fileinput fnmatch fractions functools getpass gettext glob graphlib
    gzip hashlib heapq hmac html.parser http.client http.cookies http.server importlib.metadata
    importlib.resources importlib.util inspect io ipaddress itertools json linecache locale logging
    logging.config lzma math mimetypes multiprocessing operator pathlib pdb pickle pkgutil platform
    pprint queue random re runpy secrets shlex shutil sqlite3 statistics string struct subprocess
    sysconfig tarfile tempfile termios textwrap threading timeit tomllib traceback typing
    unicodedata unittest unittest.mock urllib.parse urllib.request uuid warnings
    wsgiref.simple_server xml.dom.minidom xml.etree.ElementTree xml.sax.saxutils zipfile zoneinfo
"""


def compile_tree(folder: str, share: int, shares: int) -> None:
    """The files are unchecked: their sources never change, but copying may change their times."""
    import py_compile
    import warnings

    warnings.simplefilter("ignore")
    paths = [f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names]
    for path in sorted(path for path in paths if path.endswith(".py"))[share::shares]:
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(path, quiet=2, invalidation_mode=mode)


def _renumber_errors() -> None:
    """The host turns WASI's numbers into Linux's wherever C code raises `OSError`."""
    subclasses = next(
        table
        for table in gc.get_referrers(FileNotFoundError)
        if isinstance(table, dict) and table.get(errno.ENOENT) is FileNotFoundError
    )
    del subclasses[vars(errno).pop("ENOTCAPABLE")]
    renumbered = {ERRORS[WASI_ERRORS[number]][0]: kind for number, kind in subclasses.items()}
    subclasses.clear()
    subclasses.update(renumbered)
    codes: Any = errno.errorcode
    codes.clear()
    for name, (number, _) in ERRORS.items():
        setattr(errno, name, number)
        codes.setdefault(number, name)


def leave_the_seed() -> None:
    """Forgets what componentize-py imported, and where it kept the library."""
    _renumber_errors()
    vars(sys)["_stdlib_dir"] = _LIBRARY
    for name, module in list(sys.modules.items()):
        spec: Any = getattr(module, "__spec__", None)
        path = getattr(module, "__file__", None) or ""
        package = name.partition(".")[0]
        frozen = path and spec and spec.origin == "frozen" and package != "importlib"
        if frozen or package == "encodings":
            path = path.replace("/python/lib/python3.14", "/python").replace("/python", _LIBRARY, 1)
            module.__file__ = path
            if spec.has_location:
                spec.origin = spec.loader.path = path
        elif path and package not in ("__main__", "_sandbox"):
            del sys.modules[name]
    sys.modules["encodings"].__path__[:] = [f"{_LIBRARY}/encodings"]
    del sys.modules["componentize_py_runtime"]
    sys.modules.pop("collections.abc", None)


def prepare() -> None:
    from . import preloaded

    with preloaded.recording():
        from . import host, locales, rarities, raw, signals, system

        for part in (system, rarities, signals, locales):
            part.install()
        raw.widen_longs()
        from .net import sockets

        sockets.install()
        from . import bytecode, pages, rehearsal, shutdown, sites, startup

        sites.prepare()
        for name in _COMMON_MODULES.split():
            __import__(name)
        from .sqlite import shell  # noqa: F401

        startup.warm_up()
    bytecode.install()
    preloaded.loaders["_pytest.assertion.rewrite"] = bytecode.PytestLoader
    preloaded.hide()
    entries: tuple[Any, ...] = startup.begin, shutdown.conclude, shutdown.shut_down, shutdown.flush
    entries += bytecode.compile_alone, rehearsal.take_step
    addresses = {entry.__name__: id(entry) for entry in entries}
    # Bytecode outlives an image, for as long as this stays the same.
    compiler = sys.version.encode() + bytecode.compile_alone.__code__.co_code
    addresses["compiler_version"] = __import__("zlib").crc32(compiler)
    vars(sys)["maxsize"] = system.MAXSIZE
    gc.collect()
    start, count = pages.list_objects()
    host.ask("publish", addresses | {"objects": start, "count": count})
    pages.fill_gaps()
    gc.freeze()
