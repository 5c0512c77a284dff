"""Headers. Stamps stay whole nanoseconds here, so that they pass through a node unchanged."""

from typing import Any, NamedTuple

Message = Any
Fields = dict[str, Any]

SECOND = 10**9
JUMP = SECOND // 2  # a stream that goes back by more than this has begun again


class Header(NamedTuple):
    stamp: int
    frame_id: str = ""

    @classmethod
    def of(cls, message: Message) -> "Header":
        """ROS 1 wrote frames with a leading slash."""
        return cls(decode_time(message.header.stamp), message.header.frame_id.lstrip("/"))

    @property
    def fields(self) -> Fields:
        return {"header": {"stamp": encode_time(self.stamp), "frame_id": self.frame_id}}


def decode_time(time: Message) -> int:
    return int(time.sec) * SECOND + int(time.nanosec)


def encode_time(nanoseconds: int) -> Fields:
    return dict(zip(("sec", "nanosec"), divmod(nanoseconds, SECOND), strict=True))
