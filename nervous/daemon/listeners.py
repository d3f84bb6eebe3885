"""Where the daemon listens: in plain HTTP on loopback, and anywhere else only in TLS."""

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


class Outside(NamedTuple):
    """How other devices reach it. The fingerprint is given for a certificate of its own."""

    url: str | None
    fingerprint: str | None = None
    files: tuple[Path, Path] | None = None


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


def on_the_network(home: Home, settings: Server, port: int) -> Outside:
    from nervous.daemon.certificate import fingerprint, own_certificate

    addresses = _own_addresses()
    url = settings.public_url or f"https://{addresses[0]}:{port}"
    if settings.certificate or settings.key:
        files = home.path / Path(settings.certificate).expanduser(), home.path / Path(settings.key).expanduser()
        _check_usable(*files)
        return Outside(url, None, files)
    files = own_certificate(home.path, [urlsplit(url).hostname or "", *addresses, "localhost"])
    return Outside(url, fingerprint(files[0]), files)


def _check_usable(certificate: Path, key: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = f"server.certificate and server.key can't be used: {error.strerror or error}."
        raise Refusal(Code.BAD_CONFIG, cause, "Name a PEM certificate and its own unencrypted key.") from None


def _own_addresses() -> list[str]:
    """The likeliest for a home network first: 192.168 before 10, and both before the 172 of containers."""
    import psutil

    up = [name for name, interface in psutil.net_if_stats().items() if interface.isup]
    found = [
        each.address for name in up for each in psutil.net_if_addrs().get(name, []) if each.family == socket.AF_INET
    ]

    def unlikeliness(text: str) -> tuple[bool, ...]:
        address = ipaddress.ip_address(text)
        return address.is_loopback, address.is_link_local, not text.startswith("192.168."), not text.startswith("10.")

    return sorted({*found, "127.0.0.1"}, key=lambda text: (unlikeliness(text), text))
