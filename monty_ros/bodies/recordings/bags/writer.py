"""Writing standard MCAP: ROS 2 messages, with their definitions."""

from collections import Counter
from pathlib import Path

from mcap.writer import CompressionType, Writer

from monty_ros.bodies.recordings.bags import types
from monty_ros.bodies.recordings.bags.storage import Bytes
from monty_ros.codecs.headers import Fields
from monty_ros.errors import MontyError

# As rosbag2 notes it, so that `ros2 bag play` gives these to a listener that comes late.
LATCHED = (
    "- {history: 1, depth: 100, reliability: 1, durability: 1, liveliness: 1, "
    "deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0}, "
    "liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions: false}"
)


def check_new(path: str | Path) -> Path:
    path = Path(path)
    if path.suffix != ".mcap":
        raise MontyError(f"{path}: a recording's name ends in .mcap.")
    if path.exists():
        raise MontyError(f"{path} exists, and is never written over. Choose another name.")
    return path


class BagWriter:
    """A megabyte at a time goes to disk, so little is lost if it is never closed."""

    def __init__(self, path: str | Path) -> None:
        try:
            check_new(path).parent.mkdir(parents=True, exist_ok=True)
            self._file = Path(path).open("xb")  # noqa: SIM115
        except OSError as error:
            raise MontyError(f"{path}: {error.strerror}.") from error
        self.counts: Counter[str] = Counter()
        self._writer = Writer(self._file, compression=CompressionType.LZ4)
        self._writer.start("ros2", "monty_ros")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def write(self, topic: str, kind: str, time: int, message: Fields | Bytes) -> None:
        """A codec's fields, or CDR. The time is in nanoseconds."""
        if kind not in self._schemas:
            text = types.definition(kind).encode()
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", text)
        if topic not in self._channels:
            name, qos = "/" + topic.lstrip("/"), LATCHED * topic.endswith("tf_static")
            self._channels[topic] = self._writer.register_channel(
                name, "cdr", self._schemas[kind], {"offered_qos_profiles": qos}
            )
        data = types.serialize(kind, message) if isinstance(message, dict) else message
        self._writer.add_message(self._channels[topic], time, bytes(data), time)
        self.counts[topic] += 1

    def close(self) -> None:
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
