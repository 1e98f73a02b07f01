"""Applies one patch to one file. There is no terminal, so each question takes its default."""

from collections.abc import Iterable
from stat import S_IFLNK, S_IFREG

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.quoting import quote_if_needed as quoted
from anyshell.virtual.lib.streams import decode, encode

from .editor import Editor
from .files import Files, best_name, is_dangerous
from .model import ABSENT, EMPTY, Hunk, Patch, Target

_RULE = "-" * 26


def _plural(count: int) -> str:
    return "" if count == 1 else "s"


class Application:
    def __init__(self, process: Process, options: Options, files: Files, patch: Patch) -> None:
        self._process = process
        self._options = options
        self._files = files
        self._patch = patch
        self._reverse = "reverse" in options
        self._quiet = "quiet" in options
        self._verbose = "verbose" in options
        self._skipping = self._mismatch = False
        self._header = b""  # of the rejects
        self._rejects: list[bytes] = []
        self._count = 0

    def _say(self, text: str, end: str = "\n") -> None:
        if self._options.get("output") == "-":
            self._process.write_error(text + end)
        else:
            self._process.print(text, end)

    def _note(self, text: str) -> None:
        if not self._quiet:
            self._say(text)

    def _sides(self) -> tuple[Target, Target]:
        patch = self._patch
        return (patch.new, patch.old) if self._reverse else (patch.old, patch.new)

    def run(self, hunks: Iterable[Hunk]) -> bool:
        """Whether all of it was applied."""
        patch, options = self._patch, self._options
        source = self._choose_file()
        if not self._quiet:
            self._describe(found=source is not None)
        if source is None and not self._skipping:
            self._ask_for_file()
        target = source
        if patch.action and not options.operands and source is not None:
            target = self._sides()[1].name or source
        if self._skipping:
            target = None  # and so no rejects are saved
        elif source is not None and target is not None:
            self._check(source, target)
        data = b"" if source is None or self._skipping else self._files.read(source)
        editor = Editor(data, "ignore-whitespace" in options, self._process.check)
        for self._count, hunk in enumerate(hunks, 1):
            self._apply(editor, hunk)
        complete = not (self._skipping or self._rejects)
        if source is not None and target is not None and not self._skipping:
            complete &= self._save(source, target, editor.result())
        if self._rejects:
            self._save_rejects(target)
        return complete

    # Which file

    def _choose_file(self) -> str | None:
        patch, exists = self._patch, self._process.exists
        if self._options.operands:
            names = self._options.operands[:1]
        else:
            names = [name for name in (patch.old.name, patch.new.name) if name]
            names = names or [name for name in (patch.index_name,) if name]
            for name in dict.fromkeys(filter(is_dangerous, names)):
                self._say(f"Ignoring potentially dangerous file name {quoted(name)}")
            names = [name for name in names if not is_dangerous(name)]
            if patch.action and len(names) < 2:
                return None
        existing = [name for name in names if exists(name, False)]
        if patch.action and self._sides()[0].name in existing:
            return self._sides()[0].name
        if not names:
            return None
        name = best_name(existing) if existing else names[-1]
        doubted = self._check_existence(name)
        if existing or self._options.operands:
            return name
        return best_name(names) if doubted or self._sides()[0].absence else None

    def _check_existence(self, name: str) -> bool:
        """Whether the patch would create a file that exists, or remove one that does not."""
        status = self._process.try_stat(name, False)
        before, after = self._sides()
        if status and status.st_size:
            problem = ("create", "already exists") if before.absence == ABSENT else None
        elif (before.absence, after.absence) == ((EMPTY, ABSENT) if status else (ABSENT, EMPTY)):
            problem = None
        else:
            problem = ("empty out", "is already empty") if status else ("delete", "does not exist")
            problem = problem if after.absence else None
        if problem:
            when = ", when reversed," * self._reverse
            self._reverse ^= self._ask_to_reverse(
                f"The next patch{when} would {problem[0]} the file {quoted(name)},\n"
                f"which {problem[1]}!"
            )
        return problem is not None

    def _ask_to_reverse(self, message: str) -> bool:
        options = self._options
        if "forward" in options:
            self._say(f"{message}  Skipping patch.")
        elif "force" in options:
            self._note(f"{message}  Applying it anyway.")
            return False
        elif "batch" in options:
            self._say(f"{message}  {'Ignoring' if self._reverse else 'Assuming'} -R.")
            return True
        else:
            self._say(f"{message}  {'Ignore' if self._reverse else 'Assume'} -R? [n] ")
            self._say("Apply anyway? [n] ")
            self._note("Skipping patch.")
        self._skipping = True
        return False

    def _describe(self, found: bool) -> None:
        patch = self._patch
        if patch.indent:
            self._say(f"(Patch is indented {patch.indent} space{_plural(patch.indent)}.)")
        if patch.strips_cr:
            self._say("(Stripping trailing CRs from patch; use --binary to disable.)")
        if not found and not self._skipping:
            self._say(f"can't find file to patch at input line {patch.first_line}")
            if "strip" in self._options and patch.style != "normal":
                self._say("Perhaps you used the wrong -p or --strip option?")
            elif patch.style != "normal":
                self._say("Perhaps you should have used the -p or --strip option?")
        if self._verbose and found:
            self._show_preamble()

    def _show_preamble(self) -> None:
        if self._patch.preamble:
            text = "".join(f"|{decode(line)}" for line in self._patch.preamble)
            self._say(f"The text leading up to this was:\n{_RULE}\n{text}{_RULE}")

    def _ask_for_file(self) -> None:
        self._show_preamble()
        if self._options.keys() & {"force", "batch"}:
            self._say("No file to patch.  Skipping patch.")
        else:
            self._say("File to patch: \nSkip this patch? [y] ")
            self._note("Skipping patch.")
        self._skipping = True

    def _check(self, source: str, target: str) -> None:
        """Refuses what cannot be patched, or else announces the file."""
        patch, options = self._patch, self._options
        status = self._process.try_stat(source, "follow-symlinks" in options)
        is_link = S_IFLNK in (patch.old.mode & 0o170000, patch.new.mode & 0o170000)
        noun = "symbolic link" if is_link else "file"
        refusal = ""
        if status and status.kind != (S_IFLNK if is_link else S_IFREG):
            refusal = f"File {quoted(source)} is not a {noun if is_link else 'regular file'} --"
        elif status and not status.st_mode & 0o200 and options.get("read-only") != "ignore":
            if options.get("read-only") == "fail":
                refusal = f"File {quoted(source)} is read-only;"
            else:
                self._say(f"File {quoted(source)} is read-only; trying to patch anyway")
        if refusal or patch.is_binary:
            binary = f"File {quoted(target)}: git binary diffs are not supported."
            self._say(f"{refusal} refusing to patch" if refusal else binary)
            self._skipping = True
            return
        shown = options.get("output", target)
        origin = {"rename": "renamed", "copy": "copied"}.get(patch.action, "read")
        remark = f" ({origin} from {source})" if shown != source else ""
        if patch.action == "rename" and source == target:
            remark = f" (already renamed from {self._sides()[0].name})"
        verb = "checking" if "dry-run" in options else "patching"
        self._note(f"{verb} {noun} {quoted(shown)}{remark}")
        if self._verbose:
            self._say("Using Plan A...")

    # Hunks

    def _locate(self, editor: Editor, written: Hunk) -> tuple[Hunk, int | None, int]:
        """The hunk the right way round, where it goes, and the fuzz that it needed."""
        hunk = written.reversed() if self._reverse else written
        most = min(int(self._options.get("fuzz", "2")), max(hunk.context()))
        for fuzz in range(0 if self._skipping else most + 1):
            place = editor.locate(hunk, fuzz)
            self._mismatch |= place is None or fuzz > 0 or editor.offset != 0
            if place is not None:
                return hunk, place, fuzz
            as_asked = self._reverse == ("reverse" in self._options)
            if self._count > 1 or "force" in self._options or not as_asked:
                continue
            place = editor.locate(hunk.reversed(), fuzz)
            if place is not None:
                what = "Unreversed" if self._reverse else "Reversed (or previously applied)"
                if not self._ask_to_reverse(f"{what} patch detected!"):
                    break
                self._reverse = not self._reverse
                return hunk.reversed(), place, fuzz
        return hunk, None, 0

    def _apply(self, editor: Editor, written: Hunk) -> None:
        hunk, place, fuzz = self._locate(editor, written)
        growth = editor.growth
        line = (hunk.old_start if place is None else place) + growth + 1
        if place == 0 and self._sides()[0].absence == ABSENT and editor.lines:
            place = None
        if place is not None and not editor.apply(hunk, place):
            self._say("misordered hunks! output would be garbled")
            place = None
        if place is None:
            self._reject(hunk, growth)
            if self._skipping and self._verbose:
                self._say(f"Hunk #{self._count} ignored at {line}.")
            elif not self._skipping:
                endings = " (different line endings)" * editor.line_endings_differ(hunk, line - 1)
                self._note(f"Hunk #{self._count} FAILED at {line}{endings}.")
        elif fuzz or editor.offset or self._verbose:
            remarks = f" with fuzz {fuzz}" * bool(fuzz)
            remarks += f" (offset {editor.offset} line{_plural(editor.offset)})" * bool(
                editor.offset
            )
            self._note(f"Hunk #{self._count} succeeded at {line}{remarks}.")

    def _reject(self, hunk: Hunk, shift: int) -> None:
        style = self._patch.style
        unified = self._options.get("reject-format", style) == "unified"
        if not self._rejects:
            marks = (b"---", b"+++") if unified else (b"***", b"---")
            header = b"".join(
                b"%s %s%s\n" % (mark, encode(side.name or "/dev/null"), side.stamp)
                for mark, side in zip(marks, self._sides(), strict=True)
            )
            index = None if any(side.name for side in self._sides()) else self._patch.index_name
            self._header = encode(f"Index: {index}\n" if index and unified else "") + header
        text = (
            hunk.as_unified(shift) if unified else hunk.as_context(shift, pairs=style != "normal")
        )
        self._rejects.append(text)

    # Results

    def _save(self, source: str, target: str, data: bytes) -> bool:
        options, files = self._options, self._files
        before, after = self._sides()
        to_output = "output" in options
        removes = not data and (after.absence == ABSENT or "remove-empty-files" in options)
        kept = bool(data) and after.absence == ABSENT and not to_output
        if kept:
            self._note(f"Not deleting file {quoted(target)} as content differs from patch")
        if removes and self._verbose and not to_output:
            self._say(f"Removing file {quoted(target)}")
        if "dry-run" in options:
            return not kept
        if to_output:
            if options["output"] == "-":
                self._process.write(data)
            else:
                files.append(options["output"], data)
            return True
        if_mismatch = options.last("backup-if-mismatch", "no-backup-if-mismatch")
        cautious = (self._mismatch or bool(self._rejects)) and if_mismatch in (
            None,
            "backup-if-mismatch",
        )
        files.back_up(target, "backup" in options or cautious)
        status = self._process.try_stat(source, "follow-symlinks" in options)
        mode = after.mode if after.mode and after.mode != before.mode else status and status.st_mode
        if removes:
            files.remove(target)
        elif len(self._rejects) < self._count or not self._count:
            files.replace(target, data, mode)
        if self._patch.action == "rename" and source != target and self._process.exists(target):
            files.remove(source)
        return not kept

    def _save_rejects(self, target: str | None) -> None:
        options, outcome = self._options, "ignored" if self._skipping else "FAILED"
        summary = f"{len(self._rejects)} out of {self._count} hunk{_plural(self._count)} {outcome}"
        name = options.get("reject-file", f"{options.get('output', target)}.rej")
        if target is None or name == "-" or "dry-run" in options:
            self._say(summary)
            return
        self._say(f"{summary} -- saving rejects to file {quoted(name)}")
        self._files.append(name, self._header + b"".join(self._rejects))
