"""The protocol's messages, and how they are framed."""

import socket
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.serving.protobuf import Schema

MESSAGES = Schema(__package__, "ext")
MAX_FRAME_BYTES = 16 << 20
MAX_MESSAGES = 200_000
"""Of a history, or of any other list in a request."""

_HEADER_BYTES = 4
_STALL = 3.0
"""Seconds without a byte, in the middle of a frame."""
_UNREAD = 30.0
"""Seconds for a reply to be taken. A daemon that has stopped reading must not keep this process from ending."""


def read_frame(connection: socket.socket) -> bytes | None:
    """None when the other end has closed. After an `InvalidInput`, nobody knows where the next frame starts."""
    connection.settimeout(None)
    if not (start := connection.recv(_HEADER_BYTES)):
        return None
    connection.settimeout(_STALL)
    length = int.from_bytes(start + _exactly(connection, _HEADER_BYTES - len(start)))
    if length > MAX_FRAME_BYTES:
        raise InvalidInput(f"A frame of {length:,} bytes is over the limit of 16 MiB.")
    return _exactly(connection, length)


def write_frame(connection: socket.socket, response: Any) -> None:
    body: bytes = response.SerializeToString()
    if len(body) > MAX_FRAME_BYTES:
        body = refusal("The answer is over a frame's limit of 16 MiB. Ask for less.").SerializeToString()
    connection.settimeout(_UNREAD)
    connection.sendall(len(body).to_bytes(_HEADER_BYTES) + body)


def refusal(message: str) -> Any:
    return MESSAGES.ExtResponse(error={"message": message})


def _exactly(connection: socket.socket, count: int) -> bytes:
    received = bytearray()
    try:
        while len(received) < count and (piece := connection.recv(min(count - len(received), 1 << 20))):
            received += piece
    except TimeoutError:
        pass
    if len(received) < count:
        raise InvalidInput(f"A frame broke off, {count - len(received):,} bytes short.")
    return bytes(received)
