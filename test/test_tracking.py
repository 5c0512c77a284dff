"""Whole views with no masks, one at a time and in a row."""

from dataclasses import replace

import numpy as np
import pytest
from samples import apart, memory

from monty_ros import AI, Environment
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.cortex.flow import SAMPLE, flow
from monty_ros.cortex.lattice import Lattice, spread
from monty_ros.cortex.parts import Parts, groups
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.scoring import score_scenes
from monty_ros.files import recognize
from monty_ros.geometry import look_at
from monty_ros.senses.vision import VisionSensorModule
from monty_ros.teaching.lessons import learn

MIDDLE = np.array([5.0, 5.0, 0.0])
EYE = -0.45, 0, 0.35


def photograph(things, eyes=(EYE,)):
    """Frames of (name, place) things on a floor, and their true poses."""
    ai = AI()
    with Environment().add_AI(ai, robot="handheld") as env:
        for what, place in things:
            env.add_object(what, MIDDLE + place, (0, 0, 1, 1))  # a mug's handle shows
        poses = [look_at(MIDDLE + eye, np.add(MIDDLE, (0, 0, 0.04))) for eye in eyes]
        return [ai.body.camera.read(pose) for pose in poses], env.truth()


@pytest.fixture
def ai():
    ai = AI()
    ai.memory.update(memory("mug", "apple", "soup_can", "book", "hammer", "sphere"))
    return ai


def named(ai, frame):
    return [result for result in ai.step([frame]) if result.object]


def tracks(ai, frame):
    return {result.object: result.track for result in named(ai, frame)}


def test_things_that_touch_stack_and_repeat_are_each_found(ai):
    cans = [("soup_can", (0, y, 0)) for y in (0.1, 0.168)]
    (frame,), _ = photograph([*cans, ("book", (0, -0.08, 0)), ("apple", (0, -0.08, 0.04))])
    found = sorted(result.object for result in named(ai, frame))
    assert found == ["apple", "book", "soup_can", "soup_can"]


def test_a_stranger_beside_a_known_thing_is_reported_with_no_name(ai):
    (frame,), _ = photograph([("mug", (0, 0.1, 0)), ("bottle", (0, -0.1, 0))])
    assert sorted(str(result.object) for result in ai.step([frame])) == ["None", "mug"]


def test_a_crease_parts_what_depth_joins():
    (frame,), _ = photograph([("book", (0, 0, 0)), ("soup_can", (0, 0, 0.04))])
    lattice = Lattice(VisionSensorModule().lattice(frame))
    parts, free = Parts(lattice), np.ones(len(lattice), bool)
    assert len(groups(parts.segments(free), 100)) == 1
    assert len(groups(parts.convex(free), 100)) == 2


def test_flow_finds_where_a_surface_went():
    frames = [photograph([("soup_can", (0, y, 0))])[0][0] for y in (0, 0.02)]
    before, after = (Lattice(VisionSensorModule().lattice(frame)) for frame in frames)
    matches, shift = flow(before.surface[spread(np.arange(len(before)), SAMPLE)], after)
    assert len(matches) > SAMPLE / 2 and shift == pytest.approx((0, 0.02, 0), abs=0.004)


@pytest.mark.parametrize("posed", [True, False])
def test_tracks_last_while_the_camera_moves_and_little_is_searched_again(ai, posed, monkeypatch):
    eyes = [(-0.45 * np.cos(a), 0.45 * np.sin(a), 0.35) for a in np.linspace(0, 0.5, 12)]
    frames, truth = photograph([("mug", (0, 0.1, 0)), ("soup_can", (0, -0.1, 0))], eyes)
    seen = [frame if posed else replace(frame, pose=np.eye(4)) for frame in frames]
    first, pondered, ponder = tracks(ai, seen[0]), [], ai.ponder
    assert sorted(first) == ["mug", "soup_can"] and len(set(first.values())) == 2
    monkeypatch.setattr(ai, "ponder", lambda *about: pondered.append(1) or ponder(*about))
    assert all(tracks(ai, frame) == first for frame in seen[1:-1])
    assert len(pondered) <= 3
    (mug,) = (result for result in named(ai, seen[-1]) if result.object == "mug")
    pose = mug.pose if posed else frames[-1].pose @ mug.pose
    assert apart("mug", pose, truth["mug"]) < 0.006


def test_a_track_follows_its_object_ends_with_it_and_is_not_lent_to_another(ai):
    moving = [photograph([("soup_can", (0, y, 0))])[0][0] for y in (0, 0.02, 0.04)]
    first = tracks(ai, moving[0])
    assert [tracks(ai, frame) for frame in moving[1:]] == [first, first]
    assert tracks(ai, photograph([])[0][0]) == {}
    other = tracks(ai, photograph([("mug", (0, 0.04, 0))])[0][0])
    assert [*other] == ["mug"] and other["mug"] != first["soup_can"]
    assert tracks(ai, moving[-1]) == first  # back from out of sight


def test_a_thing_that_is_put_down_among_others_is_found_at_once(ai):
    things = [("book", (0, -0.1, 0)), ("bottle", (0.1, 0.05, 0)), ("apple", (0, 0.15, 0))]
    (before,), (after,) = (photograph(things[:count])[0] for count in (2, 3))
    assert [*tracks(ai, before)] == [*tracks(ai, before)] == ["book"]
    assert sorted(tracks(ai, after)) == ["apple", "book"]


def test_a_look_alike_that_takes_an_object_s_place_does_not_take_its_name(ai):
    (apple,), _ = photograph([("apple", (0, 0, 0))])
    blue_ball = replace(apple, rgb=apple.rgb[..., ::-1].copy())
    assert "apple" not in tracks(ai, blue_ball)
    assert [*tracks(ai, apple)] == ["apple"]
    assert "apple" not in tracks(ai, blue_ball)


@pytest.fixture(scope="module")
def scans(data, tmp_path_factory):
    learn(data / "ycb", path := tmp_path_factory.mktemp("scans") / "ycb.monty")
    return path


def test_real_clutter_is_found_with_no_masks(data, scans):
    scenes = sorted(data.glob("real_rgbd/ycbv/0*"))
    score = score_scenes(list(recognize(scenes, scans)), scenes, find_meshes(data / "ycb"))
    assert score.found >= 0.85 * score.objects and score.precision >= 0.95


def test_a_real_office_has_no_known_name(data, scans):
    ai = AI().load(scans)
    results = [
        r
        for f in open_recording(data / "real_rgbd/tum_fr1_rpy/000001")
        for r in ai.step([f.reading])
    ]
    assert len(results) > 100 and not any(result.object for result in results)
