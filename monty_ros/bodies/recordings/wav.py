"""WAV files, as phones and editors save them."""

import re
from pathlib import Path

import numpy as np
import soundfile

from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import SoundReading

MAX_SECONDS = 600
MAX_SAMPLES = 120_000_000  # over all channels: ten minutes of stereo at 96 kHz
STREAMED = 0x7FFF0000  # a recorder that cannot seek leaves a length like this in the header


def read_wav(path: str | Path) -> SoundReading:
    """A whole file as one reading, from its loudest channel."""
    if not Path(path).is_file():
        raise MontyError(f"There is no file {path}. Check the path.")
    try:
        with Path(path).open("rb") as stream, soundfile.SoundFile(stream) as file:
            _check(path, file)
            channels, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    except OSError as error:
        raise MontyError(f"Cannot read {path}: {error.strerror}.") from error
    except soundfile.LibsndfileError as error:
        raise MontyError(
            f"{path} is not a readable WAV file ({error.error_string.rstrip('.')}). "
            "Export the recording as WAV."
        ) from error
    if not len(channels):
        raise MontyError(f"{path} is empty: it holds no samples. Record it again.")
    if not np.isfinite(channels).all():
        raise MontyError(f"{path} holds samples that are NaN or infinite. Export it again.")
    return SoundReading(samples=_loudest(channels), rate=rate)


def _check(path: str | Path, file: soundfile.SoundFile) -> None:
    # libsndfile reads what is left of a cut-off file, and says so only in its log.
    short = re.search(r"^data *: (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
    if short and int(short[2]) < int(short[1]) < STREAMED:
        raise MontyError(
            f"{path} is cut off: it holds {short[2]} of its {short[1]} bytes of sound. "
            "Copy or export it again."
        )
    if file.frames > MAX_SECONDS * file.samplerate or file.frames * file.channels > MAX_SAMPLES:
        raise MontyError(
            f"{path} is too long: the limits are {MAX_SECONDS} seconds and {MAX_SAMPLES:,} "
            "samples over all channels. Trim it to the knocks."
        )


def _loudest(channels: Array) -> Array:
    """One channel, because a sum would cancel the ring wherever two are out of phase."""
    loudness = [np.diff(channel).var(dtype=float) for channel in channels.T if len(channel) > 1]
    return np.ascontiguousarray(channels[:, np.argmax(loudness or [0])])
