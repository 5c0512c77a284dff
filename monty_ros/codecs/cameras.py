"""A depth camera's four topics, as readings."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from monty_ros.codecs.headers import JUMP, SECOND, Header, Message
from monty_ros.codecs.images import decode_colour, decode_depth
from monty_ros.codecs.lenses import Lens, register, scaled
from monty_ros.codecs.transforms import MissingTransform, Transforms
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import CameraReading

KEPT = 10  # images of each stream that may wait for their partner, or for their transform
SLOP = 0.02  # seconds between the colour and the depth of one frame


class Topics(NamedTuple):
    colour: str  # empty for depth alone
    depth: str


PRESETS = {
    "default": Topics("camera/color/image_raw", "camera/depth/image_raw"),
    "realsense": Topics("/camera/camera/color/image_raw", "/camera/camera/depth/image_rect_raw"),
    "orbbec": Topics("/camera/color/image_raw", "/camera/depth/image_raw"),
    "oak": Topics("/oak/rgb/image_raw", "/oak/stereo/image_raw"),
    "zed": Topics("/zed/zed_node/rgb/color/rect/image", "/zed/zed_node/depth/depth_registered"),
}


def is_compressed(topic: str) -> bool:
    return topic.endswith(("/compressed", "/compressedDepth"))


def info_topic(topic: str) -> str:
    """It lies beside the image's."""
    return "/".join([*topic.split("/")[: -1 - is_compressed(topic)], "camera_info"])


class Stream:
    """The last few images of one topic, and its lens."""

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.images: deque[tuple[Header, Message]] = deque(maxlen=KEPT)
        self.lens: Lens | None = None

    def add(self, image: Message) -> None:
        header = Header.of(image)
        if self.images and header.stamp < self.images[-1][0].stamp - JUMP:
            self.images.clear()
        self.images.append((header, image))

    def calibrate(self, info: Message) -> None:
        words = self.topic.replace("/", "_").split("_")
        self.lens = Lens.of(info, rectified="rect" in words or "registered" in words)

    def forget(self, until: int) -> None:
        self.images = deque((each for each in self.images if each[0].stamp > until), KEPT)


class Camera:
    """Pairs colour with depth, and places them in `fixed_frame`: by default, their tree's root."""

    def __init__(
        self, topics: Topics, transforms: Transforms, fixed_frame: str = "", slop: float = SLOP
    ) -> None:
        self.colour, self.depth = Stream(topics.colour), Stream(topics.depth)
        self.transforms, self.fixed_frame, self.slop = transforms, fixed_frame, slop
        self.depth_scale = 1.0  # for whole numbers that are not millimetres
        self.trouble = ""  # why images are waiting

    def read(
        self, after: float = -1, until: float = math.inf
    ) -> tuple[Header, CameraReading] | None:
        """The newest whole frame between two stamps, if there is one. Older ones are dropped."""
        for (header, depth), (eye, colour) in self._pairs(after, until):
            try:
                between, fixed, pose = self.locate(header, eye)
            except MissingTransform as missing:
                self.trouble = str(missing)
                continue
            self.trouble = ""
            self.depth.forget(header.stamp)
            self.colour.forget(eye.stamp)
            header = Header(header.stamp, fixed)
            return header, self.decode(header, depth, colour, between, pose)
        return None

    def locate(self, depth: Header, colour: Header) -> tuple[Array, str, Array]:
        """The pose of depth in colour's frame; the fixed frame; and colour's pose in that."""
        between = self._between(depth, colour)
        fixed = self.fixed_frame or self.transforms.root(colour.frame_id)
        return between, fixed, self.transforms.lookup(fixed, colour.frame_id, depth.stamp)

    def _pairs(self, after: float, until: float) -> Iterator[tuple[tuple[Header, Message], ...]]:
        depths = [each for each in reversed(self.depth.images) if after < each[0].stamp <= until]
        for header, depth in depths if self.depth.lens else ():
            if not self.colour.topic:
                yield (header, depth), (header, None)
            elif self.colour.images and self.colour.lens:
                gaps = [abs(other.stamp - header.stamp) for other, _ in self.colour.images]
                if min(gaps) <= self.slop * SECOND:
                    yield (header, depth), self.colour.images[gaps.index(min(gaps))]
                elif len(depths) == KEPT and not self.trouble:
                    self.trouble = f"no colour and depth are stamped within {self.slop} s."

    def _between(self, depth: Header, colour: Header) -> Array:
        try:
            return self.transforms.lookup(colour.frame_id, depth.frame_id, depth.stamp)
        except MissingTransform as missing:
            raise MissingTransform(
                f"depth is not aligned to colour, and {missing} Publish that transform, or use "
                "the aligned topic, such as aligned_depth_to_color/image_raw."
            ) from missing

    def decode(
        self, header: Header, image: Message, colour: Message, between: Array, pose: Array
    ) -> CameraReading:
        assert self.depth.lens
        lens, rgb = self.depth.lens, None
        depth = lens.undistort(decode_depth(image))
        if self.depth_scale != 1:
            depth *= np.float32(self.depth_scale)
        if colour is not None and (eye := self.colour.lens):
            if (rgb := decode_colour(colour)) is not None:
                rgb = eye.undistort(rgb)
            if eye[:2] != lens[:2] or not np.allclose(between, np.eye(4)):
                eye = _no_finer(eye, lens)
                depth, lens = register(depth, lens.intrinsics, between, eye), eye
                rgb = None if rgb is None else cv2.resize(rgb, eye.size, None, 0, 0, cv2.INTER_AREA)
        return CameraReading(
            stamp=header.stamp / SECOND,
            frame_id=header.frame_id,
            pose=pose,
            depth=depth,
            rgb=rgb,
            intrinsics=lens.intrinsics,
        )


def _no_finer(eye: Lens, depth: Lens) -> Lens:
    """Depth that was spread over finer pixels would be a staircase."""
    share = min(depth.intrinsics.fx / eye.intrinsics.fx, 1)
    width, height = (round(share * side) for side in eye.size)
    if min(width, height) < 1:
        raise MontyError("the focal lengths of colour and depth are too far apart to be true.")
    return Lens(scaled(eye.intrinsics, width / eye.size[0], height / eye.size[1]), (width, height))
