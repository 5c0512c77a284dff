"""What the fingertip's firmware and its host say to each other. See docs/fingertip.md."""

import struct
from binascii import crc_hqx
from typing import NamedTuple

import numpy as np

from monty_ros.geometry import Array

BAUD = 1_000_000
VERSION = 1
RATE = 200  # frames a second
ROWS, COLUMNS = 16, 8
TAXELS = ROWS * COLUMNS
FULL_SCALE = 1024  # counts

_END, _ESC = b"\xc0", b"\xdb"
_ESC_END, _ESC_ESC = b"\xdb\xdc", b"\xdb\xdd"
_FRAME = struct.Struct(f"<IBBB{TAXELS * 5 // 4}s")
_TAP = struct.Struct("<IB")
_LONGEST = 4 * _FRAME.size  # bytes with no END in them that are worth keeping


class Frame(NamedTuple):
    sequence: int  # frames since the board was reset
    flags: int
    stops: int  # presses of the button, modulo 256
    taps: int  # likewise
    packed: bytes

    @property
    def stopped(self) -> bool:
        return bool(self.flags & 1)

    @property
    def counts(self) -> Array:
        """By taxel. Four low bytes are followed by one that holds their top two bits each."""
        groups = np.frombuffer(self.packed, np.uint8).reshape(-1, 5).astype(int)
        return (groups[:, :4] | (groups[:, 4:] >> (6, 4, 2, 0) & 3) << 8).ravel()


def seal(body: bytes, version: int = VERSION) -> bytes:
    """A body as it goes on the line."""
    data = bytes([version]) + body
    data += crc_hqx(data, 0xFFFF).to_bytes(2, "big")
    return _END + data.replace(_ESC, _ESC_ESC).replace(_END, _ESC_END) + _END


def tap_command(sequence: int, milliseconds: int) -> bytes:
    return seal(_TAP.pack(sequence, milliseconds))


class Parser:
    """Finds the sound frames in a stream. How the stream is chunked makes no difference."""

    def __init__(self) -> None:
        self.other_version: int | None = None  # of the last sound frame that was not ours
        self._rest = b""

    def feed(self, data: bytes) -> list[Frame]:
        *pieces, rest = (self._rest + data).split(_END)
        self._rest = rest[:_LONGEST]
        frames = []
        for piece in filter(None, pieces):
            plain = piece.replace(_ESC_END, _END).replace(_ESC_ESC, _ESC)
            sound = 3 < len(piece) < _LONGEST and crc_hqx(plain, 0xFFFF) == 0
            if sound and plain[0] == VERSION and len(plain) == _FRAME.size + 3:
                frames.append(Frame(*_FRAME.unpack_from(plain, 1)))
            elif sound and plain[0] != VERSION:
                self.other_version = plain[0]
        return frames
