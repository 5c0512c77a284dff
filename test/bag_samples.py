"""Bags for the tests, written by rosbags' own writers in each of the forms that users bring."""

import sqlite3
import struct
from contextlib import closing
from functools import cache

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from monty_ros.bodies.recordings.bags import types
from monty_ros.codecs.headers import SECOND, Header
from monty_ros.codecs.images import encode_image
from monty_ros.codecs.lenses import encode_lens
from monty_ros.codecs.streams import COMPRESSED, IMAGE, INFO, TF
from monty_ros.codecs.transforms import encode_transforms
from monty_ros.readings import CameraReading, Intrinsics

EPOCH = 1_700_000_000 * SECOND
COLOUR, DEPTH = "/camera/color/image_raw", "/camera/depth/image_raw"
FORMS = (
    *("mcap", "mcap storage", "mcap message", "mcap file"),
    *("sqlite3", "sqlite3 message", "sqlite3 file", "ros1", "ros1 bz2", "ros1 lz4"),
)


def noise(count, shape=(48, 64)):
    """Frames a tenth of a second apart, with depth in whole millimetres."""
    rng, lens = np.random.default_rng(0), Intrinsics(60, 60, shape[1] / 2, shape[0] / 2)
    return [
        CameraReading(
            stamp=n / 10,
            depth=np.divide(rng.integers(500, 1500, shape), 1000, dtype=np.float32),
            rgb=rng.integers(0, 256, (*shape, 3), np.uint8),
            intrinsics=lens,
        )
        for n in range(count)
    ]


def camera(frames, prefix="/camera", encoding="raw", frame_id="optical"):
    """Each message is its topic, type, time and fields."""
    for frame in frames:
        time = EPOCH + round(frame.stamp * SECOND)
        header = Header(time, frame_id).fields
        for stream, (suffix, kind, fields) in _images(frame, encoding).items():
            lens = encode_lens(frame.intrinsics, frame.depth.shape)
            yield f"{prefix}/{stream}/camera_info", INFO, time, header | lens
            yield f"{prefix}/{stream}/image_raw{suffix}", kind, time, header | fields


def link(parent, child, pose, seconds=0.0, topic="/tf"):
    time = EPOCH + round(seconds * SECOND)
    return topic, TF, time, {"transforms": encode_transforms(Header(time, parent), {child: pose})}


def write_bag(folder, messages, form="mcap"):
    """Returns the path to give as an INPUT."""
    storage, _, compression = form.partition(" ")
    if storage == "ros1":
        folder, store = folder.with_suffix(".bag"), _noetic()
        writer, serialize = rosbag1.Writer(folder), store.serialize_ros1
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        store, plugin = types.ros2_store(), rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(folder, version=9, storage_plugin=plugin)
        serialize = store.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, kind, time, fields in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            if storage == "ros1" and kind == INFO:
                fields = {k.upper() if len(k) == 1 else k: v for k, v in fields.items()}
            writer.write(
                connections[topic], time, serialize(types.build(kind, fields, store), kind)
            )
    return folder


def as_humble(folder):
    """Take the definitions out of a sqlite3 bag, and add a topic of a type that nobody knows."""
    with closing(sqlite3.connect(next(folder.glob("*.db3")))) as database, database:
        database.executescript(
            """DROP TABLE message_definitions; DROP TABLE metadata; DROP TABLE schema;
            ALTER TABLE topics DROP COLUMN type_description_hash;
            INSERT INTO topics VALUES (99, '/secret', 'acme_msgs/msg/Secret', 'cdr', '');
            INSERT INTO messages (topic_id, timestamp, data)
                SELECT 99, min(timestamp), x'00010000ff' FROM messages;"""
        )
    metadata = folder / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("version: 9", "version: 5"))


@cache
def _noetic():
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


def _images(frame, encoding):
    millimetres = np.round(1000 * frame.depth).astype(np.uint16)
    if encoding == "compressed":
        colour = {"format": "rgb8; png compressed bgr8", "data": _png(frame.rgb[..., ::-1])}
        data = struct.pack("<iff", 0, 0, 0) + _png(millimetres)
        depth = {"format": "16UC1; compressedDepth png", "data": data}
        return {
            "color": ("/compressed", COMPRESSED, colour),
            "depth": ("/compressedDepth", COMPRESSED, depth),
        }
    colour, depth = encode_image(frame.rgb), encode_image(frame.depth, encoding != "float")
    if encoding == "bgr":
        colour = encode_image(frame.rgb[..., ::-1]) | {"encoding": "bgr8"}
        depth |= {"encoding": "mono16"}
    return {"color": ("", IMAGE, colour), "depth": ("", IMAGE, depth)}


def _png(image):
    return cv2.imencode(".png", image)[1].tobytes()
