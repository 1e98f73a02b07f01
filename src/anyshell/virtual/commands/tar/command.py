from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Command, Options, UsageError

from .job import FATAL, Job, fatal

_OPERATIONS = {"create", "list", "extract", "append", "update", "compare", "delete"}
_LETTERS_WITH_VALUES = "bCfFgHIKLNTVX"
_OPTIONS: dict[str, str | None] = {
    "-? --help --usage": "print this",
    "-c --create": "make an archive",
    "-t --list": "list its members",
    "-x --extract --get": "take members out of it",
    "-r --append": "add files to its end",
    "-u --update": "add those that are newer than their copy in it",
    "-d --compare --diff": "compare its members with the files",
    "--delete": "remove members from it",
    "-f --file=ARCHIVE": "the archive; - or none is standard input or output",
    "-v --verbose": "name each member; twice, or with -t, describe it",
    "-z --gzip --gunzip --ungzip": "compress with gzip",
    "-j --bzip2": "compress with bzip2",
    "-J --xz": "compress with xz",
    "-a --auto-compress": "compress as the archive's suffix says",
    "-I --use-compress-program=PROGRAM": "gzip, pigz, bzip2 or xz, perhaps with a level",
    "-C --directory=DIR": "take the names that follow as in DIR",
    "--add-file=FILE": "a name that may start with a dash",
    "-T --files-from=FILE": "read names from FILE",
    "--null": "names in the lists that follow end with NUL",
    "--no-null": "they end with a newline",
    "--verbatim-files-from": "lines of lists that start with a dash are names too",
    "--unquote": "read backslash escapes in names (the default)",
    "--no-unquote": "take backslashes as they are",
    "--exclude=PATTERN": "leave out what matches, of the names that follow",
    "-X --exclude-from=FILE": "read such patterns from FILE",
    "--exclude-vcs": "leave out the files of version control",
    "--exclude-vcs-ignores": "leave out what .gitignore files name",
    "--exclude-caches": "leave out what a directory with a CACHEDIR.TAG holds",
    "--exclude-backups": "leave out backup and lock files",
    "--anchored": "patterns match from the start of a name",
    "--no-anchored": "patterns match after any slash (the default for exclusions)",
    "--wildcards": "names are patterns (the default for exclusions)",
    "--no-wildcards": "patterns are plain names",
    "--wildcards-match-slash": "wildcards match slashes (the default)",
    "--no-wildcards-match-slash": "they do not",
    "--ignore-case": "patterns match in any case",
    "--no-ignore-case": "they do not (the default)",
    "--recursion": "take all that directories hold (the default)",
    "--no-recursion": "take only the directories themselves",
    "--one-file-system": "stay on one mount",
    "-h --dereference": "store what links lead to",
    "--hard-dereference": "store each hard link as a file",
    "-P --absolute-names": "keep / and ../ at the start of names",
    "--transform --xform=EXPRESSION": "change names with sed's s///",
    "--strip-components=N": "drop the first N parts of each name",
    "--show-transformed-names --show-stored-names": "show names as they are changed",
    "-N --newer --after-date=DATE": "store only files changed after DATE, or after a ./FILE",
    "--newer-mtime=DATE": "store only files modified after DATE",
    "--sort=ORDER": "store in the order none, name or inode",
    "--owner=NAME": "store this owner, NAME[:ID]",
    "--group=NAME": "store this group, NAME[:ID]",
    "--numeric-owner": "store and show only the numbers of owners",
    "--mode=CHANGES": "change the stored modes, as chmod does",
    "--mtime=DATE": "store this modification time",
    "--clamp-mtime": "with --mtime, only for files that are newer",
    "-H --format=FORMAT": "gnu, oldgnu, pax, posix or ustar",
    "--posix": "as --format=posix",
    "-b --blocking-factor=N": "pad the archive to records of N blocks",
    "-S --sparse": "store holes briefly; files here have none",
    "--remove-files": "remove files once they are stored",
    "--ignore-failed-read": "succeed though files cannot be read",
    "--no-check-device": "matters only to incremental archives",
    "--no-xattrs --no-acls --no-selinux": "store no extended attributes (the default)",
    "--force-local": "the archive is a local file, as it always is",
    "-i --ignore-zeros": "read on past the end of an archive",
    "-O --to-stdout": "extract to standard output",
    "--one-top-level[=DIR]": "extract into DIR, by default named after the archive",
    "-k --keep-old-files": "fail rather than replace a file",
    "--skip-old-files": "silently replace no file",
    "--keep-newer-files": "replace only older files",
    "--overwrite": "write into files that exist, not in their place",
    "-U --unlink-first": "remove a file before extracting in its place (the default)",
    "--overwrite-dir": "set the mode and time of directories that exist (the default)",
    "--no-overwrite-dir": "leave them alone",
    "-m --touch": "give extracted files the present time",
    "-p --preserve-permissions --same-permissions": "do not apply the umask",
    "--no-same-permissions": "apply it (the default)",
    "-o --no-same-owner": "extracted files are the user's (the default)",
    "--full-time": "show times to the second",
    "--utc": "show times in UTC",
    "--totals": "tell the archive's size at the end",
    "--warning=KEYWORD": "turn a warning on, or off with no-KEYWORD or none",
    **dict.fromkeys(
        (
            *("-A --catenate --concatenate", "-g --listed-incremental=FILE"),
            *("-Z --compress", "--zstd", "--lzma", "--lzip", "-M --multi-volume", "-W --verify"),
            *("--exclude-tag=FILE", "--exclude-ignore=FILE", "--same-owner"),
            *("--to-command=COMMAND", "--checkpoint[=N]", "--occurrence[=N]", "--xattrs", "--acls"),
        )
    ),
}


def _from_old_style(words: list[str]) -> list[str]:
    """In `tar czf a.tgz` the letters come first, and their values follow in the same order."""
    if not words or words[0].startswith("-"):
        return words
    rest, rewritten = iter(words[1:]), []
    for letter in words[0]:
        rewritten.append(f"-{letter}")
        if letter in _LETTERS_WITH_VALUES:
            if (value := next(rest, None)) is None:
                raise UsageError(f"Old option '{letter}' requires an argument.")
            rewritten.append(value)
    return [*rewritten, *rest]


class _Tar(Command):
    def _hint(self, process: Process) -> str:
        return "Try 'tar --help' or 'tar --usage' for more information."


def _run(process: Process, options: Options) -> int:
    operations = options.keys() & _OPERATIONS
    if len(operations) != 1:
        start = "You may not specify more than one" if operations else "You must specify one of the"
        end = " '--test-label' option" if operations else "'--test-label' options"
        raise UsageError(f"{start} '-Acdtrux', '--delete' or {end}")
    job = Job(process, options)
    try:
        with job.output:
            if operations <= {"create", "append", "update"}:
                from .storing import store

                store(job)
            elif "delete" in operations:
                from .storing import delete

                delete(job)
            else:
                from .extracting import read

                read(job)
    except OSError as error:
        raise fatal(f"{job.archive}: Cannot write: {error.strerror}") from None
    if job.status == FATAL:
        raise Failure("Exiting with failure status due to previous errors", FATAL)
    return job.status


tar = _Tar(
    _run,
    "tar [OPTION]... [FILE]...",
    "Store files in an archive, list it, or take them out.",
    _OPTIONS,
    usage_status=FATAL,
    rewrite=_from_old_style,
    version="(GNU tar) 1.34",
    differences="a damaged header ends the reading, and .gitignore is read as git reads it.",
)
