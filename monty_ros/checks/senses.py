"""The checkers of sensor modules and agents, on made-up readings whose truth is known."""

from dataclasses import replace
from itertools import islice

import numpy as np

from monty_ros.checks.needs import POSE, need, need_percepts
from monty_ros.components.container import Factory
from monty_ros.components.roles import Ear, Eye, Feeler, protocol_of
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.timbre import SOUND_SIZE
from monty_ros.geometry import transform
from monty_ros.readings import CameraReading, Intrinsics, SoundReading, TouchReading
from monty_ros.senses.taxels import lay_out

MAX_BATCHES = 10_000  # of a scan
RATE = 48_000


def check_agent(make: Factory) -> None:
    agent = make()
    need(isinstance(agent.sensor, str) and agent.sensor, "it must name the `sensor` that it reads")
    for module in agent.modules:
        need(protocol_of(module) is agent.interface, "its modules must follow its `interface`")
        _check_module(module)


def check_sensor_module(make: Factory) -> None:
    _check_module(make())


def _check_module(module: Eye | Ear | Feeler) -> None:
    if isinstance(module, Eye):
        _check_eye(module)
    elif isinstance(module, Ear):
        _check_ear(module)
    else:
        _check_feeler(module)


def _check_eye(eye: Eye) -> None:
    """It looks down on a block on a table."""
    depth, rgb = np.full((120, 160), 0.5, np.float32), np.full((120, 160, 3), 120, np.uint8)
    depth[45:75, 60:100], rgb[45:75, 60:100] = 0.44, (200, 40, 30)
    lens, top = Intrinsics(160, 160, 79.5, 59.5), transform(POSE, np.array([0, 0, 0.44]))
    reading = CameraReading(depth=depth.copy(), rgb=rgb.copy(), intrinsics=lens, pose=POSE)

    segments = eye.segment(reading)
    need(len(segments), "segment must find a block on a table, half a metre away")
    for segment in segments:
        apart = np.linalg.norm(segment.points - top, axis=1)
        need(len(apart) and apart.max() < 0.15, "a segment's points must be in the fixed frame")
        need_percepts(some := segment.percepts(8), "a segment", top, 0.15)
        need(0 < len(some) <= 8, "a segment's percepts(8) must give from 1 to 8")
        need(some.surface["normal"][:, 2].mean() > 0, "normals must point out of the surface")
        batches = [*islice(segment.scan(), MAX_BATCHES)]
        need(0 < len(batches) < MAX_BATCHES, "a segment's scan must give percepts, and then end")
        need_percepts(batches[0], "a scan", top, 0.15)
        need(len(segment.union(segments).points), "union must give a segment")
    need_percepts(whole := eye.lattice(reading), "lattice", top, 0.5)
    need(len(whole) and whole.empty, "lattice must give the block, and the `empty` space seen")
    same = np.array_equal(reading.depth, depth) and np.array_equal(np.asarray(reading.rgb), rgb)
    need(same, "it must not change a reading, which other modules share: copy it")
    need(len(eye.segment(replace(reading, rgb=None))), "it must take a frame with no colour")
    blank = replace(reading, depth=np.zeros_like(depth))
    need(not eye.segment(blank) and not eye.lattice(blank), "no depth must give no percepts")


def _check_feeler(feeler: Feeler) -> None:
    """A fingertip is at rest, is pressed on its end, and is let go."""
    positions, normals = lay_out(0.005, 0.004, 96, np.array([0.01]), 8)
    bell, rng = np.exp(12 * (normals[:, 2] - 1)), np.random.default_rng(0)
    felt = []
    for tick, newtons in enumerate([0.0] * 10 + [0.5, 1, 2, 4, 4] + [0] * 5):
        forces = newtons * bell / bell.sum() + rng.normal(0, 1e-4, len(bell))
        reading = TouchReading(
            positions=positions, normals=normals, forces=forces, noise=1e-4, pose=POSE
        )
        felt.append(feeler.sense(replace(reading, stamp=tick / 10)))
        need_percepts(felt[-1], "sense", POSE[:3, 3], 0.02)
    need(not any(map(len, felt[:10])), "a finger at rest must give no percepts")
    need(len(touched := Percepts.join(felt).surface), "a press of 4 N must give a percept")
    need(touched["normal"][:, 2].mean() > 0.5, "normals must point out of what is touched")


def _check_ear(ear: Ear) -> None:
    """A second of quiet, and then one knock."""
    time = np.arange(RATE) / RATE
    ring = sum(np.sin(2 * np.pi * hz * time) for hz in (620, 1480, 3100)) * np.exp(-30 * time)
    samples = np.append(np.zeros(RATE), 0.2 * ring)
    samples += np.random.default_rng(0).normal(0, 1e-4, len(samples))
    heard = [
        ear.sense(SoundReading(samples=part.astype(np.float32), rate=RATE, stamp=tick / 10))
        for tick, part in enumerate(np.split(samples, 20))
    ]
    heard.append(ear.flush())
    for stamps, sounds in heard:
        shaped = np.shape(sounds) == (len(stamps), SOUND_SIZE)
        need(shaped, f"it must give stamps (N,) and sounds (N, {SOUND_SIZE})")
    stamps = np.concatenate([stamps for stamps, _ in heard])
    need(len(stamps) == 1, f"one knock must be heard once, not {len(stamps)} times")
    need(abs(stamps[0] - 1) < 0.05, "a knock's stamp must be its onset, on the readings' clock")
