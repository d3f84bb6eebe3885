"""A self-signed TLS certificate for the LAN listener, used when the settings name no certificate."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from nervous.store.files import write_private

# Apple's devices refuse a certificate that lasts longer than 825 days.
_LIFETIME = timedelta(days=820)
_RENEW_BEFORE_EXPIRY = timedelta(days=90)


def own_certificate(folder: Path, hosts: Sequence[str]) -> tuple[Path, Path]:
    """Return the paths of the certificate and its key, creating them if necessary.

    A new certificate makes browsers warn again, so the old one is kept until it nears expiry or lacks the first host.
    """
    certificate = folder / "tls-certificate.pem"
    key = folder / "tls-key.pem"
    now = datetime.now(UTC)
    names = [_name(host) for host in dict.fromkeys(hosts)]
    if certificate.exists() and key.exists():
        old = x509.load_pem_x509_certificate(certificate.read_bytes())
        named = old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if old.not_valid_after_utc > now + _RENEW_BEFORE_EXPIRY and names[0] in list(named):
            return certificate, key
    private_key = ec.generate_private_key(ec.SECP256R1())
    pem = serialization.Encoding.PEM
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "nervous")])
    made = (
        x509.CertificateBuilder(subject, subject, private_key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(private_key.public_key()), critical=False)
        .sign(private_key, hashes.SHA256())
    )
    certificate.unlink(missing_ok=True)
    write_private(key, private_key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    write_private(certificate, made.public_bytes(pem))
    return certificate, key


def fingerprint(certificate: Path) -> str:
    return x509.load_pem_x509_certificate(certificate.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
