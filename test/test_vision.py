from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from samples import apart, as_rigid, memory, model, sensed, surface
from scipy.spatial import KDTree

from monty_ros import AI, Environment
from monty_ros.cortex.emptiness import empty_evidence
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.trail import MAX_VIEWS, Trail
from monty_ros.geometry import invert, look_at, make_pose, transform
from monty_ros.senses.light import white_balance
from monty_ros.senses.vision import VisionSensorModule

MIDDLE = np.array([5.0, 5.0, 0.0])
PLACES = {"mug": (0, 0, 0), "apple": (0, 0.16, 0), "soup_can": (0, -0.16, 0)}


def photograph(places, *eyes, **settings):
    """Frames of objects near the middle of a room, and the objects' true poses."""
    ai = AI()
    with Environment(**settings).add_AI(ai, robot="handheld") as env:
        for what, place in places.items():
            env.add_object(what, MIDDLE + place, (0, 0, what == "mug", 1))  # its handle shows
        poses = [look_at(MIDDLE + eye, np.add(MIDDLE, (0, 0, 0.04))) for eye in eyes]
        return [ai.body.camera.read(pose) for pose in poses], env.truth()


def segments(frame):
    return VisionSensorModule().segment(frame)


def box(folder, name, size):
    trimesh.creation.box(size).export(path := folder / f"{name}.stl")
    return path


@pytest.fixture(scope="module")
def table():
    (frame,), truth = photograph(PLACES, (-0.45, 0, 0.35))
    return frame, truth


@pytest.fixture
def ai():
    ai = AI()
    ai.memory.update(memory(*PLACES, "hammer", "sphere"))
    return ai


def names(ai, frame):
    return {result.object for result in ai.step([frame])}


def test_objects_are_found_on_a_table_with_no_masks(table):
    frame, _ = table
    found = sorted((each.points.mean(0) - MIDDLE for each in segments(frame)), key=lambda p: p[1])
    assert_allclose(np.array(found)[:, :2], [(0, -0.16), (0, 0), (0, 0.16)], atol=0.04)


def test_a_bare_table_has_no_objects():
    (frame,), _ = photograph({}, (-0.4, 0, 0.3))
    assert segments(frame) == []


def test_no_fixed_depth_divides_a_near_table_from_a_far_object():
    """Field report 23."""
    (frame,), _ = photograph({"cereal_box": (0, 0, 0)}, (-1.2, 0, 0.17))
    (segment,) = segments(frame)
    assert frame.depth[frame.depth > 0].min() < 0.4 < 1.1 < np.median(frame.depth[segment.mask])
    assert np.linalg.norm((segment.points - MIDDLE)[:, :2], axis=1).max() < 0.15


@pytest.mark.parametrize("resolution", [1, 0.5])
def test_percepts_lie_on_the_true_surface_within_their_stated_noise(resolution):
    (frame,), truth = photograph({"ball": (0, 0, 0)}, (-0.25, 0.1, 0.25))
    (segment,) = VisionSensorModule(patch_resolution=resolution).segment(frame)
    seen, true = segment.percepts(200).surface, surface("ball").moved(truth["ball"]).surface
    distance, closest = KDTree(true["location"]).query(seen["location"])
    angle = np.arccos(np.clip((seen["normal"] * true["normal"][closest]).sum(1), -1, 1))
    assert len(seen) > 180 and np.median(distance) < 0.001 and np.median(angle) < np.radians(10)
    assert (distance < 3 * seen["location_noise"]).mean() > 0.95
    assert (angle < 3 * seen["normal_noise"]).mean() > 0.95


def test_a_frame_gives_each_object_s_name_and_pose(ai, table):
    frame, truth = table
    results = {result.object: result for result in ai.step([frame])}
    assert results.keys() == truth.keys()
    assert apart("mug", results["mug"].pose, truth["mug"]) < 0.008
    for name, result in results.items():
        centre = model(name).points["location"].mean(0)
        assert_allclose(transform(result.pose, centre), transform(truth[name], centre), atol=0.005)


def test_white_balance_undoes_a_tint_but_not_paint():
    grey = np.random.default_rng(0).uniform(80, 200, (60, 80, 1))
    tint = np.array([1.12, 1, 0.88])
    balanced = white_balance((grey * tint).astype(np.uint8)) * tint
    assert np.ptp(balanced) < 0.03
    for paint in ((1, 0.1, 0.1), (0, 0, 0), (9, 9, 9)):
        image = np.minimum(grey * paint, 255).astype(np.uint8)
        assert_allclose(white_balance(image), 1, atol=0.03)


@pytest.mark.parametrize("light", [(0.6, 0.6, 0.6), (1.0, 0.9, 0.78), (0.8, 0.9, 1.0)])
def test_names_survive_a_change_of_light(ai, table, light):
    frame, truth = table
    assert names(ai, replace(frame, rgb=(frame.rgb * light).astype(np.uint8))) == set(truth)


def test_another_paint_is_not_taken_for_a_change_of_light(ai, table):
    frame, _ = table
    assert "apple" not in names(ai, replace(frame, rgb=frame.rgb[..., ::-1].copy()))


def test_empty_space_rules_out_a_larger_box(tmp_path):
    def nats_and_name(size):
        path = box(tmp_path, "shown", size)
        (frame,), truth = photograph({path: (0, 0, 0)}, (-0.3, -0.25, 0.3))
        (segment,) = segments(frame)
        # The model's near top corner is put on the shown box's, so that all that is seen fits.
        pose = truth["shown"] @ make_pose(np.subtract((0.14, 0.09, 0.05), size) * (0.5, 0.5, -0.5))
        tables, trail = model("box").table(), sensed(segment.percepts(100))
        nats = empty_evidence(tables, trail, tables.objects[0], as_rigid(invert(pose)))
        return nats, names(ai, frame)

    ai = AI()
    ai.memory.update(memory("box"))
    (same, known), (smaller, stranger) = map(
        nats_and_name, [(0.14, 0.09, 0.05), (0.07, 0.05, 0.05)]
    )
    assert smaller < 10 * same - 20 and same <= 0
    assert (known, stranger) == ({"box"}, {None})


def test_a_repeated_frame_does_not_count_twice(ai):
    frames, _ = photograph({"mug": (0, 0, 0)}, (-0.3, 0, 0.3), (0, 0.3, 0.3))
    here, there = (segments(frame)[0].percepts(100) for frame in frames)
    module, weights, evidence = LearningModule(ai.memory.index), [], []
    for percepts in (here, here, here, there):
        module.step(percepts)
        weights.append(module.trail.sensed.weight)
        evidence.append(module.evidence().max())
    assert weights == pytest.approx(np.multiply((1, 1, 1, 2), weights[0]))
    assert evidence[2] == pytest.approx(evidence[0], rel=0.15) and evidence[3] > 1.3 * evidence[0]


def test_a_trail_keeps_only_the_last_views(table):
    trail, percepts = Trail(), segments(table[0])[0].percepts(20)
    for shift in range(2 * MAX_VIEWS):
        trail.add(replace(percepts, empty=percepts.empty._replace(pose=make_pose((shift, 0, 0)))))
    assert list(-trail.sensed.views["pose"][:, 3, 0]) == list(range(MAX_VIEWS, 2 * MAX_VIEWS))


def test_masks_choose_what_is_sensed(ai, table):
    frame, _ = table
    assert segments(replace(frame, masks=())) == []
    mask = min(segments(frame), key=lambda each: abs(each.points[:, 1].mean() - 5)).mask
    assert names(ai, replace(frame, masks=(mask,))) == {"mug"}


@pytest.mark.parametrize("hole", [np.nan, np.inf, -1])
def test_any_mark_for_missing_depth_is_a_hole(table, hole):
    frame, _ = table
    marked = replace(frame, depth=np.where(frame.depth > 0, frame.depth, hole).astype(float))
    assert not frame.depth.all()
    assert np.array_equal(*([each.mask for each in segments(f)] for f in (frame, marked)))


@pytest.mark.parametrize("grey", [False, True])
def test_a_frame_with_no_colour_is_recognised_by_shape(ai, table, grey):
    frame = replace(table[0], rgb=table[0].rgb[..., [1, 1, 1]] if grey else None)
    assert np.isnan(segments(frame)[0].percepts(10).surface["colour"]).all()
    assert {"mug", "soup_can"} <= names(ai, frame)


def test_a_frame_with_no_depth_shows_nothing(table):
    frame, _ = table
    assert segments(replace(frame, depth=0 * frame.depth)) == []
