"""The stand-in's certificate authority, and the bad certificates that fault tests ask for."""

import datetime
import functools
import ssl
import tempfile

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from OpenSSL import crypto

YEAR = datetime.timedelta(days=365)


def _name(text):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _draft(subject, key, issuer, issuer_key, lifetime):
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(_name(subject))
        .issuer_name(_name(issuer))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - YEAR)
        .not_valid_after(now + lifetime)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False)
    )


class Authority:
    def __init__(self, name):
        self.name = name
        self.key = ec.generate_private_key(ec.SECP256R1())
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.pem = (
            _draft(name, self.key, name, self.key, YEAR)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), True)
            .add_extension(signs_certificates, True)
            .sign(self.key, hashes.SHA256())
            .public_bytes(Encoding.PEM)
        )

    def hashed_folder(self, folder):
        """Make a folder with this root in it, named as OpenSSL looks for it in SSL_CERT_DIR."""
        folder.mkdir()
        subject = crypto.X509.from_cryptography(x509.load_pem_x509_certificate(self.pem)).subject_name_hash()
        (folder / f"{subject:08x}.0").write_bytes(self.pem)
        return folder

    def issue(self, host, lifetime=YEAR):
        """A server's TLS context for `host`."""
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = (
            _draft(host, key, self.name, self.key, lifetime)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .sign(self.key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with tempfile.NamedTemporaryFile() as file:
            file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
            file.write(leaf.public_bytes(Encoding.PEM))
            file.flush()
            context.load_cert_chain(file.name)
        return context


AUTHORITY = Authority("OpenAI stand-in")


@functools.cache
def server_context(host, flaw=None):
    match flaw:
        case None:
            return AUTHORITY.issue(host)
        case "untrusted":
            return Authority("Nobody's authority").issue(host)
        case "wrong-host":
            return AUTHORITY.issue("elsewhere.example.test")
        case "expired":
            return AUTHORITY.issue(host, -datetime.timedelta(days=1))
    raise ValueError(f"unknown certificate flaw {flaw!r}")
