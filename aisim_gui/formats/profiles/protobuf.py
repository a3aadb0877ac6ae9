"""The little of the protobuf wire format that a Chakra trace needs. Malformed data raises ValueError or IndexError."""

from collections.abc import Iterator

_VARINT, _FIXED_64, _LENGTH, _FIXED_32 = 0, 1, 2, 5
Value = int | bytes


def varint(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """Return the number at a position, and the position after it."""
    number = 0
    for shift in range(0, 70, 7):
        byte, at = data[at], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    raise ValueError("a number is too long")


def fields(message: bytes) -> Iterator[tuple[int, Value]]:
    """Yield the number and the value of each field. A fixed-width value is given as an unsigned number."""
    at, end = 0, len(message)
    while at < end:
        key, at = (message[at], at + 1) if message[at] < 0x80 else varint(message, at)
        if (wire_type := key & 7) in (_VARINT, _LENGTH):
            number, at = (message[at], at + 1) if message[at] < 0x80 else varint(message, at)
        elif wire_type in (_FIXED_64, _FIXED_32):
            number = 8 if wire_type == _FIXED_64 else 4
        else:
            raise ValueError("a field has an unknown type")
        if wire_type == _VARINT:
            yield key >> 3, number
            continue
        if (at := at + number) > end:
            raise ValueError("a field runs past its message")
        value = message[at - number : at]
        yield key >> 3, value if wire_type == _LENGTH else int.from_bytes(value, "little")


def numbers(value: Value) -> Iterator[int]:
    """Yield the items of a repeated field, packed or not."""
    if isinstance(value, int):
        yield value
        return
    at = 0
    while at < len(value):
        number, at = varint(value, at)
        yield number
