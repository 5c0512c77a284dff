"""The RealSense's driver on a real recording, and the microphone's on PortAudio."""

import json
import os
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from monty_ros.bodies.hardware import microphone
from monty_ros.bodies.hardware.microphone import Microphone
from monty_ros.bodies.hardware.realsense import RealSense, undistortion
from monty_ros.errors import MontyError

BAG = "bags/ros1/realsense_single_depth_color_640x480.bag"
RECORD = """
import itertools, json, time
from monty_ros.bodies.hardware.microphone import BLOCK, Microphone, list_microphones
ticks = itertools.count()  # a file gives its blocks at once, so the clock sets their pace
ear = Microphone(clock=lambda: time.sleep(BLOCK) or 100 + BLOCK * next(ticks))
while len(ear._blocks) < 10:
    time.sleep(0.001)
ear.close()
sound = ear.read()
print(json.dumps([list_microphones(), sound.rate, sound.stamp, sound.samples[:4000].tolist()]))
"""


def need(module):
    try:
        return import_module(module)
    except (ImportError, OSError) as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {module}: {error}")


def recorded(bag, stream):
    with AnyReader([bag]) as reader:
        wanted = [c for c in reader.connections if c.topic.endswith(f"{stream}_0/image/data")]
        return [reader.deserialize(raw, c.msgtype).data for c, _, raw in reader.messages(wanted)]


def test_a_realsense_gives_metres_registered_to_colour(data):
    need("pyrealsense2")
    pose = np.diag([1.0, -1, -1, 1])
    with closing(RealSense(data / BAG, clock=lambda: 5.0)) as camera:
        frame = next(filter(None, (camera.read(pose, "base", wait=2) for _ in range(30))))
    frame.check()
    assert camera.name == "Intel RealSense D435"
    assert (frame.stamp, frame.frame_id) == (5, "base") and frame.pose is pose
    assert frame.intrinsics == pytest.approx((613.2, 613.4, 319.9, 239.2), abs=0.1)
    assert any(np.array_equal(frame.rgb.ravel(), image) for image in recorded(data / BAG, "Color"))
    raw = recorded(data / BAG, "Depth")[0].view("<u2").reshape(480, 640) / 1000
    # The depth lens is wider, so colour sees only the middle of its image.
    middle = cv2.resize(raw[90:390, 120:520], (640, 480), interpolation=cv2.INTER_NEAREST)

    def misfit(other):
        return np.mean(abs(frame.depth - other)[(frame.depth > 0) & (other > 0)])

    assert misfit(middle) < min(0.1, misfit(raw) / 2)


def test_a_lens_is_undistorted_as_opencv_would():
    rs = need("pyrealsense2")
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 640, 480, 380, 385, 322, 236
    lens.model, lens.coeffs = rs.distortion.brown_conrady, [-0.056, 0.065, 0.001, -0.001, -0.02]
    k = np.array([(380, 0, 322), (0, 385, 236), (0, 0, 1.0)])
    maps = cv2.initUndistortRectifyMap(k, np.array(lens.coeffs), None, k, (640, 480), cv2.CV_32FC1)
    assert np.abs(np.subtract(undistortion(lens), maps)).max() < 0.05
    assert np.abs(maps[0] - np.arange(640)).max() > 3


def test_a_realsense_that_is_missing_or_falls_silent_says_so(data, tmp_path):
    need("pyrealsense2")
    with pytest.raises(MontyError, match="Give a recording"):
        RealSense(tmp_path / "none.bag")
    now = [0.0]
    with closing(RealSense(data / BAG, clock=lambda: now[0])) as camera:
        camera._pipeline.get_active_profile().get_device().as_playback().pause()
        with pytest.raises(MontyError, match="has stopped"):
            for now[0] in range(0, 1000, 10):
                camera.read()


@pytest.mark.parametrize(
    ("device", "module", "extra"),
    [(RealSense, "pyrealsense2", "realsense"), (Microphone, "sounddevice", "microphone")],
)
def test_a_missing_extra_is_named(monkeypatch, device, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MontyError, match=rf"pip install 'monty_ros\[{extra}\]'"):
        device()


def through_alsa(folder, configuration):
    need("sounddevice")
    (folder / "asound.conf").write_text(configuration)
    env = os.environ | {"ALSA_CONFIG_PATH": str(folder / "asound.conf")}
    command = [sys.executable, "-c", RECORD]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs ALSA")
def test_portaudio_delivers_what_alsa_plays_into_it(tmp_path):
    played = np.random.default_rng(0).uniform(-1, 1, 50_000).astype(np.float32)
    played.tofile(tmp_path / "in.raw")
    device = f'type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{tmp_path}/in.raw"'
    done = through_alsa(tmp_path, f"pcm.!default {{ {device} }}")
    names, rate, stamp, samples = json.loads(done.stdout)
    assert (names, rate) == (["default"], 44100) and stamp >= 100
    assert samples == played[:4000].tolist()
    (tmp_path / "in.raw").unlink()
    assert "Plug one in" in through_alsa(tmp_path, f"pcm.!default {{ {device} }}").stderr


def test_stamps_count_samples_through_jitter_and_start_again_after_a_gap(monkeypatch):
    now, rng, streams = [50.0], np.random.default_rng(0), []

    def stream(*_, callback):
        streams.append(callback)
        return SimpleNamespace(start=lambda: None)

    found = {"name": "USB", "default_samplerate": 48000.0}
    library = SimpleNamespace(query_devices=lambda *_: found, InputStream=stream)
    monkeypatch.setattr(microphone, "_sounddevice", lambda: library)
    ear = Microphone(clock=lambda: now[0])

    def deliver(start, blocks, overflow=False):
        for n in range(blocks):
            now[0] = start + 0.02 * (n + 1) + (n and rng.uniform(0, 0.04))
            status = SimpleNamespace(input_overflow=overflow and not n)
            streams[0](np.full((960, 1), n, np.float32), 960, None, status)

    assert ear.read() is None
    deliver(50, 10)
    deliver(50.26, 5, overflow=True)
    first, second = ear.read(), ear.read()
    assert (first.stamp, second.stamp) == pytest.approx((50, 50.26))
    assert first.samples[::960].tolist() == [*range(10)] and len(second.samples) == 4800
    now[0] += 3
    with pytest.raises(MontyError, match="USB has stopped"):
        ear.read()
