"""The control loop's safety, the hardware body, and hardware in the loop."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from boards import calibration_file, knowing_two_mugs, need_toolchain, rig_file
from typer.testing import CliRunner

from monty_ros import AI, runner, store
from monty_ros.actions import TICK, Move, Result, Tap
from monty_ros.bodies.hardware import connect, control, saved
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.body import Stopped
from monty_ros.bodies.hardware.bus import Bus
from monty_ros.bodies.hardware.calibration import RADIANS
from monty_ros.bodies.hardware.control import LONGEST_STEP, PERIOD, Controller
from monty_ros.bodies.hardware.registers import TABLES
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.hil.robot import in_the_loop
from monty_ros.bodies.hil.wire import Wire
from monty_ros.bodies.twin.realism import Realism
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cli.main import app
from monty_ros.components.settings import model_file
from monty_ros.cortex.goals import Goal
from monty_ros.errors import MontyError
from monty_ros.evaluation import sim_to_real
from monty_ros.evaluation.faults import Trial, bench_faults, rig_with
from monty_ros.geometry import transform
from monty_ros.motor.rig import Rig
from monty_ros.motor.safety import SAG
from monty_ros.motor.system import MotorSystem


class Bench:
    """An arm on a wire that keeps its own time."""

    def __init__(self, protocol="feetech", **limits):
        rig = rig_with(protocol)
        self.rig = rig = replace(rig, limits=replace(rig.limits, **limits))
        self.bus = VirtualBus.of(rig)
        self.wire, self.servos = Wire(self.bus), self.bus.servos
        self.arm = SerialArm(Bus(self.wire, TABLES[protocol]), rig)
        self.arm.use(self.bus.calibration(rig), self.arm.describe(), "of the test")
        self.controller = Controller(self.arm, clock=self.wire.clock)

    def run(self, ticks, **aims):
        for cycle in range(10 * ticks):
            if aims and cycle % 10 == 0:
                self.controller.command(Move(aims, 1))
            self.wire.wait(PERIOD - self.wire.now % PERIOD + 1e-9)
            self.controller.cycle()
        return self.controller.positions


def test_nothing_is_written_before_an_enable_or_after_a_stop():
    bench = Bench()
    bench.run(2, shoulder_pan=1)
    assert not any(servo["torque"] or servo["goal"] for servo in bench.servos)
    bench.controller.enable()
    assert bench.run(3, shoulder_pan=1)["shoulder_pan"] > 0.3
    bench.controller.stop("Asked.")
    held = [servo["goal"] for servo in bench.servos]
    bench.run(3, shoulder_pan=1)
    assert [servo.position for servo in bench.servos] == held
    assert all(servo["torque"] for servo in bench.servos) and bench.controller.stopped == "Asked."
    bench.servos[0].restart()  # as when the user lets the arm down by its power switch
    bench.run(3, shoulder_pan=1)
    assert not bench.servos[0]["torque"]


@pytest.mark.parametrize("protocol", [*TABLES])
def test_any_command_is_held_to_speed_and_range_and_expires(protocol):
    bench = Bench(protocol, joints={"shoulder_pan": (-0.5, 0.5)})
    bench.controller.enable()
    bench.run(1)
    bench.controller.command(Move({"shoulder_pan": 9, "gripper": 1}, 1, seconds=60))
    moved = bench.run(10)
    assert 0 < moved["shoulder_pan"] <= 1.5 * TICK and moved["gripper"] == 0
    assert bench.run(1, shoulder_pan=9)["shoulder_pan"] <= moved["shoulder_pan"] + 1.5 * TICK
    assert bench.run(5, shoulder_pan=9)["shoulder_pan"] == pytest.approx(0.5, abs=RADIANS)
    assert bench.run(2, shoulder_pan=math.nan)["shoulder_pan"] == pytest.approx(0.5, abs=RADIANS)
    assert not bench.controller.stopped


def test_the_hand_stays_above_the_table_and_within_the_workspace():
    def hand(bench, **aims):
        bench.controller.enable()
        return bench.rig.pose("fingertip", bench.rig.ordered(bench.run(30, **aims)))[:3, 3]

    assert -0.011 < hand(Bench(), shoulder_lift=1.7)[2] < 0
    assert 0.09 < hand(Bench(high=(1, 0.1, 1)), shoulder_pan=-1.9)[1] < 0.101


@pytest.mark.parametrize(
    ("register", "value", "why"),
    [("temperature", 61, "is at 61 °C"), ("load", -900, "bears 90%"), ("faults", 4, "temperature")],
)
def test_a_servo_in_trouble_stops_the_arm(register, value, why):
    bench = Bench()
    bench.controller.enable()
    bench.servos[1][register] = value
    assert bench.run(2, shoulder_pan=1)["shoulder_pan"] == 0
    assert bench.controller.stopped.startswith("shoulder_lift") and why in bench.controller.stopped


def test_a_jammed_joint_stops_pushing():
    bench = Bench()
    bench.controller.enable()
    pan = bench.servos[0]
    bench.wire.on_wait = lambda at=pan.position: pan.move_by_hand(at)
    bench.run(5, shoulder_pan=1)
    assert "shoulder_pan has stalled" in bench.controller.stopped
    assert (pan["goal"] - pan.position) * RADIANS <= SAG + RADIANS


def test_a_host_that_wakes_late_does_not_step_from_what_it_knew():
    bench = Bench()
    bench.controller.enable()
    bench.run(1)
    for servo in bench.servos:  # meanwhile the arm was switched off, and moved
        servo.restart()
        servo.move_by_hand(1500)
    bench.wire.wait(5)
    bench.run(1, shoulder_pan=1)
    assert "restart" in bench.controller.stopped
    assert not any(servo["torque"] for servo in bench.servos)


def test_seeded_faults_leave_the_arm_safe():
    need_toolchain()
    found = bench_faults(600, seed=7)
    assert sum(each.faults for each in found.values()) == 600
    for each in found.values():
        assert each.commands_outside_limits == each.wrong_positions == each.hangs == 0
        assert each.missed_stops == each.needless_stops == each.joints_dropped == 0
        assert 0 < each.slowest_stop_ms < 100 and each.farthest_astray_degrees < 3


def test_the_faults_would_show_an_unsafe_driver(monkeypatch):
    monkeypatch.setattr(control, "LONGEST_STEP", 1.0)
    monkeypatch.setattr("monty_ros.bodies.hardware.bus.PADDINGS", 1)
    trial = Trial(rig_with("feetech"), 7)
    for _ in range(300):
        trial.suffer()
    assert trial.found.commands_outside_limits and trial.found.wrong_positions


HOST = """
import sys
from monty_ros.actions import Move
from monty_ros.bodies.hardware.connect import connect
from monty_ros.cli.interrupts import interruptible

robot, port, calibration = sys.argv[1:]
with interruptible(), connect(robot, port, None, calibration, camera=False) as body:
    body.enable()
    while True:
        for pan in [1.8] * 25 + [-1.8] * 25:
            body.perform([Move({"shoulder_pan": pan}, 1.0)])
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_arm_whose_host_is_killed_goes_one_step_at_most_and_holds(tmp_path, number):
    rig = Rig.load(robot := rig_file(tmp_path))
    bus, goals = VirtualBus.of(rig), []
    pan, receive = bus.servos[0], bus.receive
    start = pan.position

    def kill_in_mid_swing(data):
        replies = receive(data)
        if not goals and abs(pan.position - start) > 200:
            os.kill(host.pid, number)
            goals.append(pan["goal"])
        return replies

    bus.receive = kill_in_mid_swing
    with bus.terminal(real_time=True) as port:
        arguments = [robot, port, calibration_file(tmp_path, bus, rig)]
        with subprocess.Popen([sys.executable, "-c", HOST, *arguments]) as host:
            try:
                host.wait(240)
            finally:
                host.kill()
        time.sleep(0.1)
    pan.turn(10)
    steps = 1 if number == signal.SIGKILL else 5  # a signal waits for Python to see it
    assert abs(pan.position - goals[0]) * RADIANS <= steps * 1.5 * LONGEST_STEP + RADIANS
    assert all(servo["torque"] for servo in bus.servos)


def run(job, model, **settings):
    results = []
    runner.run(job, model=model, on_result=results.append, note=len, **settings)
    return results[-1]


def test_hil_tells_a_mug_from_its_double_by_eye_touch_and_tap():
    need_toolchain()
    ai, actions = knowing_two_mugs(), []
    with default_scene(ai) as env, in_the_loop(ai) as hil:
        before = env.truth()["mug"]
        ai.start("identify")
        while not (results := [action for action in actions[-3:] if isinstance(action, Result)]):
            actions += ai.tick()
        taps = [action.location for action in actions if isinstance(action, Tap)]
        assert hil.board.pulses == len(taps) > 0
        assert np.abs(env.truth()["mug"] - before)[:3, 3].max() < 0.002
    assert results[0].object == "mug" and math.dist(results[0].position[:2], before[:2, 3]) < 0.03
    surface = transform(results[0].pose, ai.memory["mug"].points["location"])
    assert all(np.linalg.norm(surface - felt, axis=1).min() < 0.006 for felt in taps)


@pytest.mark.parametrize(
    ("robot", "moves"),
    [("so101_camera", range(4, 20)), ("open_manipulator_x", range(1, 20)), ("camera", [0])],
)
def test_hil_needs_only_a_camera(tmp_path, robot, moves):
    model = tmp_path / "m.monty"
    learned = run("learn mug", model, mode="hil", robot=robot)
    assert learned.object == "mug" and learned.moves in moves
    assert run("identify", model, mode="hil", robot=robot).object == "mug"


@pytest.mark.parametrize("fault", ["button", "reset", "unplug"])
def test_the_fingertip_stops_the_arm_until_it_is_enabled_again(fault):
    need_toolchain()
    ai, swing = AI(), [Move({"shoulder_pan": 1.5}, 1)]
    with default_scene(ai), in_the_loop(ai) as hil:
        hil.body.perform(swing)
        setattr(hil.board, "button", True) if fault == "button" else getattr(hil.board, fault)()
        with pytest.raises(Stopped, match=r"button|fingertip"):
            hil.body.perform(swing)
        held = hil.twin.servos.q
        hil.body.perform(swing)
        np.testing.assert_allclose(hil.twin.servos.q, held, atol=RADIANS)
        if fault != "reset":
            with pytest.raises(MontyError, match="cannot be enabled"):
                hil.body.enable()
        hil.board.button = False
        hil.board.plug()
        for _ in range(7):
            hil.body.perform(swing)
        hil.body.enable()
        hil.body.perform(swing)
        assert hil.twin.servos.q[0] > held[0] + 0.05


def test_the_finger_stops_a_move_within_a_tick():
    need_toolchain()
    ai = AI()
    with default_scene(ai) as env, in_the_loop(ai) as hil:
        forces = []
        hil.twin.watchers.append(lambda: forces.append(sum(p.force for p in hil.twin.presses)))
        motor, can = MotorSystem(hil.body.rig), env.truth()["soup_can"][:3, 3]
        for goals in [], [Goal("touch", np.add(can, (-0.034, 0, 0.07)), [-1, 0, 0], 0.02)]:
            motor.request(goals)
            while motor.busy:
                hil.body.perform(motor.step(hil.body.read()))
    assert 0 < max(forces) < 0.5


def test_report_8_a_sagging_servo_ends_its_move_and_the_frame_has_the_measured_pose():
    ai = AI()
    with default_scene(ai, "so101_camera"), in_the_loop(ai) as hil:
        hil.servos.servos[1].sag, rig, motor = 25, hil.body.rig, MotorSystem(hil.body.rig)
        for goals in [], [Goal("look", np.array([2.24, 2, 0.04]), [-1, 0.6, 1], 0.3)]:
            motor.request(goals)
            while motor.busy:
                hil.body.perform(motor.step(readings := hil.body.read()))
        joints, frame = readings
        true = hil.twin.servos.base @ rig.pose(":camera", hil.twin.servos.q)
    assert motor.outcome.status == "reached"
    assert joints.setpoints["shoulder_lift"] - joints.positions["shoulder_lift"] > 15 * RADIANS
    np.testing.assert_allclose(frame.pose, true, atol=0.003)


@pytest.fixture
def camera(monkeypatch):
    """The twin's camera, in place of a RealSense."""
    ai = AI()
    with default_scene(ai, "camera"), in_the_loop(ai) as hil:
        hil.body.camera.close = lambda: None
        monkeypatch.setattr(connect, "RealSense", lambda: hil.body.camera)
        yield


def test_hardware_with_no_port_is_a_camera_and_has_the_real_memory(camera):
    assert run("learn mug", None, mode="hardware").moves == 0
    assert run("identify", None, mode="hardware").object == "mug"
    assert store.names(model_file()) == ["mug"] and not model_file(real=False).exists()


def test_hardware_moves_only_with_enable_and_a_measured_camera(tmp_path, camera):
    rig = Rig.load(robot := rig_file(tmp_path, "so101"))  # whose fingertip is not fitted
    bus, ai = VirtualBus.of(rig), AI()
    with bus.terminal(real_time=True) as port:
        devices = runner.Devices(port, None, calibration_file(tmp_path, bus, rig))
        assert run("identify", None, mode="hardware", robot=robot, devices=devices).moves == 0
        assert not any(servo["torque"] or servo["goal"] for servo in bus.servos)
        start, devices = bus.servos[0].position, devices._replace(enable=True)
        with pytest.raises(MontyError, match="calibrate hand-eye"):
            run("identify", None, mode="hardware", robot=robot, devices=devices)
        assert not any(servo["torque"] or servo["goal"] for servo in bus.servos)
        found = robot, (0, 0, 0), (0, 0, 0), dict.fromkeys(rig.joints, 0)
        other = {name: j._replace(homing_offset=9) for name, j in bus.calibration(rig).items()}
        saved.save_hand_eye(*found, other)
        with pytest.raises(MontyError, match="calibrated since hand-eye"):
            run("identify", None, mode="hardware", robot=robot, devices=devices)
        assert not any(servo["torque"] or servo["goal"] for servo in bus.servos)
        saved.save_hand_eye(*found, bus.calibration(rig))
        with runner.embody(ai, "hardware", robot, devices):
            assert ai.body.rig.finger is None
            for _ in range(600):
                ai.body.perform([Move({"shoulder_pan": 0.2}, 1)])
                if ai.body.read()[0].positions["shoulder_pan"] > 0.19:
                    break
    assert (bus.servos[0].position - start) * RADIANS > 0.19
    assert all(servo["torque"] for servo in bus.servos)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mode": "hil", "devices": runner.Devices(__file__)}, "Leave out --port"),
        ({"mode": "hil", "devices": runner.Devices(None, __file__)}, "Leave out --finger-port"),
        ({"mode": "hil", "robot": "house"}, "no serial servos"),
        ({"mode": "hardware", "robot": "so101"}, "Give its --port"),
        ({"mode": "hardware", "devices": runner.Devices(None, __file__)}, "Give its --port"),
        ({"mode": "hardware", "devices": runner.Devices(__file__)}, "as a serial port"),
    ],
)
def test_devices_that_do_not_suit_the_mode_are_refused(settings, cause):
    with pytest.raises(MontyError, match=cause):
        runner.run("identify", **settings)


def test_sim_to_real_sets_the_modes_side_by_side_and_shows_a_breakdown(monkeypatch):
    monkeypatch.setattr(sim_to_real, "SWEEP", {"blind": Realism(dark=True)})
    words = "bench sim-to-real --robot so101_camera --only apple --episodes 1 --json"
    scores = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    percents = {label: score["correct_percent"] for label, score in scores.items()}
    assert percents == {"sim": 100, "hil": 100, "blind": 0}


def test_sim_to_real_asks_a_person_to_show_the_hardware_each_object(camera):
    words = "bench sim-to-real --robot camera --only mug --episodes 1 --no-sweep --json --real cup"
    done = CliRunner().invoke(app, words, input="\n\n", catch_exceptions=False)
    assert json.loads(done.stdout)["hardware"]["correct_percent"] == 100
    assert done.stderr.count("Stand the cup") == 2
