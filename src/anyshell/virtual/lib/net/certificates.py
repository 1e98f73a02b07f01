"""Reads X.509 certificates (RFC 5280), for HTTPS between a sandbox's own processes.

An issuer is known by its name and key identifier. No signature is checked, as the sandbox's
processes all belong to one user. The host verifies outside servers itself, with OpenSSL.
"""

from __future__ import annotations

import re
from base64 import b64decode
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Any, NamedTuple

from .routes import numeric

Name = tuple[tuple[tuple[str, str], ...], ...]

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")
_ATTRIBUTES = {
    "550403": "commonName",
    "550405": "serialNumber",
    "550406": "countryName",
    "550407": "localityName",
    "550408": "stateOrProvinceName",
    "55040a": "organizationName",
    "55040b": "organizationalUnitName",
    "2a864886f70d010901": "emailAddress",
}
_KEY_ID, _OTHER_NAMES, _ISSUER_KEY_ID = "551d0e", "551d11", "551d23"
_NAME_KINDS = {0x81: "email", 0x82: "DNS", 0x86: "URI", 0x87: "IP Address"}
_VERSION, _EXTENSIONS, _SHORT_TIME = 0xA0, 0xA3, 0x17
_LONGEST = 1 << 14
_MOST = 400


class Certificate(NamedTuple):
    der: bytes
    version: int
    serial: int
    issuer: Name
    subject: Name
    valid_from: datetime
    valid_until: datetime
    other_names: tuple[tuple[str, str], ...]
    key_id: bytes
    issuer_key_id: bytes

    def issued(self, other: Certificate) -> bool:
        ids = self.key_id, other.issuer_key_id
        return self.subject == other.issuer and (ids[0] == ids[1] or not all(ids))

    def is_for(self, host: str) -> bool:
        if address := numeric(host):
            return ("IP Address", address) in self.other_names
        common = [value for part in self.subject for key, value in part if key == "commonName"]
        names = [value for kind, value in self.other_names if kind == "DNS"] or common
        host = host.lower().removesuffix(".")
        return any(name.lower() in (host, "*." + host.partition(".")[2]) for name in names)

    def describe(self) -> dict[str, Any]:
        """As `ssl.SSLSocket.getpeercert` does."""
        digits = f"{self.serial:X}"
        start, end = (
            f"{it:%b} {it.day:2} {it:%H:%M:%S %Y} GMT" for it in (self.valid_from, self.valid_until)
        )
        return {
            "subject": self.subject,
            "issuer": self.issuer,
            "version": self.version,
            "serialNumber": "0" * (len(digits) % 2) + digits,
            "notBefore": start,
            "notAfter": end,
            **({"subjectAltName": self.other_names} if self.other_names else {}),
        }


def _elements(data: bytes) -> list[tuple[int, bytes]]:
    """The tag and content of each DER value."""
    found, at = [], 0
    while at < len(data):
        tag, size = data[at : at + 2]
        at += 2
        if size & 0x80:
            size, at = int.from_bytes(data[at : at + (size & 0x7F)]), at + (size & 0x7F)
        found.append((tag, data[at : at + size]))
        at += size
    return found


def _contents(data: bytes) -> list[bytes]:
    return [content for _, content in _elements(data)]


def _name(data: bytes) -> Name:
    return tuple(
        tuple(
            (_ATTRIBUTES.get(key.hex(), key.hex()), value.decode(errors="replace"))
            for key, value in map(_contents, _contents(part))
        )
        for part in _contents(data)
    )


def _time(tag: int, text: bytes) -> datetime:
    century = "" if tag != _SHORT_TIME else "20" if text < b"50" else "19"
    return datetime.strptime(century + text.decode(), "%Y%m%d%H%M%SZ").replace(tzinfo=UTC)


def parse(der: bytes) -> Certificate:
    """Raises `ValueError` or `IndexError` for what is not a certificate."""
    fields = _elements(_contents(_contents(der[:_LONGEST])[0])[0])
    version = fields.pop(0)[1][-1] + 1 if fields[0][0] == _VERSION else 1
    serial, _, issuer, validity, subject = (content for _, content in fields[:5])
    listed = _contents(_contents(fields[-1][1])[0]) if fields[-1][0] == _EXTENSIONS else []
    extensions = {parts[0].hex(): _contents(parts[-1])[0] for parts in map(_contents, listed)}
    other_names = tuple(
        (_NAME_KINDS[tag], str(ip_address(value)) if tag == 0x87 else value.decode())
        for tag, value in _elements(extensions.get(_OTHER_NAMES, b""))
        if tag in _NAME_KINDS
    )
    valid_from, valid_until = (_time(*moment) for moment in _elements(validity))
    return Certificate(
        der,
        version,
        int.from_bytes(serial),
        _name(issuer),
        _name(subject),
        valid_from,
        valid_until,
        other_names,
        extensions.get(_KEY_ID, b""),
        dict(_elements(extensions.get(_ISSUER_KEY_ID, b""))).get(0x80, b""),
    )


def read_pem(text: str) -> list[Certificate]:
    found = []
    for body in _PEM.findall(text)[:_MOST]:
        with suppress(ValueError, IndexError):
            found.append(parse(b64decode(body)))
    return found


def verify(presented: str, trusted: str, host: str | None) -> tuple[int, str] | None:
    """OpenSSL's number and words for why a chain in PEM is not to be trusted."""
    others, anchors = read_pem(presented), read_pem(trusted)
    if not others:
        return 20, "unable to get local issuer certificate"
    chain = [others.pop(0)]
    while (last := chain[-1]) not in anchors:
        if last.issued(last):
            if len(chain) == 1:
                return 18, "self-signed certificate"
            return 19, "self-signed certificate in certificate chain"
        issuer = next((it for it in anchors + others if it.issued(last) and it not in chain), None)
        if issuer is None:
            return 20, "unable to get local issuer certificate"
        chain.append(issuer)
    now = datetime.now(UTC)
    if any(now < it.valid_from for it in chain):
        return 9, "certificate is not yet valid"
    if any(now > it.valid_until for it in chain):
        return 10, "certificate has expired"
    if host and not chain[0].is_for(host):
        number, what = (64, "IP address") if numeric(host) else (62, "Hostname")
        return number, f"{what} mismatch, certificate is not valid for '{host}'."
    return None
