import numpy as np
import pytest
from samples import apart, memory, model, random_pose, sensed, walk

from monty_ros.cortex.pairs import KEYS, SHAPES, build_pairs, describe, pose_of, tally
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.vectors import as_matrix, surface_frame
from monty_ros.geometry import invert


def frame_of(point):
    return surface_frame(tuple(point["location"].tolist()), tuple(point["normal"].tolist()), 0.0)


def cloud(rng):
    return Percepts.at(rng.uniform(0, 0.2, (300, 3)), rng.normal(size=(300, 3)))


def described(points):
    frame = frame_of(points[0])
    return np.array([describe(frame, other) for other in points[1:]]).T


@pytest.mark.parametrize("seed", range(5))
def test_a_rigid_move_keeps_shapes_and_turns_all_bearings_alike(seed):
    rng = np.random.default_rng(seed)
    percepts = cloud(rng)
    shapes, bearings = described(percepts.surface)
    moved_shapes, moved_bearings = described(percepts.moved(random_pose(rng)).surface)
    assert (shapes == moved_shapes).mean() > 0.99  # rounding may cross a bin's edge
    assert len(set(shapes)) > 100 and shapes.max() < SHAPES
    turns = np.exp(2j * np.pi * (moved_bearings - bearings)[shapes >= 0] / 256)
    assert np.abs(np.angle(turns / turns.mean())).max() < np.radians(4)


def test_bearings_agree_with_arctan2():
    points = cloud(np.random.default_rng(0)).surface
    shapes, bearings = described(points)
    x, y, _ = np.array(frame_of(points[0]))[:3] @ (points["location"][1:] - points["location"][0]).T
    errors = np.angle(np.exp(2j * np.pi * bearings / 256) / (x + 1j * y))
    assert np.abs(errors[shapes >= 0]).max() < np.radians(2)


def test_pairs_too_near_or_far_have_no_shape():
    locations = np.outer([0, 0, 1e-4, 100, np.nan], (1, 0, 0))
    assert (described(Percepts.at(locations, np.ones((5, 3))).surface)[0] == -1).all()


def test_each_entry_is_a_real_pair_of_that_shape():
    table = model("mug").table()
    pairs = build_pairs(table)
    keys = table.points[pairs.keys[0, : pairs.key_counts[0]]]
    assert pairs.starts[-1] == len(pairs.entries) and len(keys) <= KEYS
    for i in np.random.default_rng(0).integers(len(pairs.entries), size=30):
        shape = np.searchsorted(pairs.starts, i, "right") - 1
        key, bearing = divmod(int(pairs.entries[i]), 256)
        frame = frame_of(keys[key])
        assert (shape, bearing) in [describe(frame, other) for other in keys]


def test_a_tally_recovers_a_known_pose_whatever_else_is_in_memory():
    rng = np.random.default_rng(0)
    tables, pairs = memory("box", "banana", "mug").index.shapes
    pose = random_pose(rng)
    trail, errors = sensed(walk("banana", pose, rng, 80)), []
    for reference in range(40):
        _, ways = tally(pairs, trail, reference)
        found = pose_of(tables, pairs, trail.percepts[reference], ways[1])
        errors.append(apart("banana", invert(as_matrix(np.array(found))), pose))
    assert np.mean(np.array(errors) < 0.02) > 0.4  # a random turn is far further off
