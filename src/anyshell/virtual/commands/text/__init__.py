"""Filters over lines and bytes."""

_IN_OWN_MODULE = (
    "cat colrm column comm csplit cut echo envsubst expr factor fmt fold head iconv join look nl "
    "numfmt od paste pr printf rev seq shuf sort split strings tac tail tee tr tsort "
    "uniq wc xxd yes"
)
_SHARING_A_MODULE = {
    "basenc": "base32 base64 basenc",
    "checksums": "b2sum cksum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum",
    "dos2unix": "dos2unix mac2unix unix2dos unix2mac",
    "expand": "expand unexpand",
    "hexdump": "hd hexdump",
    "pagers": "less more",
}

PROGRAMS = {
    **{name: f"{name}:{name}" for name in _IN_OWN_MODULE.split()},
    **{
        name: f"{module}:{name}"
        for module, names in _SHARING_A_MODULE.items()
        for name in names.split()
    },
    "html-to-markdown": "html_to_markdown:html_to_markdown",
    "sum": "checksums:sum_",
}
