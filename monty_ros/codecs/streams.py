"""Whole readings as the messages that a sensor's driver would publish."""

from collections.abc import Iterator

import numpy as np

from monty_ros.codecs.audio import encode_audio
from monty_ros.codecs.cameras import info_topic
from monty_ros.codecs.headers import SECOND, Fields, Header
from monty_ros.codecs.images import encode_image
from monty_ros.codecs.lenses import encode_lens
from monty_ros.codecs.motion import encode_joints, encode_taxels
from monty_ros.codecs.transforms import encode_transforms
from monty_ros.readings import CameraReading, JointReading, Reading, SoundReading, TouchReading

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
INFO, CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
JOINTS, TF = "sensor_msgs/msg/JointState", "tf2_msgs/msg/TFMessage"
AUDIO, AUDIO_INFO = "audio_common_msgs/msg/AudioDataStamped", "audio_common_msgs/msg/AudioInfo"
CLOCK = "rosgraph_msgs/msg/Clock"

# What a recording holds beside its sensors. Only evaluation reads the truth.
TRUTH, SURFACES, RUN, TICKS = "monty/truth", "monty/truth/surfaces", "monty/run", "monty/ticks"
FOUND = "monty/detections"
OWN_TOPICS = {
    TRUTH: "true poses, to evaluate by",
    SURFACES: "true shapes, to evaluate by",
    RUN: "the run's job and rig, to replay",
    TICKS: "the run's ticks, to replay",
}


def bulk_topics(sensor: str) -> dict[str, str]:
    """Where a reading's large fields go."""
    return {
        "rgb": f"{sensor}/color/image_raw",
        "depth": f"{sensor}/depth/image_raw",
        "samples": f"{sensor}/audio",
    }


def encode_reading(reading: Reading) -> Iterator[tuple[str, str, Fields]]:
    """The topic, type and fields of each message. TF, which comes first, holds the pose."""
    stamp, topics = max(round(reading.stamp * SECOND), 0), bulk_topics(reading.sensor)
    frame = reading.sensor + "_optical_frame" * isinstance(reading, CameraReading)
    frame = reading.frame_id if isinstance(reading, CameraReading) and _at_home(reading) else frame
    header, fixed = Header(stamp, frame).fields, Header(stamp, reading.frame_id)
    if isinstance(reading, CameraReading | TouchReading) and frame != reading.frame_id:
        yield "/tf", TF, {"transforms": encode_transforms(fixed, {frame: reading.pose})}
    match reading:
        case CameraReading():
            lens = header | encode_lens(reading.intrinsics, reading.depth.shape)
            rgb = None if reading.rgb is None else reading.rgb[..., :3]
            for topic, image in (topics["rgb"], rgb), (topics["depth"], reading.depth):
                if image is not None:
                    yield info_topic(topic), INFO, lens
                    yield topic, IMAGE, header | encode_image(image)
        case TouchReading():
            yield f"{reading.sensor}/taxels", CLOUD, header | encode_taxels(reading)
        case SoundReading():
            sound, info = encode_audio(reading)
            yield f"{reading.sensor}/audio_info", AUDIO_INFO, info
            yield topics["samples"], AUDIO, sound | header
        case JointReading():
            if reading.setpoints:
                yield "joint_setpoints", JOINTS, fixed.fields | encode_joints(reading.setpoints)
            yield "joint_states", JOINTS, fixed.fields | encode_joints(reading.positions)


def _at_home(reading: CameraReading) -> bool:
    """Whether its fixed frame is the camera's own, as where there is no TF."""
    return bool((reading.pose == np.eye(4)).all()) and reading.frame_id != "world"
