"""The packets of the two servo protocols. Hosts and servos frame them alike."""

from abc import ABC, abstractmethod
from typing import NamedTuple

PING, READ, WRITE, DEFER, ACT, RESTART, SYNC_READ, SYNC_WRITE = 1, 2, 3, 4, 5, 8, 0x82, 0x83
BROADCAST = 0xFE
STATUS = 0x55  # in place of a Dynamixel's instruction, it marks a reply
LONGEST = 1024  # bytes that a Dynamixel's packet may claim to hold


class Packet(NamedTuple):
    id: int
    code: int  # a request's instruction, or a reply's error bits
    data: bytes


class Scan(NamedTuple):
    packets: list[Packet]
    torn: bool  # whether stray bytes follow a packet, which may then have passed by chance
    rest: bytes  # the start of a packet, perhaps


class Framing(ABC):
    header: bytes
    word: int  # bytes of an address or a count
    prefix: int  # bytes up to the end of the length

    @abstractmethod
    def request(self, packet: Packet) -> bytes: ...

    def reply(self, packet: Packet) -> bytes:
        return self.request(packet)

    def as_reply(self, packet: Packet) -> Packet | None:
        """What `scan` found, as a reply, if it can be one."""
        return packet

    def scan(self, data: bytes) -> Scan:
        """Every sound packet in the bytes, in order."""
        packets: list[Packet] = []
        at, torn = 0, False
        while at < len(data):
            if self.header.startswith(data[at : at + len(self.header)]):
                if at + self.prefix > len(data):
                    break
                if size := self._size(data[at : at + self.prefix]):
                    if at + size > len(data):
                        break
                    if packet := self._open(data[at : at + size]):
                        packets.append(packet)
                        at += size
                        continue
            at, torn = at + 1, bool(packets)
        return Scan(packets, torn, data[at:])

    @abstractmethod
    def _size(self, prefix: bytes) -> int:
        """Of the whole packet, or 0 if none begins so."""

    @abstractmethod
    def _open(self, frame: bytes) -> Packet | None: ...


class Feetech(Framing):
    header, word, prefix = b"\xff\xff", 1, 4

    def request(self, packet: Packet) -> bytes:
        body = bytes((packet.id, len(packet.data) + 2, packet.code)) + packet.data
        return self.header + body + bytes((~sum(body) & 0xFF,))

    def _size(self, prefix: bytes) -> int:
        return 4 + prefix[3] if prefix[2] != 0xFF and prefix[3] >= 2 else 0

    def _open(self, frame: bytes) -> Packet | None:
        return Packet(frame[2], frame[4], frame[5:-1]) if sum(frame[2:]) & 0xFF == 0xFF else None


class Dynamixel(Framing):
    """Protocol 2.0."""

    header, word, prefix = b"\xff\xff\xfd\x00", 2, 7

    def request(self, packet: Packet) -> bytes:
        body = (bytes((packet.code,)) + packet.data).replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        frame = self.header + bytes((packet.id,)) + (len(body) + 2).to_bytes(2, "little") + body
        return frame + _crc(frame)

    def reply(self, packet: Packet) -> bytes:
        return self.request(Packet(packet.id, STATUS, bytes((packet.code,)) + packet.data))

    def as_reply(self, packet: Packet) -> Packet | None:
        is_reply = packet.code == STATUS and packet.data
        return Packet(packet.id, packet.data[0], packet.data[1:]) if is_reply else None

    def _size(self, prefix: bytes) -> int:
        length = int.from_bytes(prefix[5:], "little")
        return 7 + length if 3 <= length <= LONGEST else 0

    def _open(self, frame: bytes) -> Packet | None:
        body = frame[7:-2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
        return Packet(frame[4], body[0], body[1:]) if _crc(frame[:-2]) == frame[-2:] else None


def _remainder(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return value


_REMAINDERS = [_remainder(byte) for byte in range(256)]


def _crc(data: bytes) -> bytes:
    value = 0
    for byte in data:
        value = (value << 8 & 0xFFFF) ^ _REMAINDERS[value >> 8 ^ byte]
    return value.to_bytes(2, "little")
