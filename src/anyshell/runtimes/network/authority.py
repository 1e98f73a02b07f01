"""The certificate authority by which the proxy reads a sandbox's HTTPS requests.

It is made anew in each process, and only sandboxes trust it. Its key never enters one.
"""

from __future__ import annotations

import ssl
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import ip_address
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_AUTHORITY_KEY = ec.generate_private_key(ec.SECP256R1())
_SERVER_KEY = ec.generate_private_key(ec.SECP256R1())
_ISSUER = "anyshell network policy"


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, text)])


def _issue(
    subject: str, key: ec.EllipticCurvePrivateKey, *extensions: tuple[x509.ExtensionType, bool]
) -> bytes:
    """Each extension comes with whether it is critical."""
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        _name(_ISSUER),
        _name(subject),
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=2),  # the sandbox's clock may be behind
        now + timedelta(days=3650),
    )
    for extension, critical in (
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(_AUTHORITY_KEY.public_key()), False),
        *extensions,
    ):
        builder = builder.add_extension(extension, critical)
    return builder.sign(_AUTHORITY_KEY, SHA256()).public_bytes(Encoding.PEM)


_SIGNING_ONLY = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)
CERTIFICATE = _issue(
    _ISSUER,
    _AUTHORITY_KEY,
    (x509.BasicConstraints(ca=True, path_length=0), True),
    (_SIGNING_ONLY, True),
).decode()


@lru_cache(256)
def context_for(host: str) -> ssl.SSLContext:
    """What a server needs to pass for `host`."""
    name: x509.GeneralName
    try:
        name = x509.IPAddress(ip_address(host))
    except ValueError:
        name = x509.DNSName(host)
    certificate = _issue(
        "anyshell proxy",
        _SERVER_KEY,
        (x509.SubjectAlternativeName([name]), False),
        (x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    with NamedTemporaryFile(buffering=0) as file:  # ssl reads certificates only from files
        key = _SERVER_KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        file.write(key + certificate)
        context.load_cert_chain(file.name)
    return context
