"""The daemon's listening sockets: plain HTTP on loopback, and only TLS anywhere else."""

import ipaddress
import os
import socket
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from nervous.app.core.settings import Server
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.store.home import Home


class PublicAddress(NamedTuple):
    """The address at which other devices reach the daemon."""

    url: str | None
    fingerprint: str | None = None  # only for a self-signed certificate
    tls_files: tuple[Path, Path] | None = None  # the certificate and its key


def listen(host: str, port: int, remedy: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port), backlog=2048)
    except OSError as error:
        raise Refusal(
            Code.PORT_IN_USE, f"Port {port} can't be used: {os.strerror(error.errno or 0)}.", remedy
        ) from None
    # Accepted connections inherit this. Without it each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def lan_address(home: Home, settings: Server, port: int) -> PublicAddress:
    """Choose the LAN listener's URL and certificate: the configured one, or else a self-signed one."""
    from nervous.daemon.certificate import fingerprint, own_certificate  # slow to import

    addresses = _own_addresses()
    url = settings.public_url or f"https://{addresses[0]}:{port}"
    if settings.certificate or settings.key:
        tls_files = home.path / Path(settings.certificate).expanduser(), home.path / Path(settings.key).expanduser()
        _check_usable(*tls_files)
        return PublicAddress(url, None, tls_files)
    tls_files = own_certificate(home.path, [urlsplit(url).hostname or "", *addresses, "localhost"])
    return PublicAddress(url, fingerprint(tls_files[0]), tls_files)


def _check_usable(certificate: Path, key: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = f"server.certificate and server.key can't be used: {error.strerror or error}."
        raise Refusal(Code.BAD_CONFIG, cause, "Name a PEM certificate and its own unencrypted key.") from None


def _own_addresses() -> list[str]:
    """List this machine's IPv4 addresses, likeliest home network first: 192.168, 10, then containers' 172."""
    import psutil  # slow to import

    up = [name for name, interface in psutil.net_if_stats().items() if interface.isup]
    addresses = psutil.net_if_addrs()
    found = []
    for name in up:
        found += [each.address for each in addresses.get(name, []) if each.family == socket.AF_INET]

    def rank(text: str) -> tuple[bool, ...]:
        address = ipaddress.ip_address(text)
        return address.is_loopback, address.is_link_local, not text.startswith("192.168."), not text.startswith("10.")

    return sorted({*found, "127.0.0.1"}, key=lambda text: (rank(text), text))
