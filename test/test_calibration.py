"""`monty calibrate`, on virtual servos, the compiled firmware and rendered views of the board."""

import json
import math
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import yaml
from boards import connect, new_board

from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.calibration import RADIANS, read_calibration
from monty_ros.bodies.hardware.realsense import RealSense
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.twin.fingertip import BLUR
from monty_ros.calibration import (
    Board,
    calibrate_hand_eye,
    calibrate_joints,
    calibrate_taxels,
    hand_eye,
)
from monty_ros.calibration.hand_eye import View, apart, collect, solve
from monty_ros.components.resources import CONFIG
from monty_ros.errors import MontyError
from monty_ros.evaluation.hand_eye import Stand, bench_mount
from monty_ros.geometry import unit
from monty_ros.motor.rig import Rig

RIG, HERE = Rig.load("so101"), np.eye(4)
HALVES = {"gripper": 700} | {
    joint.name: round(joint.upper / RADIANS) for joint in RIG.moving if joint.name != "wrist_roll"
}


class Helper:
    """A person who does each task by running whichever of `ways` is named by a word in it."""

    def __init__(self, **ways):
        self.ways, self.asked, self.told = ways, [], []

    def tell(self, news):
        self.told.append(news)

    def ask(self, task):
        self.asked.append(task)
        yield from next((way() or () for word, way in self.ways.items() if word in task), ())


def rig_file(folder, **changes):
    settings = yaml.safe_load((CONFIG / "rigs" / "so101.yaml").read_text())
    for key, change in changes.items():
        settings[key] |= change
    (path := folder / "so101.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return path


class NewArm:
    """Never calibrated, with its horns fitted at random: travel crosses the encoder's 4095/0."""

    def __init__(self, rig=RIG, seed=0):
        self.bus, rng = VirtualBus.of(rig), np.random.default_rng(seed)
        self.servos = dict(zip(rig.servos.ids, self.bus.servos, strict=True))
        self.middles = {name: int(rng.integers(4096)) for name in self.servos}
        for servo in self.bus.servos:
            servo["homing_offset"], servo["range_min"], servo["range_max"] = 0, 0, 4095
        self.hold(0)

    def hold(self, share, but=()):
        """Each joint at this share of the way from its middle to an end."""
        for name, servo in self.servos.items():
            away = 0 if name in but else share * HALVES.get(name, 0)
            servo.motor = servo.shaft = self.middles[name] + round(away)

    def sweep(self, reach=1, but=()):
        for share in np.repeat([0, 0.5, 1, 0.5, 0, -0.5, -1, -0.5, 0.2], 2):
            self.hold(reach * share, but)
            yield

    def memories(self):
        fields = "homing_offset", "range_min", "range_max"
        return [[servo[field] for field in fields] for servo in self.bus.servos]


def angles(robot, port):
    with SerialArm.open(port, saved.rig(robot), 5) as arm:
        return arm.load_calibration(saved.joints(robot)).positions()


@pytest.mark.parametrize("protocol", ["feetech", "dynamixel"])
@pytest.mark.parametrize("seed", range(3))
def test_joints_get_their_zeros_wherever_their_horns_are(tmp_path, protocol, seed):
    robot = rig_file(tmp_path, servos={"protocol": protocol})
    arm = NewArm(Rig.load(robot), seed)
    with arm.bus.terminal() as port:
        for _ in "the first time", "and over its own offsets":
            arm.hold(0)
            found = calibrate_joints(robot, port, Helper(Move=arm.sweep))
            for share in -1, 0, 0.6:
                arm.hold(share)
                expected = {name: share * HALVES.get(name, 0) * RADIANS for name in arm.servos}
                assert angles(robot, port) == pytest.approx(expected, abs=RADIANS)
    assert abs(found.joints["elbow_flex"].residual_degrees) < 0.1
    assert found.joints["wrist_roll"].residual_degrees is None
    assert not any(servo["torque"] for servo in arm.bus.servos)
    assert len([*saved.joints(robot).parent.iterdir()]) == 2  # the first is kept


def test_one_wild_reading_sets_no_end():
    arm = NewArm()

    def sweep():
        yield from arm.sweep()
        for share in 0.9, 0.9, 1.2, 0.9, 0.9:
            yield arm.hold(share)

    with arm.bus.terminal() as port:
        found = calibrate_joints("so101", port, Helper(Move=sweep))
    assert abs(found.joints["elbow_flex"].residual_degrees) < 0.1


def test_an_arm_is_let_go_only_once_it_is_held():
    arm, torques = NewArm(), []
    arm.servos["elbow_flex"]["torque"] = 1

    def hold():
        torques.append(arm.servos["elbow_flex"]["torque"])

    with arm.bus.terminal() as port:
        calibrate_joints("so101", port, Helper(Hold=hold, Move=arm.sweep))
    hold()
    assert torques == [1, 0]


@pytest.mark.parametrize(
    ("sweep", "why"),
    [({"but": ["elbow_flex"]}, "elbow_flex moved by 0"), ({"reach": 0.5}, "reach both its ends")],
)
def test_a_poor_sweep_changes_nothing(sweep, why):
    arm = NewArm()
    before = arm.memories()
    with arm.bus.terminal() as port, pytest.raises(MontyError, match=why):
        calibrate_joints("so101", port, Helper(Move=lambda: arm.sweep(**sweep)))
    assert arm.memories() == before and not saved.joints("so101")


def test_the_servos_are_put_back_if_one_ignores_its_offset(monkeypatch):
    arm = NewArm()
    before = arm.memories()
    monkeypatch.setattr(type(arm.bus.servos[0]), "offset", 0)
    with arm.bus.terminal() as port, pytest.raises(MontyError, match="ignores a homing offset"):
        calibrate_joints("so101", port, Helper(Move=arm.sweep))
    assert arm.memories() == before and not saved.joints("so101")


def test_the_command_leads_a_person_through_it():
    arm, heard = NewArm(), []
    receive = arm.bus.receive
    arm.bus.receive = lambda data: heard.append(data) or receive(data)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with arm.bus.terminal() as port:
        words = "calibrate", "joints", "--port", port, "--json"
        with subprocess.Popen([sys.executable, "-m", "monty_ros", *words], **pipes) as monty:
            assert b"Turn wrist_roll to zero" in monty.stderr.readline()
            monty.stdin.write(b"\n")
            monty.stdin.flush()
            assert b"both ends of its travel. Then press Enter." in monty.stderr.readline()
            for _ in arm.sweep():
                enough = len(heard) + 3
                while len(heard) < enough and monty.poll() is None:
                    time.sleep(0.005)
            out, err = monty.communicate(b"\n", 120)
        assert monty.returncode == 0, err
        assert json.loads(out)["joints"]["shoulder_lift"]["travel_degrees"] == pytest.approx(
            200, 1e-3
        )
        unattended = subprocess.run([*monty.args], input=b"", capture_output=True)
    assert unattended.returncode == 2 and b"Use a terminal" in unattended.stderr


@pytest.fixture(scope="module")
def shots():
    """The true joints and the frame, in each of 12 poses."""
    stand = Stand("so101", seed=11, poses=12)
    with stand.env:
        return [stand.sense() for n, _ in enumerate(stand.ask("")) if n % hand_eye.SETTLE == 0]


@pytest.fixture(scope="module")
def views(shots):
    return [View(RIG.ordered(positions), Board().find(frame)) for positions, frame in shots]


def test_hand_eye_finds_the_mount_and_the_zeros_in_the_twin():
    found = bench_mount(trials=2, zero_error=2, seed=5)
    assert found.views == 15
    assert found.worst_mm < 2 and found.worst_degrees < 0.5 and found.worst_zero_degrees < 0.5


def test_hand_eye_finds_a_camera_that_is_not_on_the_arm(tmp_path):
    place = {"link": "base_link", "xyz": [0.55, 0, 0.3], "rpy": [-1.9, 0, math.pi / 2]}
    found = bench_mount(str(rig_file(tmp_path, camera=place)), trials=1, zero_error=0)
    assert found.worst_mm < 2 and found.worst_degrees < 0.5


def test_hand_eye_corrects_what_the_real_driver_reads(tmp_path, shots, monkeypatch):
    robot = rig_file(
        tmp_path, camera={"xyz": [0.01, 0, 0]}, servos={"offsets": {"elbow_flex": 0.1}}
    )
    arm, shown = NewArm(), []

    def pose(positions):
        for name, q in positions.items():
            slip = {"elbow_flex": 0.13, "wrist_flex": -0.02}.get(name, 0)
            arm.servos[name].shaft = arm.middles[name] + (q - slip) / RADIANS

    def show():
        for positions, frame in shots:
            pose(positions)
            shown.append(frame)
            yield from [None] * hand_eye.SETTLE

    monkeypatch.setattr(RealSense, "__init__", lambda _: None)
    monkeypatch.setattr(RealSense, "close", lambda _: None)
    monkeypatch.setattr(RealSense, "read", lambda _: shown[-1])
    with arm.bus.terminal() as port:
        calibrate_joints(robot, port, Helper(Move=arm.sweep))
        found = calibrate_hand_eye(robot, port, person=Helper(Show=show))
        pose(RIG.joints)
        believed = saved.rig(robot).pose(":camera", RIG.ordered(angles(robot, port)))
        assert not saved.is_stale(robot, read_calibration(saved.joints(robot), RIG))
        person = Helper(Move=lambda: arm.sweep(0.95))
        calibrate_joints(robot, port, person)
        assert saved.is_stale(robot, read_calibration(saved.joints(robot), RIG))
    mm, degrees = apart(believed, RIG.pose(":camera", RIG.home))
    assert mm < 2 and degrees < 0.5
    assert found.moved_mm == pytest.approx(10, abs=1.5) and found.residual_mm < 1
    assert saved.zeros(robot)["elbow_flex"] == pytest.approx(0.03, abs=0.008)
    assert "hand-eye` again" in person.told[-1]


def test_a_view_is_taken_only_at_rest_and_somewhere_new(shots):
    (first, frame), (second, _) = shots[:2]
    moving = [({n: q + 0.01 * step for n, q in second.items()}, frame) for step in range(30)]
    blank = replace(frame, rgb=np.zeros_like(frame.rgb))
    stream = [*moving, *[(first, None)] * 30, *[({}, frame)] * 30, *[(second, blank)] * 30]
    stream += [(first, frame)] * 30
    person = Helper(Show=lambda: range(len(stream)))
    (view,) = collect(RIG, iter(stream).__next__, Board(), person)
    assert view.q.tolist() == RIG.ordered(first).tolist()
    assert [news[:18] for news in person.told] == ["The camera does no", "View 1: 24 corners"]


def test_views_that_cannot_give_the_mount_are_refused(shots, views):
    rolled = [View(RIG.home + np.array([0, 0, 0, 0, 0.2 * n]), v[1]) for n, v in enumerate(views)]
    backwards = [View(q * (1, 1, -1, 1, 1), sighting) for q, sighting in views]
    slipped = [View(q + np.array([0.2 * (n % 2), 0, 0, 0, 0]), s) for n, (q, s) in enumerate(views)]
    shrunk = [View(v.q, Board(0.032).find(f)) for v, (_, f) in zip(views, shots, strict=True)]
    for bad, why in (
        (views[:7], "8 are the fewest"),
        (rolled, "one axis only"),
        (backwards, "disagree"),
        (slipped, "disagree"),
        (shrunk, "94% of the size given"),
    ):
        with pytest.raises(MontyError, match=why):
            solve(RIG, bad)


def test_zeros_are_left_to_a_driver_that_is_not_ours(views):
    assert not any(solve(RIG, views, free_zeros=False).zeros_degrees.values())


def test_the_board_prints_at_its_size_and_replaces_no_file(tmp_path):
    page = Board().write(tmp_path / "board.pdf").read_bytes()
    box = page.split(b"/MediaBox [")[1].split(b"]")[0].split()
    assert [float(points) * 25.4 / 72 for points in box] == pytest.approx([0, 0, 297, 210])
    with pytest.raises(MontyError, match="exists already"):
        Board().write(tmp_path / "board.pdf")
    with pytest.raises(MontyError, match="at most 38 mm"):
        Board(0.04).write(tmp_path / "large.pdf")
    with pytest.raises(MontyError, match="5 to 200 mm"):
        Board(0.03 / 1000)


def test_a_calibration_never_overrules_an_edit_to_the_rig(tmp_path):
    saved.save_hand_eye("so101", (0.001, 0, 0), (0, 0, 0), dict.fromkeys(RIG.joints, 0.01))
    assert saved.rig(rig_file(tmp_path)).camera.xyz == (0.001, 0, 0)
    for edit in {"camera": {"xyz": [0, 0.02, 0]}}, {"servos": {"offsets": {"elbow_flex": 0.01}}}:
        with pytest.raises(MontyError, match=r"another camera mount.*calibrate hand-eye"):
            saved.rig(rig_file(tmp_path, **edit))


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"gains": [1], "noise": 1, "blur": NaN}'])
def test_a_damaged_calibration_is_named_with_its_cure(text):
    for what, load in {"hand-eye": saved.rig, "taxels": saved.taxels}.items():
        saved.save("so101", what, {}).write_text(text)
        with pytest.raises(MontyError, match=f"{what}.json.*monty calibrate {what}"):
            load("so101")


def roll(board, newtons, samples=1200):
    """A spiral over the tip, and then one up the stalk."""
    for n in range(samples):
        along, turn = 1.25 * n / samples, 0.11 * n
        across = np.array([math.cos(turn), math.sin(turn), 0])
        on_tip = 0.005 * (math.sin(2.6 * along) * across + (0, 0, math.cos(2.6 * along)))
        on_stalk = 0.002 * across - (0, 0, 0.01 + 0.36 * (along - 1))
        board.press([(on_tip if along < 1 else on_stalk, newtons(), 0)], HERE)
        yield board.advance(0.005)


def force_error(board, calibration):
    errors = []
    board.press([], HERE)
    with connect(board, calibration) as finger:
        for way in unit(np.random.default_rng(1).normal((0, 0, 1), 0.7, (40, 3))):
            board.press([(0.005 * way, 0.5, 0)], HERE)
            board.advance(0.02)
            finger.poll()
            errors.append(finger.force / 0.5 - 1)
    return 100 * math.sqrt(np.mean(np.square(errors)))


def test_taxels_get_their_gains_and_the_pad_its_blur():
    rng = np.random.default_rng(0)
    with new_board() as board:
        nominal = board.calibration
        board.gains *= 1.4 * rng.lognormal(0, 0.2, 128)
        person = Helper(Rest=lambda: roll(board, lambda: 0.1962 * rng.normal(1, 0.03)))
        found = calibrate_taxels("so101", connect(board), 20, person)
        assert force_error(board, saved.taxels("so101")) < 3 < 20 < force_error(board, nominal)
    assert 3 < found.residual_percent < found.error_before_percent / 2  # the weight wobbles by 3%
    assert found.blur_mm == pytest.approx(1000 * BLUR, rel=0.1) and found.taxels_measured > 80


def test_a_poor_taxel_calibration_saves_nothing():
    rng = np.random.default_rng(0)
    with new_board() as board:

        def one_place():
            board.press([(np.array([0, 0, 0.005]), 0.2, 0)], HERE)
            return (board.advance(0.005) for _ in range(250))

        def unplug():
            board.unplug()
            return (board.advance(0.1) for _ in range(20))

        for way, why in (
            (lambda: (), "hardly felt"),
            (one_place, r"Only \d taxels"),
            (lambda: roll(board, lambda: rng.uniform(0.08, 0.4), 400), "off by"),
            (unplug, "gone quiet"),
        ):
            board.press([], HERE)
            with pytest.raises(MontyError, match=why):
                calibrate_taxels("so101", connect(board), 20, Helper(Rest=way))
    assert saved.taxels("so101") is None


def test_a_rig_without_the_part_is_refused():
    with pytest.raises(MontyError, match="has no finger"):
        calibrate_taxels("handheld", "none")
    with pytest.raises(MontyError, match="a camera and joints"):
        calibrate_hand_eye("handheld", "none")
    with pytest.raises(MontyError, match="no serial servos"):
        calibrate_joints("house", "none")
