"""The settings of TLS connections, as `ssl.SSLContext` builds on them."""

import os
from binascii import b2a_base64
from typing import Any

from ..host import ask
from .sessions import CERT_NONE, CERT_REQUIRED, MemoryBIO, SSLError, _SSLSocket, failure

PROTOCOL_TLS, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 2, 16, 17
_PROTOCOLS = (PROTOCOL_TLS, 3, 4, 5, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER)
_USUAL_OPTIONS = 0x82520050
_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


def _read(path: Any) -> str:
    with open(os.fspath(path), encoding="latin-1") as file:
        return file.read()


def _setting(name: str) -> Any:
    """`ssl` overrides these, and reaches ours through the descriptor."""
    return property(
        lambda self: self._settings[name],
        lambda self, value: self._settings.__setitem__(name, value),
    )


class _SSLContext:
    options = _setting("options")
    verify_flags = _setting("verify_flags")
    minimum_version = _setting("minimum_version")
    maximum_version = _setting("maximum_version")
    _msg_callback = _setting("_msg_callback")
    protocol = property(lambda self: self._settings["protocol"])
    security_level = property(lambda self: 2)
    sni_callback: Any = None
    keylog_filename = None
    post_handshake_auth = False
    num_tickets = 2
    _host_flags = 4
    _chain = ""
    _trusted = ""
    _protocols: tuple[str, ...] = ()
    _settings: dict[str, Any]

    def __new__(cls, protocol: int, /) -> Any:
        if protocol not in _PROTOCOLS:
            raise ValueError(f"invalid or unsupported protocol version {protocol}")
        self = object.__new__(cls)
        is_client = protocol == PROTOCOL_TLS_CLIENT
        self._settings = {
            "protocol": int(protocol),
            "options": _USUAL_OPTIONS,
            "verify_flags": 0x8000,
            "verify_mode": CERT_REQUIRED if is_client else CERT_NONE,
            "check_hostname": is_client,
            "minimum_version": 0x303,
            "maximum_version": -1,
            "_msg_callback": None,
        }
        return self

    @property
    def verify_mode(self) -> Any:
        return self._settings["verify_mode"]

    @verify_mode.setter
    def verify_mode(self, mode: int) -> None:
        if int(mode) not in range(3):
            raise ValueError("invalid value for verify_mode")
        if mode == CERT_NONE and self._settings["check_hostname"]:
            raise ValueError("Cannot set verify_mode to CERT_NONE when check_hostname is enabled.")
        self._settings["verify_mode"] = int(mode)

    @property
    def check_hostname(self) -> Any:
        return self._settings["check_hostname"]

    @check_hostname.setter
    def check_hostname(self, on: bool) -> None:
        if on and self._settings["verify_mode"] == CERT_NONE:
            self._settings["verify_mode"] = CERT_REQUIRED
        self._settings["check_hostname"] = bool(on)

    def load_cert_chain(self, certfile: Any, keyfile: Any = None, password: Any = None) -> None:
        text = _read(certfile)
        found = ask("read_certificates", text)
        if not found or "PRIVATE KEY-----" not in (text if keyfile is None else _read(keyfile)):
            raise SSLError(9, "[SSL] PEM lib")
        self._chain = "".join(_pem(der) for der, _ in found)

    def load_verify_locations(
        self, cafile: Any = None, capath: Any = None, cadata: Any = None
    ) -> None:
        if cafile is None and capath is None and cadata is None:
            raise TypeError("cafile, capath and cadata cannot be all omitted")
        texts = [] if cafile is None else [_read(cafile)]
        if cadata is not None:
            texts.append(cadata if isinstance(cadata, str) else _pem(cadata))
        if not all(_CERTIFICATE in text for text in texts):
            raise failure("NO_CERTIFICATE_OR_CRL_FOUND")
        if capath is not None and os.path.isdir(capath):
            texts += (_read(entry) for entry in os.scandir(capath) if entry.is_file())
        self._trusted = "".join(texts) + self._trusted

    def set_default_verify_paths(self) -> None:
        """The host holds the authorities for the outside, so only the variables add any."""
        if os.path.isfile(file := os.environ.get("SSL_CERT_FILE", "")):
            self._trusted += _read(file)
        self.load_verify_locations(capath=os.environ.get("SSL_CERT_DIR", ""))

    def get_ca_certs(self, binary_form: bool = False) -> list[Any]:
        return [found[not binary_form] for found in ask("read_certificates", self._trusted)]

    def cert_store_stats(self) -> dict[str, int]:
        count = self._trusted.count(_CERTIFICATE)
        return {"x509": count, "crl": 0, "x509_ca": count}

    def session_stats(self) -> dict[str, int]:
        return {}

    def _set_alpn_protocols(self, packed: bytes, /) -> None:
        self._protocols = ()
        while packed:
            self._protocols += (packed[1 : packed[0] + 1].decode(),)
            packed = packed[packed[0] + 1 :]

    def set_ciphers(self, ciphers: str, /) -> None:
        """Nothing is encrypted inside the sandbox, and the host chooses for the outside."""

    set_ecdh_curve = load_dh_params = set_ciphers

    def get_ciphers(self) -> list[dict[str, Any]]:
        return []

    def _check_side(self, server_side: bool) -> None:
        side, other = ("server", "CLIENT") if server_side else ("client", "SERVER")
        if self.protocol == (PROTOCOL_TLS_CLIENT if server_side else PROTOCOL_TLS_SERVER):
            raise SSLError(f"Cannot create a {side} socket with a PROTOCOL_TLS_{other} context")

    def _wrap_socket(
        self,
        sock: Any,
        server_side: bool,
        server_hostname: str | None = None,
        *,
        owner: Any = None,
        session: Any = None,
    ) -> _SSLSocket:
        self._check_side(server_side)
        return _SSLSocket(self, server_side, server_hostname, owner, sock, None)

    def _wrap_bio(
        self,
        incoming: MemoryBIO,
        outgoing: MemoryBIO,
        server_side: bool,
        server_hostname: str | None = None,
        *,
        owner: Any = None,
        session: Any = None,
    ) -> _SSLSocket:
        self._check_side(server_side)
        return _SSLSocket(self, server_side, server_hostname, owner, None, (incoming, outgoing))


def _pem(der: bytes) -> str:
    return f"{_CERTIFICATE}\n{b2a_base64(der).decode()}-----END CERTIFICATE-----\n"
