import struct

import numpy as np
import pytest
import soundfile

from monty_ros.bodies.recordings import wav
from monty_ros.bodies.recordings.wav import read_wav
from monty_ros.errors import MontyError

TONE = 0.5 * np.sin(np.arange(4000) / 5)


@pytest.fixture
def path(tmp_path):
    soundfile.write(tmp_path / "knock é.wav", TONE, 8000)
    return tmp_path / "knock é.wav"


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("depth", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_depth_reads_alike(path, container, depth):
    soundfile.write(path, TONE, 22050, depth, format=container)
    reading = read_wav(path)
    assert (reading.rate, reading.samples.dtype) == (22050, np.float32)
    np.testing.assert_allclose(reading.samples, TONE, atol=0.01)


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (0, 0, 0.1, 1, 0, 0)])
def test_no_mix_of_channels_loses_the_sound(path, gains):
    soundfile.write(path, np.outer(TONE, gains), 8000)
    np.testing.assert_allclose(abs(read_wav(path).samples), abs(TONE), atol=1e-3)


def test_extra_chunks_are_skipped(path):
    plain, extra = path.read_bytes(), b"JUNK" + struct.pack("<I", 5) + b"hello\0"
    body = plain[8:36] + extra + plain[36:] + extra
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    np.testing.assert_allclose(read_wav(path).samples, TONE, atol=1e-3)


def test_a_streamed_file_has_no_length_and_is_not_cut_off(path):
    plain, unknown = path.read_bytes(), b"\xff" * 4
    path.write_bytes(plain[:4] + unknown + plain[8:40] + unknown + plain[44:])
    assert len(read_wav(path).samples) == len(TONE)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no file"),
        (lambda path: path.write_bytes(b""), "not a readable WAV"),
        (lambda path: path.write_text("knock, knock" * 20), "not a readable WAV"),
        (lambda path: path.write_bytes(path.read_bytes()[:3000]), "cut off"),
        (lambda path: soundfile.write(path, [], 8000), "empty"),
        (lambda path: soundfile.write(path, [0, np.nan], 8000, "FLOAT"), "NaN"),
        (lambda path: soundfile.write(path, np.zeros(10 * wav.MAX_SECONDS + 1), 10), "too long"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(path, spoil, cause):
    spoil(path)
    with pytest.raises(MontyError, match=cause) as error:
        read_wav(path)
    assert path.name in str(error.value)
