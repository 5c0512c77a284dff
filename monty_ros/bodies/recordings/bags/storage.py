"""One file of a bag: MCAP, sqlite3 or ROS 1.

Each is read from its start, and never by its own index or summary: a power loss takes those first.
"""

import bz2
import os
import shutil
import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Schema
from rosbags.rosbag1.reader import Header, RecordType, normalize, read_uint32

from monty_ros.errors import MontyError

MAX_RECORD = 2**30  # bytes of one message or chunk, once decompressed
CHUNKS_KEPT = 4
ZSTD = b"\x28\xb5\x2f\xfd"
CUT = "it is cut short"

Bytes = bytes | memoryview
Place = tuple[int, int, int]  # a compressed chunk's offset or 0; a start within it; a size


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str  # "cdr" or "ros1", of those that can be decoded
    definition: str = ""  # of a ROS 1 type, as those vary between programs


class Storage:
    """`scan` goes through the messages once. After that, `fetch` gets any of them by its place."""

    def __init__(self, path: Path, held: ExitStack) -> None:
        self.path, self.held = path, held
        self.topics: dict[int, Topic] = {}
        self.faults: set[str] = set()

    def scan(self) -> Iterator[tuple[Topic, int, Place]]:
        """With the time of each, in nanoseconds. It may raise anything at a damaged record."""
        raise NotImplementedError

    def fetch(self, place: Place) -> Bytes:
        raise NotImplementedError


class Chunked(Storage):
    def __init__(self, path: Path, held: ExitStack) -> None:
        super().__init__(path, held)
        self.file, self.size = held.enter_context(path.open("rb")), path.stat().st_size
        self._inflated = lru_cache(CHUNKS_KEPT)(self._inflate)
        held.callback(self._inflated.cache_clear)

    def fetch(self, place: Place) -> Bytes:
        chunk, start, size = place
        if chunk:
            return memoryview(self._inflated(chunk))[start : start + size]
        return os.pread(self.file.fileno(), size, start)

    def _inflate(self, chunk: int) -> bytes:
        raise NotImplementedError


class Mcap(Chunked):
    MAGIC = b"\x89MCAP0\r\n"
    RECORD, MESSAGE = struct.Struct("<BQ"), struct.Struct("<HIQQ")
    CHUNK = struct.Struct("<QQQII")  # two times, its full size, its CRC, and its codec's length

    def scan(self) -> Iterator[tuple[Topic, int, Place]]:
        self._types: dict[int, str] = {}
        self.file.seek(len(self.MAGIC))
        yield from self._records(self.file, self.size, outer=True)

    def _records(
        self, stream: BinaryIO, end: int, chunk: int = 0, outer: bool = False
    ) -> Iterator[tuple[Topic, int, Place]]:
        """Those of the file, which are `outer`, or of a chunk."""
        while (start := stream.tell() + self.RECORD.size) <= end:
            opcode, size = self.RECORD.unpack(stream.read(self.RECORD.size))
            if opcode == Opcode.CHUNK and outer:
                yield from self._chunk(start, whole=start + size <= end)
            elif not opcode or start + size > end:
                stream.seek(start - self.RECORD.size)
                break
            elif opcode == Opcode.MESSAGE:
                channel, _, time, _ = self.MESSAGE.unpack(stream.read(head := self.MESSAGE.size))
                yield self.topics[channel], time, (chunk, start + head, size - head)
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(stream))
                self._types[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                found = Channel.read(ReadDataStream(stream))
                kind = self._types.get(found.schema_id, "")
                self.topics.setdefault(found.id, Topic(found.topic, kind, found.message_encoding))
            elif opcode == Opcode.FOOTER and outer:
                return
            stream.seek(min(start + size, end))
        if outer:
            self.faults.add(CUT)
        elif stream.tell() != end:  # many writers leave out the checksum that would show this
            raise EOFError

    def _chunk(self, at: int, whole: bool) -> Iterator[tuple[Topic, int, Place]]:
        """A damaged chunk is passed over. Of one that is cut short, what is there is kept."""
        try:
            codec, crc, start, size = self._chunk_header(at)
            data = self._inflate(at) if codec or crc else b""
            if whole and crc and zlib.crc32(data) != crc:
                raise ValueError("its checksum is wrong")
            if codec:
                yield from self._records(BytesIO(data), len(data), at)
            else:  # in place, which steps over the images
                self.file.seek(start)
                yield from self._records(self.file, min(start + size, self.size))
        except MontyError:
            raise
        except Exception:
            self.faults.add("a chunk of it is damaged" if whole else CUT)

    def _chunk_header(self, at: int) -> tuple[str, int, int, int]:
        self.file.seek(at)
        *_, crc, length = self.CHUNK.unpack(self.file.read(self.CHUNK.size))
        codec, size = struct.unpack(f"<{length}sQ", self.file.read(min(length, 32) + 8))
        return codec.decode(), crc, self.file.tell(), size

    def _inflate(self, chunk: int) -> bytes:
        codec, _, start, size = self._chunk_header(chunk)
        return inflate(codec, self.file.read(_within_limit(min(size, self.size - start))))


class Ros1(Chunked):
    MAGIC = b"#ROSBAG V2.0\n"

    def scan(self) -> Iterator[tuple[Topic, int, Place]]:
        self.file.seek(len(self.MAGIC))
        header = Header.read(self.file)
        if header.get("encryptor"):
            raise MontyError("it is encrypted. Run `rosbag decrypt` on it.")
        self._chunks_left = header.get_uint32("chunk_count")
        if not 0 < header.get_uint64("index_pos") <= self.size:
            self.faults.add(CUT)
        self.file.seek(read_uint32(self.file), os.SEEK_CUR)
        yield from self._records(self.file, self.size, 0)

    def _records(
        self, stream: BinaryIO, end: int, chunk: int
    ) -> Iterator[tuple[Topic, int, Place]]:
        while (at := stream.tell()) < end:
            header, size = Header.read(stream), read_uint32(stream)
            if not (header or self._chunks_left):
                return  # some writers leave zeros before the index
            kind, start = header.get_uint8("op"), stream.tell()
            if kind == RecordType.CHUNK and not chunk:
                self._chunks_left -= 1
                if header["compression"] == b"none":
                    continue  # its records follow, even if its size was never filled in
                data = self._inflate(at)
                yield from self._records(BytesIO(data), len(data), at)
            elif start + size > end:
                raise EOFError
            elif kind == RecordType.MSGDATA:
                topic = self.topics[header.get_uint32("conn")]
                yield topic, header.get_time("time"), (chunk, start, size)
            elif kind == RecordType.CONNECTION:
                stream.seek(start - 4)
                about, name = Header.read(stream), normalize(header.get_string("topic"))
                text = about["message_definition"].decode(errors="replace")
                topic = Topic(name, about.get_string("type").replace("/", "/msg/"), "ros1", text)
                self.topics.setdefault(header.get_uint32("conn"), topic)
            stream.seek(start + size)

    def _inflate(self, chunk: int) -> bytes:
        self.file.seek(chunk)
        codec = Header.read(self.file).get_string("compression")
        size = read_uint32(self.file) or self.size - self.file.tell()
        return inflate(codec, self.file.read(_within_limit(size)))


class Sqlite(Storage):
    MAGIC = b"SQLite format 3\0"

    def __init__(self, path: Path, held: ExitStack) -> None:
        super().__init__(path, held)
        with path.open("rb") as file:
            page, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\0"))
        page, size, access = 2**16 if page < 512 else page, path.stat().st_size, "immutable=1"
        logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).is_file()]
        if size % page or size < page * pages:
            self.faults.add(CUT)
        if size % page or any(log.stat().st_size for log in logs):
            # SQLite would fill half a page with zeros, and recovers from a log only by writing.
            folder, access = _scratch(held), "mode=rw"
            for each in path, *logs:
                shutil.copyfile(each, folder / each.name)
            os.truncate(path := folder / path.name, size - size % page)
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?{access}", uri=True)
        held.callback(self._database.close)
        self._database.execute("PRAGMA writable_schema = ON")  # or it refuses a file that is short

    def scan(self) -> Iterator[tuple[Topic, int, Place]]:
        query = self._database.execute
        for number, *about in query("SELECT id, name, type, serialization_format FROM topics"):
            self.topics[number] = Topic(*map(str, about))
        rows = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT ?"
        last = -1
        try:
            for last, topic, time, _ in query(rows, (-1, -1)):
                yield self.topics[topic], int(time), (0, last, 0)
        except sqlite3.DatabaseError:
            # The cursor reads a row ahead, and so loses the last one that was whole.
            for row, topic, time, _ in query(rows, (last, 1)):
                yield self.topics[topic], int(time), (0, row, 0)
            raise

    def fetch(self, place: Place) -> Bytes:
        row = self._database.execute("SELECT data FROM messages WHERE id = ?", (place[1],))
        return memoryview(row.fetchone()[0])


def open_storage(path: Path, held: ExitStack) -> Storage:
    """By its first bytes. One that is compressed as a whole is unpacked to a temporary file."""
    with path.open("rb") as file:
        start = file.read(16)
        if start.startswith(ZSTD):
            file.seek(0)
            path = _scratch(held) / "unpacked"
            with path.open("w+b") as plain:
                with suppress(zstandard.ZstdError):  # what is missing is noticed when it is read
                    shutil.copyfileobj(_unzstd(file), plain, 2**17)
                plain.seek(0)
                start = plain.read(16)
    for kind in Mcap, Ros1, Sqlite:
        if start.startswith(kind.MAGIC):
            return kind(path, held)
    raise MontyError("it is no MCAP, sqlite3 or ROS 1 bag." if start else "the file is empty.")


def inflate(codec: str, data: Bytes) -> bytes:
    """As much as there is, if the data is cut short."""
    codecs: dict[str, Callable[[], Any]] = {
        "": lambda: data,
        "zstd": lambda: b"".join(_pieces(_unzstd(data))),
        "lz4": lambda: lz4.frame.LZ4FrameDecompressor().decompress(data),
        "bz2": lambda: bz2.BZ2Decompressor().decompress(data, MAX_RECORD + 1),
    }
    if codec not in codecs:
        raise MontyError(f"it is compressed as {codec!r}, and not as zstd, lz4 or bz2.")
    _within_limit(len(plain := codecs[codec]()))
    return plain


def _unzstd(source: BinaryIO | Bytes) -> BinaryIO:
    return zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)


def _pieces(stream: BinaryIO) -> Iterator[bytes]:
    while piece := stream.read(2**22):
        _within_limit(stream.tell())
        yield piece


def _within_limit(size: int) -> int:
    if size > MAX_RECORD:
        raise MontyError(f"it has a chunk or message past the limit of {MAX_RECORD >> 30} GiB.")
    return size


def _scratch(held: ExitStack) -> Path:
    return Path(held.enter_context(TemporaryDirectory(prefix="monty-bag-")))
