"""Bags of RealSense's own recorder, which keeps extrinsics and depth units in topics of its own."""

import re

from monty_ros.bodies.recordings.bags import types
from monty_ros.bodies.recordings.bags.bag import Bag
from monty_ros.codecs import streams
from monty_ros.codecs.headers import Header
from monty_ros.codecs.transforms import Transforms, encode_transforms
from monty_ros.geometry import invert, make_pose

STREAM = re.compile(r"/(device_\d+)/(sensor_\d+)/(\w+)/(image/data|tf/\d+)", re.ASCII)


def stream(topic: str) -> str:
    """A name for the topic's frame, as the recorder calls them all "0". Empty for other bags."""
    return f"{found[1]}/{found[3]}" if (found := STREAM.fullmatch(topic)) else ""


def add_extrinsics(bag: Bag, transforms: Transforms) -> None:
    """Each carries the device's reference frame into a stream's."""
    for topic in filter(stream, bag.named(types.TRANSFORM)):
        t, q = (message := bag.read(topic, 0)).translation, message.rotation
        pose = invert(make_pose((t.x, t.y, t.z), (q.x, q.y, q.z, q.w)))
        links = encode_transforms(Header(0, topic.split("/")[1]), {stream(topic): pose})
        transforms.add(types.build(streams.TF, {"transforms": links}), static=True)


def depth_scale(bag: Bag, topic: str) -> float:
    """Millimetres in a unit of its depth."""
    found = STREAM.fullmatch(topic)
    units = f"/{found[1]}/{found[2]}/option/Depth Units/value" if found else ""
    return round(1000 * bag.read(units, 0).data, 6) if units in bag.named(types.NUMBER) else 1.0
