"""audio_common's messages. Only uncompressed sound is any use: MP3 smears a knock."""

import numpy as np

from monty_ros.codecs.headers import SECOND, Fields, Header, Message
from monty_ros.errors import MontyError
from monty_ros.readings import SoundReading

# By format: the type of a sample, its value at silence, and full scale.
_FORMATS = {
    "U8": ("u1", 2**7, 2**7),
    "S16LE": ("<i2", 0, 2**15),
    "S16BE": (">i2", 0, 2**15),
    "S32LE": ("<i4", 0, 2**31),
    "F32LE": ("<f4", 0, 1),
}


def decode_audio(message: Message, info: Message) -> SoundReading:
    """From AudioDataStamped and the AudioInfo that describes it. Channels are mixed."""
    if info.coding_format.lower() not in ("wave", "wav", "pcm", "raw"):
        raise MontyError(f"the sound is {info.coding_format!r}. Capture it with format:=wave.")
    if info.sample_format not in _FORMATS:
        raise MontyError(f"samples are {', '.join(_FORMATS)}, not {info.sample_format!r}.")
    kind, silence, scale = _FORMATS[info.sample_format]
    data, channels = np.frombuffer(message.audio.data, np.uint8), int(info.channels)
    if not channels or len(data) % (channels * np.dtype(kind).itemsize):
        raise MontyError(f"{len(data)} bytes are not {channels} channels of {info.sample_format}.")
    samples = data.view(kind).reshape(-1, channels).mean(axis=1, dtype=np.float32)
    return SoundReading(
        stamp=Header.of(message).stamp / SECOND,
        samples=(samples - silence) / scale,
        rate=int(info.sample_rate),
    )


def encode_audio(reading: SoundReading) -> tuple[Fields, Fields]:
    """AudioDataStamped and AudioInfo."""
    data = reading.samples.astype("<f4").tobytes()
    return Header(round(reading.stamp * SECOND), reading.sensor).fields | {
        "audio": {"data": data}
    }, {
        "channels": 1,
        "sample_rate": reading.rate,
        "sample_format": "F32LE",
        "coding_format": "wave",
    }
