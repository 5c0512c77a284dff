"""A bag's files, taken as one: its topics, their true counts, and any message on demand."""

import re
import weakref
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import yaml

from monty_ros.bodies.recordings.bags import types
from monty_ros.bodies.recordings.bags.index import Index
from monty_ros.bodies.recordings.bags.storage import CUT, Storage, Topic, open_storage
from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.bodies.recordings.inputs import BAG_METADATA, Kind, bag_files, kind_of
from monty_ros.codecs.headers import Message
from monty_ros.errors import MontyError
from monty_ros.geometry import Array

FILES_KEPT = 3  # open at once, each of which may have been unpacked to disk
MAX_METADATA = 20_000_000  # bytes
MAX_TOPICS = 10_000
MAX_TIME = 2**62  # nanoseconds, which leaves room to add to one
CURE = "`ros2 bag reindex`, `mcap recover` or `rosbag reindex` may mend it."


class Bag:
    """Opening reads it through, and keeps where each message of a type that we use lies."""

    def __init__(self, source: str | Path) -> None:
        self.source = str(source)
        if kind_of(path := Path(source)) not in (Kind.BAG, Kind.OTHER):
            raise MontyError(f"{source}: it is not {Kind.BAG.value}.")
        self.types: dict[str, str] = {}  # by topic
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []  # why it is partial
        self.start = self.end = 0  # the times of its first and last messages, in nanoseconds
        self._kinds: dict[Topic, int] = {}
        self._open: OrderedDict[int, tuple[Storage, ExitStack]] = OrderedDict()
        weakref.finalize(self, _close, self._open)
        path = path.parent if path.name == BAG_METADATA else path
        self._paths, promised = self._list(path) if path.is_dir() else ([path], 0)
        self._rows = self._scan()
        self._topics = [*self._kinds]
        if not self.faults and promised > self.counts.total():
            self.faults.append(f"it has {self.counts.total()} of {promised} messages.")

    def times(self, topic: str) -> Array:
        """When each message of a topic was received, rising, in nanoseconds."""
        return self._rows[topic][:, 0]

    def named(self, *kinds: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(name for name in self._rows if self.types[name] in kinds)

    def read(self, topic: str, number: int) -> Message:
        _, file, chunk, start, size, kind = self._rows[topic][number].tolist()
        with reading(self._paths[file], "a bag"):
            data = self._storage(file).fetch((chunk, start, size))
        return types.deserialize(self._topics[kind], data)

    def messages(self, topic: str) -> Iterator[Message]:
        return (self.read(topic, number) for number in range(len(self.times(topic))))

    def _list(self, folder: Path) -> tuple[list[Path], int]:
        """Its files, and how many messages metadata.yaml says they hold."""
        # A file may be there both compressed and not, if a recorder or a player was cut off.
        present: dict[str, Path] = {}
        for path in sorted(bag_files(folder), key=_numerically):
            present.setdefault(path.name.removesuffix(".zstd"), path)
        if not (folder / BAG_METADATA).exists():
            ros1 = all(re.search(r"_\d+\.bag", name) for name in present)  # which adds dates
            if len(series := {*map(_series, present)}) > 1 and not ros1:
                raise MontyError(f"{folder}: it holds {len(series)} bags. Name one of them.")
            if not any(".bag" in path.suffixes for path in present.values()):
                self.faults.append(f"it has no {BAG_METADATA}, so it may not have been closed.")
            return [*present.values()], 0
        try:
            names, promised = self._read_metadata(folder / BAG_METADATA)
        except (MontyError, yaml.YAMLError, TypeError, KeyError, ValueError, RecursionError):
            self.faults.append(f"its {BAG_METADATA} is damaged.")
            return [*present.values()], 0
        # The first version leaves out the suffix.
        names = [*dict.fromkeys(f"{n}.db3" if f"{n}.db3" in present else n for n in names)]
        self.faults += (f"its file {name!r} is missing." for name in names if name not in present)
        series = {_series(name) for name in names if name in present} or {*map(_series, present)}
        unlisted = [name for name in present if name not in names and _series(name) in series]
        self.faults += (f"its {BAG_METADATA} does not list {name!r}." for name in unlisted)
        return [present[name] for name in (*names, *unlisted) if name in present], promised

    def _read_metadata(self, path: Path) -> tuple[list[str], int]:
        about = yaml.safe_load(read_bytes(path, MAX_METADATA))["rosbag2_bagfile_information"]
        promised = 0
        for entry in about["topics_with_message_count"] or ():
            topic = entry["topic_metadata"]
            self.types[str(topic["name"])] = str(topic["type"])
            promised += int(entry["message_count"])
        return [Path(p).name.removesuffix(".zstd") for p in about["relative_file_paths"]], promised

    def _scan(self) -> dict[str, Array]:
        indices: dict[str, Index] = defaultdict(Index)
        refusals = [MontyError(f"{self.source}: it has no .mcap, .db3 or .bag file.")]
        for file, path in enumerate(self._paths):
            try:
                self._scan_file(file, indices)
            except MontyError as error:
                refusals.append(MontyError(f"{path}: {error}"))
                self.faults.append(f"{path.name!r}: {error}")
        tables = {name: index.close() for name, index in indices.items()}
        if len(refusals) > len(self._paths):
            raise refusals[-1]
        return tables

    def _scan_file(self, file: int, indices: dict[str, Index]) -> None:
        storage = None
        try:
            for topic, time, place in (storage := self._storage(file)).scan():
                time = min(max(time, 0), MAX_TIME)
                self.start = min(self.start, time) if self.counts else time
                self.end = max(self.end, time)
                self.counts[topic.name] += 1
                if topic.type in types.USED and topic.encoding in ("cdr", "ros1"):
                    kind = self._kinds.setdefault(topic, len(self._kinds))
                    indices[topic.name].add(time, file, place, kind)
        except MontyError:
            raise
        except OSError as error:
            if error.errno:  # bz2 raises one without
                raise MontyError(f"{error.strerror}.") from error
            _damaged(storage, error)
        except Exception as error:  # parsers fail on a damaged file with any exception at all
            _damaged(storage, error)
        finally:
            self.types |= {t.name: t.type for t in storage.topics.values()} if storage else {}
        assert storage
        if len(self.types) > MAX_TOPICS:
            raise MontyError(f"it has over {MAX_TOPICS} topics.")
        self.faults += (f"{self._paths[file].name!r}: {why}." for why in sorted(storage.faults))

    def _storage(self, file: int) -> Storage:
        if file not in self._open:
            if len(self._open) == FILES_KEPT:
                self._open.popitem(last=False)[1][1].close()
            with ExitStack() as held:
                self._open[file] = open_storage(self._paths[file], held), held.pop_all()
        self._open.move_to_end(file)
        return self._open[file][0]


def _damaged(storage: Storage | None, error: Exception) -> None:
    if not (storage and storage.topics):
        raise MontyError(f"it is cut off, damaged or not a bag ({error}). {CURE}") from error
    if CUT not in storage.faults:
        storage.faults.add("it is cut short or damaged")


def _series(name: str) -> str:
    """What the files of one split bag have in common."""
    return re.sub(r"(_\d+)?\.\w+(\.active)?$", "", name)


def _numerically(path: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _close(files: dict[int, tuple[Storage, ExitStack]]) -> None:
    for _, held in files.values():
        held.close()
