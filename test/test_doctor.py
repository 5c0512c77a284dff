"""`monty doctor`, on virtual devices. It is shown no port, camera or graph of this machine's."""

import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from boards import new_board
from typer.testing import CliRunner

from monty_ros.bodies.hardware import fingertip, ports, saved
from monty_ros.bodies.hardware.realsense import RealSense
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.calibration import calibrate_joints
from monty_ros.cli.main import app
from monty_ros.doctor import devices, examine
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.readings import SoundReading

RIG = Rig.load("so101")
ZEROS = dict.fromkeys(RIG.joints, 0)


def camera(usb="3.2", depth=0.5):
    frame = SimpleNamespace(depth=np.full((480, 640), depth))
    about = {"name": "D435", "firmware": "5.16", "usb": usb}
    return lambda: SimpleNamespace(**about, read=lambda wait: frame, close=tuple)


def microphone(peak=0.1):
    sound = SoundReading(stamp=0, samples=np.full(100, peak, np.float32), rate=48000)
    return lambda: SimpleNamespace(name="USB", rate=48000, read=lambda: sound, close=tuple)


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_LEROBOT_CALIBRATION", str(tmp_path))
    monkeypatch.setitem(sys.modules, "monty_ros.nodes.visitor", None)
    monkeypatch.setattr(ports, "list_ports", dict)
    monkeypatch.setattr(devices, "RealSense", camera())
    monkeypatch.setattr(devices, "Microphone", microphone())
    monkeypatch.setattr(devices, "time", SimpleNamespace(sleep=lambda _: None))


@pytest.fixture
def arm(monkeypatch):
    """Calibrated, and at home. A busy machine is given time to answer."""
    monkeypatch.setattr(devices, "PATIENCE", 5)
    bus = VirtualBus.of(RIG)
    saved.save("so101", "joints", {n: j._asdict() for n, j in bus.calibration(RIG).items()})
    with bus.terminal() as bus.port:
        yield bus


@pytest.fixture
def board(monkeypatch):
    """The doctor keeps the board's time."""
    with new_board() as board:

        def driver(port, mount=None):
            return fingertip.Fingertip(port, mount, None, board.clock, board.advance)

        monkeypatch.setattr(devices, "Fingertip", driver)
        yield board


def said(status, **given):
    return "\n".join(f"{f.check}: {f.message}" for f in examine(**given) if f.status == status)


def test_a_sound_robot_is_found_and_described_and_nothing_is_changed(arm, board, monkeypatch):
    saved.save_hand_eye("so101", (0, 0, 0), (0, 0, 0), ZEROS)
    saved.save("so101", "taxels", {"gains": [0.1] * 128, "noise": 0.5, "blur": 0.001})
    monkeypatch.setattr(ports, "list_ports", lambda: {arm.port: "CH343", board.port: "CH340"})
    monkeypatch.setattr(fingertip, "BOOT", 0.1)
    before, written = [[s[n] for n in ("torque", "goal", "lock")] for s in arm.servos], []
    board.mangle = lambda data: data if data is board.said else written.append(data) or data
    done = CliRunner().invoke(app, ["doctor", "--json"])
    findings = json.loads(done.stdout)
    assert done.exit_code == 0
    assert [f["check"] for f in findings if f["status"] != "ok"] == ["topics"]
    text = "\n".join(finding["message"] for finding in findings)
    assert f"--port {arm.port} (CH343)" in text and f"--finger-port {board.port}" in text
    assert text.count("7.4 V, firmware 3.10, no fault") == 6 and "200 frames a second" in text
    assert before == [[s[n] for n in ("torque", "goal", "lock")] for s in arm.servos]
    assert not written


def test_nothing_plugged_in_is_a_fault_with_its_cure():
    done = CliRunner().invoke(app, ["doctor"])
    assert done.exit_code == 2
    assert re.search(r"fault +arm +No arm was found\. Plug in", done.stdout)
    assert re.search(r"warning +fingertip +None was found", done.stdout)
    assert not said("fault", robot="handheld")


def test_the_pose_can_be_checked_with_a_ruler(arm):
    for servo in arm.servos:
        servo.move_by_hand((servo["range_min"] + servo["range_max"]) // 2)
    x, y, z = 1000 * RIG.pose(":finger", 0 * RIG.home)[:3, 3]
    found = re.search(
        r"finger is (\S+) mm ahead, (\S+) left and (\S+) up", said("ok", port=arm.port)
    )
    assert [*map(float, found.groups())] == pytest.approx([x, y, z], abs=1)
    saved.save_hand_eye("so101", (0, 0, 0), (0, 0, 0), ZEROS | {"elbow_flex": np.radians(3)})
    assert "elbow_flex 3°" in said("ok", port=arm.port)


@pytest.mark.parametrize(
    ("registers", "status", "words"),
    [
        ({"voltage": 121, "faults": 1}, "fault", r"elbow_flex \(servo 3\): 12.1 V.*Use a supply"),
        ({"temperature": 65}, "fault", "65 °C.*let it cool"),
        ({"faults": 0x20}, "fault", "overload.*Free the joint"),
        ({"firmware_minor": 9}, "warning", "3.9 can garble"),
        ({"firmware_minor": 11}, "warning", "versions differ"),
        ({"range_max": 3000}, "fault", "range_max of elbow_flex.*monty calibrate joints"),
        ({"id": 1}, "fault", r"3 \(elbow_flex\).*duplicate IDs"),
    ],
)
def test_each_fault_of_a_servo_has_its_cure(arm, monkeypatch, registers, status, words):
    if "id" in registers:  # it must wait out the silence
        monkeypatch.setattr(devices, "PATIENCE", 0.3)
    for name, value in registers.items():
        arm.servos[2][name] = value
    assert re.search(words, said(status, port=arm.port))


def test_an_arm_with_its_makers_zeros_needs_no_calibration(monkeypatch):
    monkeypatch.setattr(devices, "PATIENCE", 5)
    bus = VirtualBus.of(Rig.load(robot := "open_manipulator_x"))
    with bus.terminal() as port:
        assert "joint2 -46°" in said("ok", robot=robot, port=port)
        with pytest.raises(MontyError, match="no use for a calibration"):
            calibrate_joints(robot, port)
        bus.servos[0]["homing_offset"] = 100
        assert "homing offset must be 0" in said("fault", robot=robot, port=port)


def test_an_arm_out_of_range_or_never_calibrated(arm):
    arm.servos[1].move_by_hand(700)
    assert "shoulder_lift is outside its range" in said("fault", port=arm.port)
    saved.joints("so101").unlink()
    assert "monty calibrate joints" in said("fault", port=arm.port)


def test_a_hand_eye_that_is_missing_stale_or_damaged_stops_no_other_check(arm):
    assert "only the rig's" in said("warning", port=arm.port)
    file = saved.save_hand_eye("so101", (0, 0, 0), (0, 0, 0), ZEROS)
    os.utime(file, (0, 0))
    assert "calibrated since" in said("warning", port=arm.port)
    other = {name: j._replace(homing_offset=9) for name, j in arm.calibration(RIG).items()}
    saved.save_hand_eye("so101", (0, 0, 0), (0, 0, 0), ZEROS, other)
    assert "or this is another arm" in said("fault", port=arm.port)
    file.write_text("{")
    assert said("fault", port=arm.port).startswith("hand-eye: Cannot use")
    assert "pose: " in said("ok", port=arm.port)


def test_each_fault_of_the_fingertip_has_its_cure(board):
    assert "monty calibrate taxels" in said("warning", finger_port=board.port)
    assert not said("fault", finger_port=board.port)
    board.button, board.gains[19] = True, 1e-4
    board.mangle = lambda data: data[: 200 if round(100 * board.clock()) % 5 == 0 else None]
    faults = said("fault", finger_port=board.port)
    assert "normally closed" in faults and "row 2 on A3" in faults
    assert re.search(r"Frames lost: [1-9].*short USB cable", faults)


def test_a_port_that_another_program_has_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(ports, "list_ports", lambda: {str(tmp_path / "ttyACM0"): "CH343"})
    with (
        (tmp_path / "ttyACM0").open("w") as port,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=port) as other,
    ):
        assert f"in use by cat (process {other.pid})" in said("warning")


def test_a_port_that_is_missing_is_named(tmp_path):
    faults = said("fault", port=tmp_path / "ttyACM0", finger_port=tmp_path / "ttyUSB0")
    assert re.fullmatch("arm: .*ttyACM0. Plug it in.*\nfingertip: .*ttyUSB0. Plug it in.*", faults)


@pytest.mark.parametrize(
    ("name", "device", "words"),
    [
        ("RealSense", camera(usb="2.1"), "USB 3"),
        ("RealSense", camera(depth=0), "Uncover it"),
        ("Microphone", microphone(0), "Unmute it"),
        ("Microphone", microphone(1), "turn its gain down"),
    ],
)
def test_a_poor_camera_or_microphone_is_a_warning(monkeypatch, name, device, words):
    assert words not in said("warning")
    monkeypatch.setattr(devices, name, device)
    assert words in said("warning")


def test_a_camera_with_no_driver_is_a_fault(monkeypatch):
    monkeypatch.setattr(devices, "RealSense", RealSense)
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    assert re.search("pip install.*start its ROS driver", said("fault", robot="handheld"))


def test_topics_that_are_asked_for_need_ros():
    with pytest.raises(MontyError, match="Topics need ROS 2"):
        said("ok", camera="oak")
