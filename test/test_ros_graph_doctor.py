"""`monty doctor` and `monty calibrate hand-eye`, on what another process publishes over DDS."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from domains import private_domain

if not os.environ.get("MONTY_NEED_ROS"):
    pytest.importorskip("rclpy", reason="there is no rclpy here: see `make ros`")

from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from monty_ros.bodies.hardware import saved
from monty_ros.calibration.hand_eye import SETTLE
from monty_ros.codecs.cameras import PRESETS
from monty_ros.codecs.headers import Header
from monty_ros.codecs.motion import encode_joints
from monty_ros.codecs.transforms import encode_transforms
from monty_ros.evaluation.hand_eye import Stand
from monty_ros.motor.rig import Rig
from monty_ros.nodes.outsider import outsider
from monty_ros.readings import CameraReading, Intrinsics

PATIENCE = 240  # seconds, spent only by a test that fails
RIG = Rig.load("so101")
WALL = CameraReading(
    stamp=0,
    pose=np.eye(4),
    depth=np.ones((48, 64), np.float32),
    rgb=np.zeros((48, 64, 3), np.uint8),
    intrinsics=Intrinsics(60, 60, 32, 24),
)


@pytest.fixture(autouse=True)
def own_domain(monkeypatch, tmp_path):
    with private_domain(monkeypatch, tmp_path):
        yield


class Drivers:
    """A camera's, and an arm's."""

    def __init__(self, node):
        self.node, self.placed = node, True
        self.joints, self.tf = node.speak(JointState, "joint_states"), node.speak(TFMessage, "/tf")
        self.pose(RIG.joints, WALL)

    def pose(self, positions, frame):
        self.positions, self.images = positions, self.node.prepare(frame)

    def until(self, done):
        end = time.monotonic() + PATIENCE
        while not done():
            assert time.monotonic() < end, "it never happened"
            header = Header(time.time_ns(), "base_link")
            if self.placed:
                self.tf({"transforms": encode_transforms(header, {"eye": np.eye(4)})})
            self.joints(header.fields | encode_joints(self.positions))
            self.node.show(self.images, header._replace(frame_id="eye"))
            self.node.wait(0.04)

    def finish(self, child):
        self.until(lambda: child.poll() is not None)
        return json.loads(child.stdout.read())


def monty(*words, stderr=None):
    command = [sys.executable, "-m", "monty_ros", *words, "--json"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr)


def doctor(drivers, camera, *words):
    with monty("doctor", "--camera", camera, "--robot", "so101_camera", *words) as child:
        findings = drivers.finish(child)
    faults = [finding["message"] for finding in findings if finding["status"] == "fault"]
    assert child.returncode == 2 * bool(faults)
    return "\n".join(faults), "\n".join(finding["message"] for finding in findings)


def test_the_doctor_checks_topics_and_tf(tmp_path):
    with outsider(PRESETS["oak"], reliable=False) as node:
        drivers = Drivers(node)
        faults, everything = doctor(drivers, "oak")
        assert not faults
        assert (
            "/oak/stereo/image_raw comes at" in everything and "/joint_states comes" in everything
        )
        assert "The camera can be placed in base_link" in everything
        assert "use --camera oak" in doctor(drivers, "zed")[0]
        drivers.placed, drivers.positions = False, {"shoulder_pan": 0.0}
        faults, _ = doctor(drivers, "oak")
        assert "The camera cannot be placed" in faults and "no position for shoulder_lift" in faults
        faults, _ = doctor(drivers, "oak", "--port", str(tmp_path / "ttyACM0"))
        assert faults.startswith("There is no device") and "\n" not in faults


def test_hand_eye_reads_topics_and_keeps_the_zeros_that_a_driver_may_use(tmp_path):
    zeros, log = dict.fromkeys(RIG.joints, 0.01), tmp_path / "log"
    saved.save_hand_eye("so101", (0.02, 0, 0), (0, 0, 0), zeros)
    stand = Stand("so101", seed=11, poses=9)
    with (
        stand.env,
        outsider(PRESETS["default"]) as node,
        log.open("w") as stderr,
        monty("calibrate", "hand-eye", "--camera", "default", stderr=stderr) as child,
    ):
        drivers = Drivers(node)
        drivers.placed = False  # the camera's place is what is being looked for
        for count, _ in enumerate(stand.ask("")):
            if count % SETTLE == 0:
                drivers.pose(*stand.sense())
                view = f"View {count // SETTLE + 1}:"
                drivers.until(lambda view=view: view in log.read_text() or child.poll() is not None)
        assert child.poll() is None, log.read_text()
        child.stdin.write(b"\n")
        child.stdin.flush()
        found = drivers.finish(child)
    assert found["views"] == 9 and found["moved_mm"] < 2 and found["moved_degrees"] < 0.5
    assert saved.rig("so101").camera.xyz == tuple(found["xyz"]) and saved.zeros("so101") == zeros
