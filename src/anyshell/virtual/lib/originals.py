"""What the real programs accept beyond our declarations, for judging an option that we do not know.

Scripts probe with `PROGRAM --option 2>/dev/null`. Where the real program rejects the option too,
our complaint must stay as quiet as its own. Where only we lack it, the caller has to hear.
"""

_COMPRESSOR = "--license --synchronous -L"
_XZ = "--long-help -H"
_LINE_ENDS = "--allow-chown --license --no-allow-chown -L"
_PROCESSES = (
    "--cgroup --group --ignore-ancestors --lightweight --logpidfile --ns --nslist --older --pgroup"
    " --queue --runstates --session --terminal -A -G -L -O -g -q -r -s -t -w"
)
LACKING = {
    **dict.fromkeys(("gzip", "gunzip", "zcat", "bzip2", "bunzip2", "bzcat"), _COMPRESSOR),
    **dict.fromkeys(("xz", "unxz", "xzcat"), _XZ),
    **dict.fromkeys(("dos2unix", "mac2unix", "unix2dos", "unix2mac"), _LINE_ENDS),
    **dict.fromkeys(("pgrep", "pkill"), _PROCESSES),
    **dict.fromkeys(("bc", "rg", "which", "xxd"), ""),
    "cksum": "--debug",
    "df": "-v",
    "fallocate": "--posix --verbose -v -x",
    "file": "--apple --checking-printout --compile --debug --exclude --exclude-quiet --list"
    " --no-sandbox --parameter --preserve-date --uncompress-noreport -C -P -S -Z -c -d -e -l -p",
    "flock": "--command --verbose -c",
    "getent": "--no-addrconfig --no-idn --service --usage -A -i -s",
    "hostname": "--boot --file --nis --yp -F -b -y",
    "iconv": "--usage",
    "install": "--preserve-context",
    "locale": "--category-name --charmaps --keyword-name --usage --verbose -c -k -m -v",
    "sdiff": "--diff-program",
    "tar": "--atime-preserve --backup --block-number --check-device --check-links"
    " --checkpoint-action --confirmation --delay-directory-restore --exclude-caches-all"
    " --exclude-caches-under --exclude-ignore-recursive --exclude-tag-all --exclude-tag-under"
    " --group-map --hole-detection --ignore-command-error --incremental --index-file --info-script"
    " --interactive --keep-directory-symlink --label --level --lzop --new-volume-script"
    " --no-auto-compress --no-delay-directory-restore --no-ignore-command-error --no-quote-chars"
    " --no-seek --no-verbatim-files-from --old-archive --owner-map --pax-option --portability"
    " --preserve-order --quote-chars --quoting-style --read-full-records --record-size"
    " --recursive-unlink --restrict --rmt-command --rsh-command --same-order --seek --selinux"
    " --show-defaults --show-omitted-dirs --show-snapshot-field-ranges --sparse-version"
    " --starting-file --suffix --tape-length --test-label --uncompress --volno-file"
    " --xattrs-exclude --xattrs-include -B -F -G -K -L -R -V -l -n -s -w",
    "tree": "--fflinks --gitfile --hintro --houtro --infofile --nolinks -T",
    "who": "--all --boot --dead --ips --login --lookup --mesg --message --process --runlevel"
    " --short --time --users --writable -T -a -b -d -l -m -p -r -s -t -u -w",
}
"""The options that a real program has and our declaration does not mention."""

_USUAL = {"-h": "help", "-?": "help", "-V": "version"}
_QUESTIONS = {
    **dict.fromkeys(
        ("bc", "diff3", "file", "sdiff", "shasum", "strings", "xxd"), _USUAL | {"-v": "version"}
    ),
    **dict.fromkeys(("clear", "envsubst", "getent", "iconv", "locale", "time", "tput"), _USUAL),
    **dict.fromkeys(("dos2unix", "mac2unix", "unix2dos", "unix2mac", "pgrep", "pkill"), _USUAL),
}


def question(name: str, banner: str, option: str) -> str | None:
    """Whether the real program takes this short option as `--help` or `--version`."""
    return _QUESTIONS.get(name, _USUAL if "util-linux" in banner else {}).get(option)


def are_all_known(name: str, banner: str) -> bool:
    """Whether the real program has no options but the declared ones and those in `LACKING`."""
    is_family = "GNU" in banner or "util-linux" in banner
    return name in LACKING or (is_family and name not in ("less", "more", "wget"))


def is_lacking(name: str, option: str) -> bool:
    return any(each.startswith(option) for each in LACKING.get(name, "").split())
