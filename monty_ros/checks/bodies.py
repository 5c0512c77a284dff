"""The checkers of bodies, arms and data sources. None of them moves a real motor."""

import math
import tempfile
from itertools import islice
from pathlib import Path

from monty_ros.ai import AI
from monty_ros.checks.needs import Untried, need
from monty_ros.components.container import Factory
from monty_ros.components.settings import config
from monty_ros.motor.rig import Rig
from monty_ros.readings import CameraReading, Reading

TICKS = 3
FRAMES = 3


def check_body(make: Factory) -> None:
    embodiment, ai = make(), AI()
    need(isinstance(embodiment.real, bool), "`real` must be True or False")
    if embodiment.real:
        raise Untried("It is real, so it was built but not opened.")
    with embodiment.embody(ai, _robot(), False):
        need(ai.body is not None, "embody must call ai.attach(body)")
        assert ai.body is not None
        need(isinstance(ai.body.rig, Rig), "its body must have a `rig`")
        stamps: dict[str, float] = {}
        for _ in range(TICKS):
            for reading in (readings := ai.body.read()):
                need(isinstance(reading, Reading), "its body must read a list of Readings")
                need(reading.stamp >= stamps.get(reading.sensor, -math.inf), "stamps must rise")
                stamps[reading.sensor] = reading.stamp
            ai.body.perform(ai.step(readings))
        need(stamps, f"its body must give a reading within {TICKS} ticks")


def check_arm(make: Factory, port: str | Path | None) -> None:
    if port is None:
        raise Untried("It was not opened. Give its port as --sample: it is read, and never moved.")
    rig = Rig.load(_robot())
    with make(str(port), rig, config("bodies.hardware").get("calibration") or None) as arm:
        limits, positions, states = arm.limits(), arm.positions(), arm.read()
    for joint in rig.joints:
        known = joint in limits and joint in positions and joint in states
        need(known, f"limits, positions and read must each have the rig's joint {joint}")
        low, high = limits[joint]
        need(-4 * math.pi <= low < high <= 4 * math.pi, "limits must be (low, high), in radians")
        need(low - 0.2 <= positions[joint] <= high + 0.2, "positions must be within the limits")
        need(abs(states[joint].position - positions[joint]) < 0.1, "read must agree with positions")


def check_data_source(make: Factory, sample: str | Path | None) -> None:
    source = make()
    with tempfile.TemporaryDirectory() as folder:
        need(not source.reads(Path(folder)), "it must not claim an empty folder")
        (mesh := Path(folder, "mug.obj")).write_text("v 0 0 0\n")
        need(not source.reads(mesh), "it must not claim a mesh")
    if sample is None:
        raise Untried("It has read nothing. Give a recording as --sample.")
    need(source.reads(Path(sample)), f"it must say that it reads {sample}")
    recording = source.open(str(sample), False, (), 0.0)
    numbers = [*recording.numbers]
    need(numbers and numbers == sorted({*numbers}), "a recording's `numbers` must rise")
    frames = [*islice(recording, FRAMES)]
    given = [frame.number for frame in frames]
    need(given and given == sorted({*given} & {*numbers}), "its frames must follow its `numbers`")
    for frame in frames:
        need(isinstance(frame.reading, CameraReading), "a frame must hold a CameraReading")
        frame.reading.check()
        need(frame.source == str(sample), "a frame's `source` must be the input as given")
    again = [frame.number for frame in recording.read([frames[-1].number])]
    need(again == [frames[-1].number], "`read` must give just the frames that are asked for")


def _robot() -> str:
    return config("run.robot") or "so101"
