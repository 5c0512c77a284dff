"""The benchmarks of cost. Only what they count is checked, and never a time."""

import numpy as np
import pytest

from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.bench_frames import TRACKED, bench_frames
from monty_ros.evaluation.bench_scale import bench_scale
from monty_ros.evaluation.multitude import multitude
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.speed import bench_speed
from monty_ros.teaching.lessons import learn


def test_a_multitude_is_of_distinct_objects_and_repeats_by_seed():
    def made(seed):
        meshes = (make() for make in multitude(find_meshes(only=["mug"]), 10, seed).values())
        middle = np.zeros(9, int), np.full((9, 3), 1 / 3)
        return [mesh.vertices.tobytes() + mesh.rgb(*middle).tobytes() for mesh in meshes]

    assert len(set(made(0))) == 10 and made(0) == made(0) != made(1)


def test_rescaled_and_recoloured_copies_are_told_from_their_original():
    few, many = bench_scale(find_meshes(only=["banana"]), objects=4).values()
    assert (few.objects, few.correct, many.objects, many.correct) == (1, 1, 4, 4)


def test_frames_are_counted_as_new_and_as_tracked(tmp_path):
    meshes = find_meshes(only=["mug"])
    learn(meshes["mug"], model := tmp_path / "mug.monty")
    new, tracked = bench_frames([*write_scenes(meshes, tmp_path, 1)], model).values()
    assert (new.frames, tracked.frames) == (1, TRACKED)


def test_only_the_groups_that_are_named_are_timed():
    assert [timing.name.split()[0] for timing in bench_speed(["senses"])] == 2 * ["hear"] + 2 * [
        "feel"
    ]
    with pytest.raises(MontyError, match="vision"):
        bench_speed(["visoin"])
