"""How fast a 30 Hz camera bag is read, and recognised."""

import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from monty_ros import files
from monty_ros.ai import AI
from monty_ros.bodies.recordings.bags.writer import BagWriter
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.codecs.headers import SECOND
from monty_ros.codecs.streams import encode_reading
from monty_ros.warmup import warm_eye, warm_mind

RATE = 30
MAX_FRAMES = 60  # of the scene


def time_bag(scene: Path, model: Path | None, seconds: float) -> dict[str, float | None]:
    """The bag goes back and forth through a scene's frames. Times include opening it."""
    frames = [frame.reading for frame in islice(open_recording(scene), MAX_FRAMES)]
    frames += frames[-2:0:-1]
    count, recognising = round(seconds * RATE), None
    with TemporaryDirectory() as folder:
        with BagWriter(path := Path(folder) / "camera.mcap") as bag:
            for n in range(count):
                for topic, kind, fields in encode_reading(
                    replace(frames[n % len(frames)], stamp=n / RATE)
                ):
                    bag.write(topic, kind, n * SECOND // RATE, fields)
        began = time.perf_counter()
        read = sum(1 for _ in open_recording(path))
        reading = time.perf_counter() - began
        if model:
            warm_mind(ai := AI().load(model))
            warm_eye()
            began = time.perf_counter()
            list(files.recognize_recording(ai, open_recording(path)))
            recognising = time.perf_counter() - began
        return {
            "frames": read,
            "bag_mb": path.stat().st_size / 1e6,
            "decoding_times_real_time": count / RATE / reading,
            "recognising_times_real_time": recognising and count / RATE / recognising,
        }
