import math
from dataclasses import replace

import numpy as np
import pytest

from monty_ros.actions import TICK, Drive, Look, Move, Place
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.realism import Realism
from monty_ros.bodies.twin.rendering import rays
from monty_ros.components.resources import CONFIG
from monty_ros.cortex.goals import Goal
from monty_ros.evaluation.reach import Judge, Operator, reach
from monty_ros.geometry import look_at, transform, unit
from monty_ros.motor.occupancy import CLEAR, FELT, HIDDEN, OCCUPIED, RECALL, UNKNOWN, Occupancy
from monty_ros.motor.rig import Rig
from monty_ros.motor.safety import Safety
from monty_ros.motor.system import MotorSystem
from monty_ros.readings import CameraReading

CENTRE = np.array([5.24, 5, 0])
UP = np.array([0, 0, 1.0])


def start(robot="so101", objects=(), eye=True, xyz=(5, 5, 0), **settings):
    operator, env = Operator(eye), Environment(**settings)
    env.add_AI(operator, xyz, robot)
    for name, spot in objects:
        env.add_object(name, spot)
    operator.judge, operator.frames = Judge(operator.body), []
    operator.listeners.append(operator.judge.tick)
    operator.listeners.append(
        lambda readings: operator.frames.extend(r for r in readings if isinstance(r, CameraReading))
    )
    operator.finish()
    return operator, env


def side(degrees, rise=0.0):
    return unit([math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), rise])


def points_of(frame):
    local = rays(frame.intrinsics, frame.depth.shape) * frame.depth[..., None]
    return transform(frame.pose, local[frame.depth > 0])


def test_the_wrist_camera_sees_a_mug_from_every_side():
    operator, _ = start(objects=[("mug", CENTRE)])
    target = CENTRE + 0.045 * UP
    for degrees in range(0, 360, 45):
        goal = Goal("look", target, side(degrees, 1.5), 0.25)
        assert operator.pursue(goal).status == "reached"
        pose = operator.frames[-1].pose
        sight = pose[:3, 3] - target
        assert unit(sight) @ goal.direction > math.cos(math.radians(32))
        assert -unit(sight) @ pose[:3, 2] > 0.99
        assert np.linalg.norm(sight) > 0.18
    assert not (operator.judge.collisions or operator.judge.felt)


@pytest.mark.parametrize(
    "goal",
    [
        Goal("look", CENTRE + 3, UP, 0.25),
        Goal("look", CENTRE, -UP, 0.25),
        Goal("touch", CENTRE + 0.5, UP, 0.02),
        Goal("touch", CENTRE - 0.05 * UP, UP, 0.02),
        Goal("touch", np.array([5.02, 5, 0.03]), UP, 0.02),
        Goal("touch", CENTRE * np.nan, UP, 0.02),
        Goal("touch", CENTRE + 0.05 * UP, 0 * UP, 0.02),
    ],
)
def test_a_goal_out_of_reach_is_refused(goal):
    operator, _ = start()
    assert not operator.motor.pursue(goal)
    assert not operator.motor.busy


def test_a_missed_touch_gives_the_line_that_it_swept():
    operator, _ = start(eye=False)
    outcome = operator.pursue(Goal("touch", CENTRE + 0.08 * UP, UP, 0.02))
    assert (outcome.status, outcome.contact) == ("missed", None)
    np.testing.assert_allclose(outcome.swept, CENTRE + np.outer((0.105, 0.065), UP), atol=0.007)
    assert not operator.frames


def test_a_blind_descent_stops_on_what_it_did_not_expect():
    operator, env = start(objects=[("soup_can", CENTRE)], realism=Realism(dark=True))
    assert not operator.frames[0].depth.any()
    outcome = operator.pursue(Goal("touch", CENTRE + 0.02 * UP, UP, 0.02))
    assert outcome.contact[2] == pytest.approx(0.1, abs=0.003)
    assert not (operator.judge.collisions or operator.judge.breaches)
    assert np.linalg.norm(env.truth()["soup_can"][:3, 3] - CENTRE) < 0.001


def test_marks_of_a_thing_that_has_gone_do_not_bar_the_way():
    operator, _ = start(eye=False)
    motor, goal = operator.motor, Goal("touch", CENTRE + 0.02 * UP, UP, 0.02)
    seen, recent = motor._arm.seen, np.add(CENTRE, (0, 0.3, 0.05))
    for x, y in np.mgrid[-0.08:0.08:0.02, -0.08:0.08:0.02].reshape(2, -1).T:
        seen.feel(np.add(CENTRE, (x, y, 0.12)), stamp=-1)
    seen.feel(recent, stamp=0)
    before = seen.grid.voxels.copy()
    motor.request([replace(goal, location=CENTRE + 3)])
    assert not motor.busy and (seen.grid.voxels == before).all()
    assert not motor.pursue(goal)
    motor.request([goal])
    assert operator.finish().status == "missed"
    assert seen.at(recent) == FELT
    motor.step(replace(reading, stamp=RECALL + 1) for reading in operator.body.read())
    assert not (seen.grid.voxels.any() or seen.grid.floor.any())


def test_a_missed_touch_comes_back_along_its_line():
    operator, _ = start(eye=False)
    body, tips = operator.body, []
    body.watchers.append(lambda: tips.append(body.rig.pose(":finger", body.servos.q)[:3, 3]))
    for degrees in (0, 100, 250):
        tips.clear()
        assert operator.pursue(Goal("touch", CENTRE + 0.04 * UP, side(degrees, 0.3), 0.02))
        low = np.array([tip for tip in tips if tip[2] < 0.08])
        turn = np.argmin(low @ side(degrees, 0.3))
        apart = np.linalg.norm(low[turn:, None] - low[:turn], axis=2).min(axis=1)
        assert apart.max() < 0.001


def test_a_tap_is_heard():
    operator, _ = start(objects=[("jar", CENTRE)])
    peaks = []
    operator.listeners.append(
        lambda readings: peaks.extend(abs(r.samples).max() for r in readings if hasattr(r, "rate"))
    )
    operator.pursue(Goal("touch", CENTRE + 0.109 * UP, UP, 0.02))
    quiet = max(peaks)
    assert operator.pursue(Goal("tap", CENTRE + 0.109 * UP, UP, 0.02)).status == "touched"
    assert max(peaks) > 4 * quiet


def test_an_arm_that_meets_something_unseen_stalls_and_stops():
    operator, env = start(eye=False)
    assert operator.motor.pursue(Goal("touch", np.array([5.1, 5.3, 0.05]), UP, 0.02))
    env.add_object("cereal_box", (5.08, 5.075, 0.08), (0, 0, 1, 1), fixed=True)
    outcome = operator.finish()
    assert outcome.status == "blocked" and "stalled" in outcome.reason
    assert operator.judge.collisions  # so the judge can fail
    assert not operator.body.presses  # it has backed off


def test_the_judge_sees_breaches_and_objects_slide_when_pushed():
    operator, env = start("house", [("cup", (5.3, 5, 0))])
    for _ in range(4):
        operator.body.perform([Drive(0.6, 0), Move({"head_tilt": 1.4}, 1)])
        operator.judge.tick()
    assert len(operator.judge.breaches) == 3
    assert operator.judge.collisions == {"link -1 hit cup"}
    assert env.truth()["cup"][0, 3] > 5.35


def test_joints_have_backlash_and_latency_and_sensors_get_measured_poses():
    operator, _ = start()
    body, step = operator.body, math.tau / 4096
    body.perform([Move({"shoulder_pan": 0.1}, 1)])
    assert body.read()[0].setpoints["shoulder_pan"] == pytest.approx(0.07, abs=0.003)
    body.perform([Look()])
    joints, frame, *_ = body.read()
    pan = joints.positions["shoulder_pan"]
    assert pan == pytest.approx(0.1 - math.radians(0.5), abs=step / 2)
    assert pan / step == pytest.approx(round(pan / step))
    measured = joints.pose @ body.rig.pose(":camera", body.rig.ordered(joints.positions))
    np.testing.assert_allclose(frame.pose, measured)


def test_no_command_passes_the_limits():
    rig, rng = Rig.load("house"), np.random.default_rng(0)
    safety, q = Safety(rig), rig.home
    safety.start_from(q)
    for wanted in np.repeat(rng.normal(0, 5, (10, len(q))), 30, axis=0):
        if not (move := safety.limit(Move(rig.named(wanted), force=50, seconds=9))):
            continue  # it would have gone through the floor
        assert rig.pose(":finger", rig.ordered(move.positions))[2, 3] >= rig.limits.low[2]
        before, q = q, rig.ordered(move.positions)
        assert (abs(q - before) <= rig.speeds * TICK + 1e-9).all()
        assert (rig.tree.lower - 1e-9 <= q).all() and (q <= rig.tree.upper + 1e-9).all()
        assert (move.force, move.seconds) == (rig.limits.force, TICK)
    assert not np.allclose(q, rig.home)
    drive = safety.limit(Drive(-5, 3, 9))
    assert (drive.speed, drive.turn, drive.seconds) == pytest.approx((-0.5, 0.3, TICK))
    assert safety.limit(Drive(math.nan, 0)) is None
    assert safety.limit(Move({"head_pan": math.nan}, 1)) is None


@pytest.mark.parametrize("silent", ["joints", "finger"])
def test_it_stops_when_a_sensor_goes_silent(silent):
    operator, _ = start()
    motor = operator.motor
    assert motor.pursue(Goal("touch", CENTRE + 0.05 * UP, UP, 0.02))
    assert motor.step(readings := operator.body.read())
    assert motor.step(r for r in readings if r.sensor != silent) == []
    assert motor.outcome.status == "blocked" and not motor.busy


def test_the_map_forgets_what_has_gone():
    operator, env = start(objects=[("jar", CENTRE)])
    seen, pose = Occupancy(CENTRE, 1, 0.5, 0.01, 0.3), look_at((5.48, 5, 0.4), CENTRE)
    seen.see(operator.body.camera.read(pose))
    spots = CENTRE + np.array([(0, 0, 0.108), (0, 0, 0.06), (0, 0.1, 0.03), (0, 0.45, 0.3)])
    assert [seen.at(spot) for spot in spots] == [OCCUPIED, HIDDEN, CLEAR, UNKNOWN]
    env.remove_object("jar")
    for _ in range(3):
        seen.see(operator.body.camera.read(pose))
    assert not (seen.grid.voxels[42:58, 42:58, :15] == OCCUPIED).any()
    assert seen.at(spots[1]) == CLEAR


def test_the_robot_removes_itself_from_what_it_sees():
    operator, _ = start("house", [("cup", (5, 4.55, 0))])
    operator.body.perform([Move({"head_pan": -2.0, "head_tilt": 0.9}, 1)])
    operator.body.perform([Look()])
    operator.motor.step(readings := operator.body.read())
    counts = []
    for frame in (readings[1], operator.motor.remove_self(readings[1])):
        points = points_of(frame)
        on_cup, raised = points[:, 1] < 4.62, points[:, 2] > 0.015
        counts.append(((raised & ~on_cup).sum(), (raised & on_cup).sum()))
    assert counts[0][0] > 1000 and counts[0][1] > 300
    assert counts[1] == (0, counts[0][1])


def test_the_house_robot_drives_round_a_chair_to_see_and_touch_a_cup():
    cup = np.array([7.2, 5, 0])
    operator, _ = start("house", [("chair", (6.1, 5, 0)), ("cup", cup)])
    assert operator.pursue(Goal("look", cup, side(0, 0.5), 0.3)).status == "reached"
    assert unit(operator.motor.base[:3, 3] - cup) @ side(0) > 0.9
    assert not operator.judge.felt
    outcome = operator.pursue(Goal("touch", cup + 0.06 * UP + 0.036 * side(90), side(90), 0.02))
    assert np.linalg.norm(outcome.contact - outcome.goal.location) < 0.01
    assert not (operator.judge.collisions or operator.judge.breaches)


def test_the_base_does_not_drive_in_the_dark():
    operator, _ = start("house", realism=Realism(dark=True))
    assert operator.pursue(Goal("look", np.array([7, 5, 0]), side(180), 0.5)).status == "blocked"
    assert math.dist(operator.motor.base[:2, 3], (5, 5)) < 0.12


def test_frontiers_lead_to_every_corner_of_a_room():
    operator, _ = start("house", xyz=(0.6, 0.6, 0), width=5, depth=2, height=2.5)
    for _ in range(20):
        if not any(operator.pursue(goal) for goal in operator.motor.frontiers()):
            break
    assert not operator.motor.frontiers()
    floor = np.vstack([points_of(frame)[::50] for frame in operator.frames])
    floor = floor[floor[:, 2] < 0.02, :2]
    for corner in [(0.2, 0.2), (0.2, 1.8), (4.8, 0.2), (4.8, 1.8)]:
        assert np.linalg.norm(floor - corner, axis=1).min() < 0.4
    assert not operator.judge.collisions


def test_a_fixed_camera_meets_only_the_looks_that_it_has(tmp_path):
    text = (CONFIG / "rigs" / "so101.yaml").read_text()
    mount = "link: base_link\n  xyz: [0.6, 0, 0.4]\n  rpy: [-2.356, 0, 1.571]"
    (tmp_path / "rig.yaml").write_text(text.replace("link: camera_optical_frame", mount))
    operator, _ = start(tmp_path / "rig.yaml", [("jar", CENTRE)])
    assert operator.pursue(Goal("look", CENTRE, side(0, 1), 0.5)).status == "reached"
    assert operator.pursue(Goal("look", CENTRE, side(180, 1), 0.5)) is None
    assert operator.pursue(Goal("touch", CENTRE + 0.109 * UP, UP, 0.02)).status == "touched"


def test_a_hand_held_camera_is_placed():
    motor, goal = MotorSystem(Rig.load("handheld")), Goal("look", CENTRE, side(0, 1), 0.3)
    assert not motor.pursue(replace(goal, direction=side(0, -1)))
    assert not motor.pursue(replace(goal, sense="touch"))
    assert motor.pursue(goal)
    (place,) = motor.step([])
    assert isinstance(place, Place)
    np.testing.assert_allclose(place.pose[:3, 3], CENTRE + 0.3 * goal.direction)
    assert motor.step([]) == [] and motor.outcome.status == "reached"


@pytest.mark.parametrize(("robot", "goals"), [("so101", 30), ("house", 6)])
def test_random_goals_meet_nothing(robot, goals):
    result = reach(robot, goals)
    assert (result.collisions, result.breaches, result.faults) == (0, 0, ())
    assert result.reached + result.touched + result.missed >= goals / 3
