"""What the standard library's `ssl` is built on. `net.sessions` says how far it goes."""

import os

from ..net import contexts, sessions

OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in; the host does the encrypting)"
OPENSSL_VERSION_NUMBER = 0x30000000
OPENSSL_VERSION_INFO = _OPENSSL_API_VERSION = (3, 0, 0, 0, 0)
_DEFAULT_CIPHERS = "DEFAULT"
RAND_bytes = os.urandom

_NUMBERS = """
    PROTOCOL_SSLv23=2 PROTOCOL_TLSv1=3 PROTOCOL_TLSv1_1=4 PROTOCOL_TLSv1_2=5 PROTO_SSLv3=0x300
    PROTO_TLSv1=0x301 PROTO_TLSv1_1=0x302 PROTO_TLSv1_2=0x303 PROTO_TLSv1_3=0x304
    PROTO_MINIMUM_SUPPORTED=-2 PROTO_MAXIMUM_SUPPORTED=-1 OP_ALL=0x80000050 OP_NO_SSLv2=0
    OP_NO_SSLv3=0x2000000 OP_NO_TLSv1=0x4000000 OP_NO_TLSv1_1=0x10000000 OP_NO_TLSv1_2=0x8000000
    OP_NO_TLSv1_3=0x20000000 OP_CIPHER_SERVER_PREFERENCE=0x400000 OP_SINGLE_DH_USE=0
    OP_SINGLE_ECDH_USE=0 OP_NO_TICKET=0x4000 OP_LEGACY_SERVER_CONNECT=4 OP_NO_COMPRESSION=0x20000
    OP_ENABLE_MIDDLEBOX_COMPAT=0x100000 OP_NO_RENEGOTIATION=0x40000000 OP_IGNORE_UNEXPECTED_EOF=0x80
    VERIFY_DEFAULT=0 VERIFY_CRL_CHECK_LEAF=4 VERIFY_CRL_CHECK_CHAIN=12 VERIFY_X509_STRICT=32
    VERIFY_ALLOW_PROXY_CERTS=64 VERIFY_X509_TRUSTED_FIRST=0x8000 VERIFY_X509_PARTIAL_CHAIN=0x80000
    SSL_ERROR_SSL=1 SSL_ERROR_WANT_READ=2 SSL_ERROR_WANT_WRITE=3 SSL_ERROR_WANT_X509_LOOKUP=4
    SSL_ERROR_SYSCALL=5 SSL_ERROR_ZERO_RETURN=6 SSL_ERROR_WANT_CONNECT=7 SSL_ERROR_EOF=8
    SSL_ERROR_INVALID_ERROR_CODE=10 ALERT_DESCRIPTION_CLOSE_NOTIFY=0
    ALERT_DESCRIPTION_HANDSHAKE_FAILURE=40 ALERT_DESCRIPTION_ACCESS_DENIED=49
    ALERT_DESCRIPTION_INTERNAL_ERROR=80 ALERT_DESCRIPTION_UNRECOGNIZED_NAME=112
    HOSTFLAG_NEVER_CHECK_SUBJECT=32 ENCODING_PEM=1 ENCODING_DER=2
"""
_PURPOSES = (
    (129, "serverAuth", "TLS Web Server Authentication", "1.3.6.1.5.5.7.3.1"),
    (130, "clientAuth", "TLS Web Client Authentication", "1.3.6.1.5.5.7.3.2"),
)
_TAKEN = ("SSL", "_SSL", "CERT_", "PROTOCOL_", "MemoryBIO", "Certificate")

_names: dict[str, object] = {
    **{it.partition("=")[0]: int(it.partition("=")[2], 0) for it in _NUMBERS.split()},
    **{f"HAS_{it}": True for it in ("SNI", "ECDH", "ALPN", "TLSv1_2", "TLSv1_3")},
    **{f"HAS_{it}": False for it in ("NPN", "SSLv2", "SSLv3", "TLSv1", "TLSv1_1", "PSK", "PHA")},
    **{
        name: it
        for name, it in (vars(contexts) | vars(sessions)).items()
        if name.startswith(_TAKEN)
    },
    "HAS_TLS_UNIQUE": False,
}
globals().update(_names)


class SSLSession:
    """No connection has one, as there is no work to save by resuming."""


def txt2obj(txt: object, name: bool = False) -> tuple[int, str, str, str]:
    for purpose in _PURPOSES:
        if txt in purpose:
            return purpose
    raise ValueError(f"unknown object {txt!r}")


nid2obj = txt2obj


def RAND_status() -> bool:
    return True


def RAND_add(string: object, entropy: float, /) -> None:
    """The host's generator needs no seed."""


def get_default_verify_paths() -> tuple[str, str, str, str]:
    return "SSL_CERT_FILE", "/usr/lib/ssl/cert.pem", "SSL_CERT_DIR", "/usr/lib/ssl/certs"


__all__ = [
    *_names,
    *(name for name in dir() if name.startswith(("OPENSSL_", "RAND_"))),
    *("SSLSession", "_DEFAULT_CIPHERS", "_OPENSSL_API_VERSION", "get_default_verify_paths"),
    *("nid2obj", "txt2obj"),
]
