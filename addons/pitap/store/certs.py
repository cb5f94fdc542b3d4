"""pitap's certificates. Each leaf has a CA of its own, which can vouch for nothing else and keeps no key.

There is one leaf for OpenAI's hosts and one for each gateway, so naming a gateway leaves the CA that running
programs trust as it is.
"""

import ipaddress
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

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
_EVERY_ADDRESS = [x509.IPAddress(ipaddress.ip_network(network)) for network in ("0.0.0.0/0", "::/0")]
_GATEWAY_FILES = "gateway-*.pem"


def leaf_file(paths: Paths) -> Path:
    """The leaf's key, the leaf and the CA. They share a file so that they are replaced together."""
    return paths.certs / "leaf.pem"


def expiry(paths: Paths) -> datetime | None:
    """When the leaf for OpenAI's hosts expires, or None if there is no usable one."""
    return _expiry(leaf_file(paths))


def ensure(paths: Paths) -> Path:
    """Issue a certificate if there is none with a month left, and return the leaf's file."""
    if _is_due(leaf_file(paths)):
        write_atomically(leaf_file(paths), issue())
    _write_authorities(paths)
    return leaf_file(paths)


def ensure_gateways(paths: Paths, hosts: Collection[str]) -> dict[str, Path]:
    """Keep a certificate for each of these hosts and for no other gateway. Returns each leaf's file."""
    files = {host: paths.certs / _GATEWAY_FILES.replace("*", quote(host)) for host in hosts}
    for unwanted in set(paths.certs.glob(_GATEWAY_FILES)) - set(files.values()):
        unwanted.unlink()
    for host, file in files.items():
        if _is_due(file):
            write_atomically(file, _issue_for_gateway(host))
    _write_authorities(paths)
    return files


def issue(lifetime: timedelta = LIFETIME) -> bytes:
    """A new key, leaf and CA for OpenAI's hosts and pitap's own."""
    permitted = [x509.DNSName(domain) for domain in _DOMAINS]
    names = [*permitted, x509.DNSName(f"*.{API_HOST}")]
    return _issue(API_HOST, names, x509.NameConstraints(permitted, _EVERY_ADDRESS), lifetime)


def _issue_for_gateway(host: str) -> bytes:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        name: x509.GeneralName = x509.DNSName(host)
        constraints = x509.NameConstraints([name], _EVERY_ADDRESS)
    else:
        name = x509.IPAddress(address)
        # With no name among the permitted ones, every name would be allowed.
        permitted = [x509.IPAddress(ipaddress.ip_network(address)), x509.DNSName(LOCAL_HOST)]
        constraints = x509.NameConstraints(permitted, None)
    return _issue("pitap gateway", [name], constraints, LIFETIME)


def _issue(
    subject: str, names: Collection[x509.GeneralName], constraints: x509.NameConstraints, lifetime: timedelta
) -> bytes:
    ca_key = ec.generate_private_key(ec.SECP256R1())
    leaf_key = ec.generate_private_key(ec.SECP256R1())
    issuer = _name(f"pitap local CA {x509.random_serial_number():x}"[:24])
    now = datetime.now(UTC)

    def draft(name: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        return (
            x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + lifetime)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False
            )
        )

    leaf = (
        draft(_name(subject), leaf_key)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_key_usage(is_ca=False), critical=True)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )
    ca = (
        draft(issuer, ca_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_key_usage(is_ca=True), critical=True)
        .add_extension(constraints, critical=True)
    )
    return (
        leaf_key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + leaf.sign(ca_key, hashes.SHA256()).public_bytes(_PEM)
        + ca.sign(ca_key, hashes.SHA256()).public_bytes(_PEM)
    )


def _key_usage(*, is_ca: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _chain(file: Path) -> list[x509.Certificate]:
    """The leaf and its CA, or nothing if the file is missing or damaged."""
    try:
        pem = file.read_bytes()
        serialization.load_pem_private_key(pem, None)
        leaf, ca = x509.load_pem_x509_certificates(pem)
    except OSError, ValueError:
        return []
    return [leaf, ca]


def _expiry(file: Path) -> datetime | None:
    chain = _chain(file)
    if not chain or chain[0].not_valid_before_utc > datetime.now(UTC):
        return None
    return chain[0].not_valid_after_utc


def _is_due(file: Path) -> bool:
    expires = _expiry(file)
    return not expires or expires - datetime.now(UTC) < RENEW_WITHIN


def _write_authorities(paths: Paths) -> None:
    """Put every CA in the one file that clients are given."""
    chains = map(_chain, (leaf_file(paths), *sorted(paths.certs.glob(_GATEWAY_FILES))))
    pem = b"".join(chain[1].public_bytes(_PEM) for chain in chains if chain)
    if not paths.ca.exists() or paths.ca.read_bytes() != pem:
        write_atomically(paths.ca, pem)
