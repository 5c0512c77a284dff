import numpy as np
import pytest
from samples import apart, memory, model, random_pose, sensed, walk

from monty_ros.cortex.pairs import BEARINGS, KEYS, SHAPES, build_pairs, describe, partners_of
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.shortlist import plausibility
from monty_ros.cortex.tally import pose_of, tally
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
    turns = np.exp(2j * np.pi * (moved_bearings - bearings)[shapes >= 0] / BEARINGS)
    assert np.abs(np.angle(turns / turns.mean())).max() < np.radians(5)


def test_bearings_agree_with_arctan2():
    points = cloud(np.random.default_rng(0)).surface
    shapes, bearings = described(points)
    x, y, _ = np.array(frame_of(points[0]))[:3] @ (points["location"][1:] - points["location"][0]).T
    errors = np.angle(np.exp(2j * np.pi * bearings / BEARINGS) / (x + 1j * y))
    assert np.abs(errors[shapes >= 0]).max() < np.radians(2.7)


def test_pairs_too_near_or_far_have_no_shape():
    locations = np.outer([0, 0, 1e-4, 100, np.nan], (1, 0, 0))
    assert (described(Percepts.at(locations, np.ones((5, 3))).surface)[0] == -1).all()


def test_each_entry_is_a_real_pair_of_that_shape():
    table = model("mug").table()
    pairs = build_pairs(table)
    keys = table.points[pairs.keys["point"]]
    spans = np.array([partners_of(pairs, pairs.objects[0], shape) for shape in range(-1, SHAPES)])
    shapes = np.repeat(np.arange(-1, SHAPES), spans[:, 1] - spans[:, 0])
    assert len(shapes) == len(pairs.partners) and len(keys) <= KEYS
    for i in 0, -1, *np.random.default_rng(0).integers(len(shapes), size=30):
        key, bearing = divmod(int(pairs.partners[i]["way"]), BEARINGS)
        frame = frame_of(keys[key])
        assert (shapes[i], bearing) in [describe(frame, other) for other in keys]


def test_a_tally_recovers_a_known_pose_whatever_else_is_in_memory():
    rng = np.random.default_rng(0)
    tables, pairs, _, objects = memory("box", "banana", "mug").index.shapes
    pose = random_pose(rng)
    trail, errors = sensed(walk("banana", pose, rng, 80)), []
    for reference in range(40):
        _, ways = tally(pairs, trail, reference, objects)
        found = pose_of(tables, pairs, trail.percepts[reference], 1, ways[1])
        errors.append(apart("banana", invert(as_matrix(np.array(found))), pose))
    assert np.mean(np.array(errors) < 0.02) > 0.4  # a random turn is far further off


@pytest.mark.parametrize("coloured", [True, False])
def test_the_object_that_is_sensed_is_the_most_plausible(coloured):
    names, rng = ("box", "banana", "mug", "sphere", "hammer"), np.random.default_rng(0)
    profiles = memory(*names).index.shapes.profiles
    for number, name in enumerate(names):
        percepts = walk(name, random_pose(rng), rng, 40)
        percepts.surface["colour"] += 0 if coloured else np.nan
        assert plausibility(profiles, sensed(percepts)).argmax() == number
