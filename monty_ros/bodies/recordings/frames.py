"""What every recording gives, whatever its format: camera frames in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from monty_ros.actions import Result
from monty_ros.geometry import Array, invert, orientation_of
from monty_ros.readings import CameraReading, Reading

if TYPE_CHECKING:
    from monty_ros.bodies.recordings.bags.bag import Bag

OPTICAL = "camera"  # the frame of answers that are wanted as the camera sees them


class Frame(NamedTuple):
    source: str  # the INPUT as given
    number: int  # the BOP image id, or the depth image's index in a bag
    reading: CameraReading
    optical: bool = False  # answers are wanted in the camera's frame, and not in the reading's

    @property
    def frame_id(self) -> str:
        """The frame that answers are reported in."""
        return OPTICAL if self.optical else self.reading.frame_id

    @property
    def eye(self) -> Array:
        """The camera's pose in the frame that answers are reported in."""
        return np.eye(4) if self.optical else self.reading.pose

    def report(self, result: Result) -> Result:
        """A Result in the reading's fixed frame, as the user is to get it."""
        result = replace(result, source=self.source, frame=self.number, frame_id=self.frame_id)
        if not self.optical or result.pose is None:
            return result
        pose = invert(self.reading.pose) @ result.pose
        position, orientation = pose[:3, 3].tolist(), orientation_of(pose).tolist()
        return replace(result, position=tuple(position), orientation=tuple(orientation))


@dataclass(frozen=True)
class Recording:
    """It can be gone through many times. A frame is decoded only when it is reached."""

    source: str
    numbers: Sequence[int]  # of its frames, in order
    read: Callable[[Sequence[int]], Iterator[Frame]]  # those of some rising numbers that are whole
    posed: bool  # the poses follow the camera. If not, they are constant even while it moves
    faults: list[str] = field(default_factory=list)  # why it is partial; reading may add more
    contacts: Callable[[], Iterator[Reading]] | None = None  # touch and sound, if it has no camera
    bag: "Bag | None" = None  # which it is read from

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Frame]:
        return self.read(self.numbers)
