"""Protobuf messages, from the descriptor set beside a .proto. `make protos` compiles those.

Generated modules would work with only some versions of protobuf, and would clash with a user's own.
"""

from collections import Counter
from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from muninn.model.errors import InvalidInput
from muninn.model.inputs import MAX_DIMENSION

MAX_VALUES = 1_000_000
"""In one request. A value takes as little as two bytes on the wire, and some hundreds once it is built."""

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
"""By wire type."""


class Schema:
    """One .proto. Each of its messages is an attribute."""

    def __init__(self, package: str, name: str) -> None:
        compiled = files(package).joinpath(f"{name}.binpb").read_bytes()
        (file,) = descriptor_pb2.FileDescriptorSet.FromString(compiled).file
        self.pool = descriptor_pool.DescriptorPool()
        self.file = self.pool.AddSerializedFile(file.SerializeToString())
        for message in self.file.message_types_by_name.values():
            setattr(self, message.name, message_factory.GetMessageClass(message))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self.file.name} has no message {name}.")


def parse(kind: Any, body: bytes, longest_list: int) -> Any:
    """A message of this kind. Its values are counted first, so one that has too many is refused unbuilt.

    Raises `InvalidInput` for that, and `DecodeError` if the bytes are no such message.
    """
    if len(body) > 2 * longest_list:
        try:
            _count_values(kind.DESCRIPTOR, memoryview(body), longest_list, MAX_VALUES)
        except (IndexError, KeyError):
            raise DecodeError from None
    return kind.FromString(body)


def _count_values(described: Any, body: memoryview, longest_list: int, allowed: int) -> int:
    """Walk a message's wire format, and return how many of the `allowed` values are left."""
    fields, lengths, position = described.fields_by_number, Counter[int](), 0
    while position < len(body):
        tag, position = _varint(body, position)
        number, wire_type = divmod(tag, 8)
        field = fields.get(number)
        if wire_type == _VARINT:
            size, position = 0, _varint(body, position)[1]
        elif wire_type == _DELIMITED:
            size, position = _varint(body, position)
        else:
            size = _FIXED_SIZES[wire_type]
        if field and field.type == field.TYPE_FLOAT:  # A vector, which is usually packed into one value.
            lengths[number] += size // 4
            longest = MAX_DIMENSION
        else:
            lengths[number if field else 0] += 1
            longest = longest_list
        if lengths[number if field else 0] > longest:
            name = field.name if field else "The list of unknown fields"
            raise InvalidInput(f"{name} is over the limit of {longest:,} items. Split it.")
        if (allowed := allowed - 1) < 0:
            raise InvalidInput(f"The request is over the limit of {MAX_VALUES:,} values. Send it in parts.")
        if field and field.message_type:
            allowed = _count_values(
                field.message_type, body[position : position + size], longest_list, allowed
            )
        position += size
    return allowed


def _varint(body: memoryview, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte = body[position]
        value, position = value | (byte & 0x7F) << shift, position + 1
        if byte < 0x80:
            return value, position
    raise DecodeError
