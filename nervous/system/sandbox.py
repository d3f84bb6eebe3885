"""What a member's work may reach from the server. No grant or approval of theirs widens it.

It is enforced in the supervised process, at each connection and file, so a redirect or a name that
changes its address gets no further, whichever library follows it.
"""

import ipaddress
import os
import socket
import ssl
import sys
import zoneinfo
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_STARTS_A_PROCESS = {"subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system"}
_READS_A_PATH = {"open", "os.listdir", "os.scandir"}
_CHANGES_A_PATH = {
    "os.remove",
    "os.rename",
    "os.rmdir",
    "os.mkdir",
    "os.link",
    "os.symlink",
    "os.truncate",
    "os.chmod",
    "sqlite3.connect",
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CONNECTS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


def not_for_members(cause: str, remedy: str) -> Refusal:
    return Refusal(Code.NOT_FOR_MEMBERS, cause, remedy)


def no_files() -> Refusal:
    return not_for_members(
        "Only the administrator may have this server read its own files.", "Upload the file instead."
    )


def no_processes() -> Refusal:
    return not_for_members(
        "Only the administrator may have this server start a program.",
        "Run it on a machine of your own, with `nervous worker`.",
    )


def no_private_addresses() -> Refusal:
    remedy = msg("Use a public address, or ask them to list this one under household.members_may_reach.")
    return not_for_members("Only the administrator may have this server reach a private address.", remedy)


@dataclass
class Sandbox:
    own_folder: Path
    may_reach: tuple[Network, ...]
    # For a function that claims to have no effect: no connection at all, and no change to any file.
    read_only: bool = False
    stopped_a_connection: bool = False

    def allows_address(self, host: str) -> bool:
        try:
            address = ipaddress.ip_address(host)
        except ValueError:  # a name would be looked up again after this check
            return False
        if isinstance(address, ipaddress.IPv6Address):
            carried = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
            address = address.ipv4_mapped or address.sixtofour or carried or address
        return (address.is_global and not address.is_multicast) or any(address in each for each in self.may_reach)

    def enforce(self) -> None:
        """For the rest of this process's life."""
        os.environ["no_proxy"] = "*"  # a proxy would hide where a request goes
        readable = [os.path.realpath(path) for path in (self.own_folder, *_what_python_needs()) if path]

        def object_to(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _CONNECTS and arguments[1] is not None:
                is_internet = arguments[0].family in (socket.AF_INET, socket.AF_INET6)
                if self.read_only or not (is_internet and self.allows_address(arguments[1][0])):
                    self.stopped_a_connection = True
                    raise PermissionError("out of bounds")
            elif event in _STARTS_A_PROCESS or self._objects_to_a_path(event, arguments, readable):
                raise PermissionError("out of bounds")

        sys.addaudithook(object_to)

    def _objects_to_a_path(self, event: str, arguments: tuple[Any, ...], readable: list[str]) -> bool:
        if self.read_only and (event in _CHANGES_A_PATH or (event == "open" and arguments[2] & _WRITING)):
            return True
        return event in _READS_A_PATH and not _is_within(arguments[0], readable)


def _what_python_needs() -> list[str | None]:
    certificates = ssl.get_default_verify_paths()
    return [*sys.path, *zoneinfo.TZPATH, certificates.cafile, certificates.capath, os.devnull, "/etc/mime.types"]


def _is_within(path: str | bytes | int | None, folders: list[str]) -> bool:
    if isinstance(path, int):  # open already
        return True
    real = os.path.realpath(os.fsdecode(path or "."))
    return any(real == folder or real.startswith(folder + os.sep) for folder in folders)
