"""What gzip, bzip2 and xz share: replacing each file by its compressed or original form."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import ClassVar

from anyshell.virtual.kernel import WRITE, Failure, OpenFile, Process, Stat
from anyshell.virtual.lib.options import Command, Options, command

from .codecs import Damage, Damaged, Encoder, Source, decoded, detect, encoder

ERROR, WARNING = 1, 2
COMMON_OPTIONS = {
    "-c --stdout --to-stdout": "write to standard output and keep the files",
    "-d --decompress --uncompress": "decompress",
    "-f --force": "overwrite files, take links, and with -dc pass on plain data",
    "-k --keep": "keep the input files",
    "-q --quiet": "print no warnings",
    "-t --test": "check that the files are sound",
    "-v --verbose": "tell of each file",
    "-h --help": "print this",
    "-V --version": "print the version",
    "-1 --fast": "compress fastest",
    **{f"-{level}": f"compress at level {level}" for level in range(2, 9)},
    "-9 --best": "compress best",
}
_LEVELS = {"fast": 1, "best": 9} | {str(level): level for level in range(9)}


class Compressor:
    """A subclass gives the format, and its program's words for each thing that can go wrong."""

    codec: ClassVar[str]
    suffixes: ClassVar[Mapping[str, str]]
    """What each suffix becomes when its file is decompressed. The first is the usual one."""
    messages: ClassVar[Mapping[str | Damage, tuple[str, int]]]
    stdin_name: ClassVar[str]

    def __init__(self, process: Process, options: Options) -> None:
        self.process = process
        self.options = options
        self.program = process.name
        self.testing = "test" in options
        self.forced = "force" in options
        self.decompressing = self.testing or options.last("decompress", "compress") == "decompress"
        self.in_place = not (self.testing or "stdout" in options)
        self.level = _LEVELS.get(options.last(*_LEVELS) or "")
        self.suffix = options.get("suffix") or next(iter(self.suffixes))
        self.status = 0

    def run(self) -> int:
        for name in self.options.operands or ["-"]:
            self.treat(name)
        return self.status

    def treat(self, name: str) -> None:
        try:
            try:
                if name == "-":
                    self.stream(self.stdin_name, self.process.stdin)
                else:
                    self.treat_file(name)
            except Damaged as error:
                raise self.problem(error.damage, self.stdin_name if name == "-" else name) from None
            except OSError as error:
                raise self.problem(
                    "system", error.filename or name, reason=error.strerror
                ) from None
        except Failure as problem:
            self.complain(problem)
        self.process.check()

    def problem(self, key: str | Damage, name: str, **facts: object) -> Failure:
        template, status = self.messages[key]
        return Failure(template.format(program=self.program, name=name, **facts), status)

    def complain(self, problem: Failure) -> None:
        if problem.status == ERROR or "quiet" not in self.options:
            self.process.write_error(problem.message + "\n")
        if self.status != ERROR:
            self.status = problem.status or self.status

    def treat_file(self, name: str) -> None:
        careful = self.in_place and not self.forced
        status = self.process.stat(name, follow=not careful)
        if status.kind == S_IFDIR:
            self.treat_directory(name)
            return
        if self.in_place and status.kind != S_IFREG:
            raise self.problem("link" if status.kind == S_IFLNK else "special", name)
        if careful and status.st_nlink > 1 and "keep" not in self.options:
            others = status.st_nlink - 1
            raise self.problem("hard links", name, links=f"{others} other link{'s' * (others > 1)}")
        with self.process.open(name) as file:
            if self.in_place:
                self._replace(name, file, status)
            else:
                self.stream(name, file)

    def treat_directory(self, name: str) -> None:
        raise self.problem("directory", name)

    def suffix_of(self, name: str) -> str | None:
        last = name.rpartition("/")[2].lower()
        known = (self.suffix, *self.suffixes)
        return next((each for each in known if last.endswith(each.lower()) and last != each), None)

    def target_of(self, name: str, source: Source) -> str:
        suffix = self.suffix_of(name)
        if not self.decompressing:
            if suffix and not (self.forced and self.codec == "gzip"):
                raise self.problem("has suffix", name, suffix=name[-len(suffix) :])
            return name + self.suffix
        if suffix is None:
            raise self.problem("unknown suffix", name)
        return name[: -len(suffix)] + self.suffixes.get(suffix, "")

    def stream(self, name: str, file: OpenFile) -> None:
        write = (lambda data: None) if self.testing else self.process.write
        source = Source(file)
        size = self._convert(name, file, source, write)
        self.tell(name, None, source.tell(), size)

    def _replace(self, name: str, file: OpenFile, status: Stat) -> None:
        process, source = self.process, Source(file)
        is_foreign = self.decompressing and detect(source) != self.codec
        target = "" if is_foreign and self.codec == "xz" else self.target_of(name, source)
        if is_foreign:
            next(decoded(process, self.codec, source))  # raises, and says what is wrong
        if process.exists(target, follow=False):
            if not self.forced:
                raise self.problem("exists", target)
            process.unlink(target)
        with process.open(target, WRITE | os.O_EXCL, 0o600) as output:
            try:
                size = self._convert(name, file, source, output.write)
            except BaseException:
                process.unlink(target)
                raise
        process.chmod(target, status.st_mode & 0o777)
        process.utime(target, (status.st_atime_ns, self.time_for(status)))
        if "keep" not in self.options:
            process.unlink(name)
        self.tell(name, target, source.tell(), size)

    def _convert(
        self, name: str, file: OpenFile, source: Source, write: Callable[[bytes], object]
    ) -> int:
        size = 0
        try:
            for piece in self._pieces(name, file, source):
                write(piece)
                size += len(piece)
        except Damaged as error:
            if error.damage is not Damage.TRAILING_GARBAGE or self.codec == "xz":
                raise
            self.complain(self.problem(error.damage, name))
        return size

    def _pieces(self, name: str, file: OpenFile, source: Source) -> Iterator[bytes]:
        if not self.decompressing:
            packer = self.encoder_for(name, file)
            yield from filter(None, map(packer.compress, source))
            yield packer.flush()
        elif self.forced and not self.testing and detect(source) != self.codec:
            yield from source
        else:
            yield from decoded(self.process, self.codec, source)

    def encoder_for(self, name: str, file: OpenFile) -> Encoder:
        return encoder(self.codec, self.level, extreme="extreme" in self.options)

    def time_for(self, status: Stat) -> int:
        return status.st_mtime_ns

    def tell(self, name: str, target: str | None, read: int, written: int) -> None:
        if "verbose" in self.options:
            self.process.write_error(self.summary(name, target, read, written))

    def summary(self, name: str, target: str | None, read: int, written: int) -> str:
        raise NotImplementedError


def declare(
    kind: type[Compressor],
    names: str,
    options: Mapping[str, str | None],
    version: str,
    differences: str = "",
) -> list[Command]:
    """The program that compresses, the one that decompresses, and the one that prints."""
    roles = [
        ([], f"Replace each FILE by one compressed with {kind.codec}."),
        (["-d"], f"Replace each FILE that {kind.codec} compressed by the original."),
        (["-dc"], f"Print the content of each FILE that {kind.codec} compressed."),
    ]
    return [
        command(
            f"{name} [OPTION]... [FILE]...",
            summary,
            {**COMMON_OPTIONS, **options},
            rewrite=implied.__add__,
            version=version,
            differences=differences,
        )(lambda process, options: kind(process, options).run())
        for name, (implied, summary) in zip(names.split(), roles, strict=True)
    ]
