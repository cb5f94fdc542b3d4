"""pitap's certificate: one leaf for the intercepted hosts, from a CA whose key is never stored."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pitap.store.paths import Paths
from pitap.util.files import write_atomically
from pitap.wire.hosts import API_HOST, CODEX_HOST, LOCAL_HOST

LIFETIME = timedelta(days=800)
RENEW_WITHIN = timedelta(days=30)
_PEM = serialization.Encoding.PEM
_DOMAINS = (API_HOST, CODEX_HOST, LOCAL_HOST)


def leaf_file(paths: Paths) -> Path:
    """The leaf's key, the leaf and the CA. They share a file so that they are replaced together."""
    return paths.certs / "leaf.pem"


def expiry(paths: Paths) -> datetime | None:
    """None if there is no usable certificate."""
    try:
        pem = leaf_file(paths).read_bytes()
        serialization.load_pem_private_key(pem, None)
        leaf, _ = x509.load_pem_x509_certificates(pem)
    except OSError, ValueError:
        return None
    return leaf.not_valid_after_utc if leaf.not_valid_before_utc <= datetime.now(UTC) else None


def ensure(paths: Paths) -> Path:
    """Issue a certificate if there is none with a month left, and return the leaf's file."""
    expires = expiry(paths)
    if not expires or expires - datetime.now(UTC) < RENEW_WITHIN:
        write_atomically(leaf_file(paths), issue())
    ca = x509.load_pem_x509_certificates(leaf_file(paths).read_bytes())[1].public_bytes(_PEM)
    if not paths.ca.exists() or paths.ca.read_bytes() != ca:
        write_atomically(paths.ca, ca)
    return leaf_file(paths)


def issue(lifetime: timedelta = LIFETIME) -> bytes:
    ca_key, leaf_key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    now = datetime.now(UTC)
    issuer = _name(f"pitap local CA {x509.random_serial_number():x}"[:24])

    def certificate(
        subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: tuple[x509.ExtensionType, bool]
    ) -> bytes:
        is_ca = key is ca_key
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number()
        ).not_valid_before(now - timedelta(days=2))
        for extension, critical in (
            (x509.BasicConstraints(is_ca, 0 if is_ca else None), True),
            (x509.KeyUsage(not is_ca, False, False, False, False, is_ca, is_ca, False, False), True),
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), False),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical)
        return builder.not_valid_after(now + lifetime).sign(ca_key, hashes.SHA256()).public_bytes(_PEM)

    every_address = [x509.IPAddress(ipaddress.ip_network(network)) for network in ("0.0.0.0/0", "::/0")]
    constraints = x509.NameConstraints([x509.DNSName(domain) for domain in _DOMAINS], every_address)
    names = x509.SubjectAlternativeName([x509.DNSName(name) for name in (*_DOMAINS, f"*.{API_HOST}")])
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return (
        leaf_key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate(_name(API_HOST), leaf_key, (names, False), (usage, False))
        + certificate(issuer, ca_key, (constraints, True))
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
