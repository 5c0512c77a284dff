"""Messages as bytes, and back. We bring the definitions of every type that we use."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from monty_ros.bodies.recordings.bags.storage import ZSTD, Bytes, Topic, inflate
from monty_ros.codecs.headers import Fields, Message
from monty_ros.codecs.streams import AUDIO, AUDIO_INFO, CLOUD, COMPRESSED, IMAGE, INFO, JOINTS, TF
from monty_ros.errors import MontyError

OLD_TF, BARE_AUDIO = "tf/msg/tfMessage", "audio_common_msgs/msg/AudioData"
TEXT, NUMBER = "std_msgs/msg/String", "std_msgs/msg/Float32"
TRANSFORM = "geometry_msgs/msg/Transform"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
USED = {IMAGE, COMPRESSED, INFO, CLOUD, JOINTS, TF, OLD_TF, TEXT, TRANSFORM, NUMBER}
USED |= {AUDIO, BARE_AUDIO, AUDIO_INFO}
MAX_SPARE = 64  # bytes after a message

# Those that rosbags lacks.
DEFINITIONS = {
    BARE_AUDIO: "uint8[] data",
    AUDIO: "std_msgs/Header header, AudioData audio",
    AUDIO_INFO: "uint8 channels, uint32 sample_rate, string sample_format, uint32 bitrate, "
    "string coding_format",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center, geometry_msgs/Vector3 size",
    "vision_msgs/msg/ObjectHypothesis": "string class_id, float64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis, "
    "geometry_msgs/PoseWithCovariance pose",
    "vision_msgs/msg/Detection3D": "std_msgs/Header header, ObjectHypothesisWithPose[] results, "
    "BoundingBox3D bbox, string id",
    DETECTIONS: "std_msgs/Header header, Detection3D[] detections",
}


def deserialize(topic: Topic, data: Bytes) -> Message:
    try:
        if topic.encoding == "ros1":
            return _ros1_store(topic.type, topic.definition).deserialize_ros1(data, topic.type)
        if data[:4] == ZSTD:  # which no CDR begins with
            data = inflate("zstd", data)
        return read_cdr(topic.type, data)[0]
    except MontyError:
        raise
    except Exception as error:
        raise MontyError(f"a message on {topic.name!r} is no {topic.type} ({error}).") from error


def read_cdr(kind: str, data: Bytes) -> tuple[Message, int]:
    """The message, and how many bytes it takes. rclpy leaves spare ones, which rosbags refuses."""
    store = ros2_store()
    about = store.get_msgdef(kind)
    read = {b"\0\0": about.deserialize_cdr_be, b"\0\1": about.deserialize_cdr_le}.get(
        bytes(data[:2])
    )
    if read is None:
        raise ValueError("it is not CDR")
    message, size = read(memoryview(data)[4:], 0, about.cls, store)
    if not 0 <= len(data) - 4 - size <= MAX_SPARE:
        raise ValueError("its size is wrong")
    return message, 4 + size


def serialize(kind: str, fields: Fields) -> memoryview:
    return ros2_store().serialize_cdr(build(kind, fields), kind)


def definition(kind: str) -> str:
    return ros2_store().generate_msgdef(kind, ros_version=2)[0]


def build(kind: str, fields: Fields, store: Typestore | None = None) -> Message:
    """A message from the fields that the codecs give. Those left out are zero or empty."""
    store = store or ros2_store()
    shapes = store.fielddefs[kind][1]
    return store.types[kind](*(_value(shape, fields.get(name), store) for name, shape in shapes))


@cache
def ros2_store() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    return _with(store, {kind: text.replace(", ", "\n") for kind, text in DEFINITIONS.items()})


@cache
def _ros1_store(kind: str, text: str) -> Typestore:
    """A bag's own definition may add fields to the standard one, as RealSense's does."""
    store, standard = _with(get_typestore(Stores.EMPTY), {kind: text}), ros2_store().fielddefs
    for name, (_, fields) in store.fielddefs.items():
        usual = standard.get(TF if name == OLD_TF else name, ((), ()))[1]
        if lost := {field for field, _ in usual} - {field.lower() for field, _ in fields}:
            raise ValueError(f"its {name} has no {min(lost)}")
    return store


def _with(store: Typestore, definitions: dict[str, str]) -> Typestore:
    parsed = (get_types_from_msg(text, kind) for kind, text in definitions.items())
    store.register({kind: fields for each in parsed for kind, fields in each.items()})
    return store


def _value(shape: Any, given: Any, store: Typestore) -> Any:
    node, about = shape
    if node == Nodetype.NAME:
        return build(about, given or {}, store)
    if node == Nodetype.BASE:
        return given if given is not None else "" if about[0] == "string" else 0
    item, length = about
    if given is None:
        given = [_value(item, None, store)] * length if node == Nodetype.ARRAY else []
    if item[0] == Nodetype.NAME or item[1][0] == "string":
        return [_value(item, each, store) for each in given]
    return (
        np.frombuffer(given, np.uint8) if isinstance(given, bytes) else np.array(given, item[1][0])
    )
