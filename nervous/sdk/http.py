"""Reads an HTTP response without letting the server fill the memory."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import httpx


class CappedBody(NamedTuple):
    data: bytes
    is_truncated: bool


def read_capped(response: "httpx.Response", limit: int) -> CappedBody:
    """The first `limit` bytes of a streamed response, after decompression. The rest is not downloaded."""
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > limit:
            return CappedBody(bytes(data[:limit]), is_truncated=True)
    return CappedBody(bytes(data), is_truncated=False)
