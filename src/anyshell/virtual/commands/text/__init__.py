"""Filters over lines and bytes."""

_IN_OWN_MODULE = "cat cut echo head nl od printf seq sort tail tee tr uniq wc yes"
_SHARING_A_MODULE = {
    "checksums": "b2sum cksum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum",
}

PROGRAMS = {name: f"{name}:{name}" for name in _IN_OWN_MODULE.split()} | {
    name: f"{module}:{name}"
    for module, names in _SHARING_A_MODULE.items()
    for name in names.split()
}
PROGRAMS["sum"] = "checksums:sum_"
