"""Compressed files and archives."""

PROGRAMS = {
    **{name: f"gzip:{name}" for name in ("gzip", "gunzip", "zcat")},
    **{name: f"bzip2:{name}" for name in ("bzip2", "bunzip2", "bzcat")},
    **{name: f"xz:{name}" for name in ("xz", "unxz", "xzcat")},
    **dict.fromkeys(("zgrep", "zegrep", "zfgrep", "bzgrep", "xzgrep"), "zgrep:zgrep"),
    **{name: f"zdiff:{name}" for name in ("zcmp", "zdiff")},
    **dict.fromkeys(("zless", "zmore"), "zdiff:zmore"),
    "unzip": "unzip:unzip",
    "zip": "zip:zip_",
    "zipinfo": "zipinfo:zipinfo",
}
