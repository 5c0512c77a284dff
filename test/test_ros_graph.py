"""The graph, as separate processes on real DDS. `make test` runs this where there is rclpy."""

import importlib.util
import itertools
import math
import os
import signal
import time
from collections import deque
from pathlib import Path
from typing import ClassVar

import numpy as np
import psutil
import pytest
import yaml
from boards import calibration_file, knowing_two_mugs, need_toolchain, new_board, rig_file
from domains import private_domain

if not os.environ.get("MONTY_NEED_ROS"):
    pytest.importorskip("rclpy", reason="there is no rclpy here: see `make ros`")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

import monty_ros
from monty_ros import AI, store
from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.recordings.bop import read_scene
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.codecs.cameras import PRESETS
from monty_ros.codecs.clouds import decode_cloud
from monty_ros.codecs.headers import SECOND, Header, decode_time
from monty_ros.codecs.motion import Request, decode_state, encode_request
from monty_ros.codecs.transforms import encode_transforms
from monty_ros.components.resources import CONFIG
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.policy import DIRECTIONS
from monty_ros.motor.rig import Rig
from monty_ros.nodes import launcher as launching
from monty_ros.nodes.graph import ARGUMENTS
from monty_ros.nodes.outsider import outsider
from monty_ros.readings import CameraReading, Intrinsics

PATIENCE = 240  # seconds: enough to compile kernels, and spent only by a test that fails
CAMERA = PRESETS["default"]
BLANK = CameraReading(
    depth=np.zeros((24, 32), np.float32),
    rgb=np.zeros((24, 32, 3), np.uint8),
    intrinsics=Intrinsics(30, 30, 16, 12),
)


class Launcher(launching.Launcher):
    """It lists the running test's processes, so that nothing waits for one that has failed."""

    children: ClassVar = []

    def start(self, process):
        super().start(process)
        self.children.append(self.running[process.name])


@pytest.fixture(autouse=True)
def own_domain(monkeypatch, tmp_path):
    Launcher.children.clear()
    monkeypatch.setenv("PYTHONFAULTHANDLER", "1")
    with private_domain(monkeypatch, tmp_path):
        yield


@pytest.fixture(scope="module")
def table(data, tmp_path_factory):
    """A real frame, a memory of what it shows and more, and what one process makes of it."""
    numbers = "003", "004", "005", "006", "011", "025", "035", "036"
    model = tmp_path_factory.mktemp("table") / "ycb.monty"
    monty_ros.learn([next((data / "ycb").glob(f"{number}_*")) for number in numbers], model)
    _, frame = next(iter(read_scene(data / "real_rgbd" / "ycbv" / "000050")))
    results = AI().load(model).step([frame])
    expected = {result.object: result.position for result in results if result.object}
    assert len(expected) >= 2
    return str(model), frame, expected


def until(node, done, meanwhile=lambda: None, period=0.1):
    end = time.monotonic() + PATIENCE
    while not (value := done()):
        if time.monotonic() > end:
            for child in Launcher.children:  # each then prints where it was
                child.send_signal(signal.SIGABRT)
            pytest.fail(f"it never happened. These nodes were heard: {node.get_node_names()}")
        assert not any((child.poll() or 0) > 0 for child in Launcher.children), "a node failed"
        meanwhile()
        node.wait(period)
    return value


def record(node, kind, topic):
    heard = deque(maxlen=1000)
    node.listen(kind, topic, heard.append, 100)
    return heard


def call(node, service):
    client = node.create_client(Trigger, service)
    until(node, client.service_is_ready)
    future = client.call_async(Trigger.Request())
    until(node, future.done)
    return future.result()


def said(reports, words):
    return any(words in status.message for report in reports for status in report.status)


def found(node):
    """Names and positions in the last answer."""
    best = [d.results[0] for _, answer in node.answers[-1:] for d in answer.detections]
    places = [result.pose.pose.position for result in best]
    return {r.hypothesis.class_id: (p.x, p.y, p.z) for r, p in zip(best, places, strict=True)}


def assert_same(got, expected):
    assert got.keys() == expected.keys()
    assert all(math.dist(got[name], expected[name]) < 0.02 for name in got)


def ask(node, messages, seconds):
    """Show a frame, a second later each time, until it is answered."""
    node.answers.clear()
    stamps = itertools.count(seconds * SECOND + 1, SECOND)
    until(node, lambda: node.answers, lambda: node.show(messages, Header(next(stamps), "eye")), 0.3)
    assert Header.of(node.answers[-1][1]).stamp % SECOND == 1
    return found(node)


def kill(launcher, kind):
    launcher.running[kind].kill()
    launcher.running[kind].wait()
    return next(process for process in launcher.graph.nodes if process.name == kind)


def test_the_twin_learns_its_table_as_one_process_does_and_keeps_off_real_topics():
    ai, expected = AI(), {}
    ai.subscribe(lambda result: expected.update({result.object: result.position}))
    with default_scene(ai):
        ai.run("explore")
    with Launcher({}) as launcher, outsider(CAMERA) as node:
        markers, tf = record(node, MarkerArray, "monty/markers"), record(node, TFMessage, "sim/tf")
        percepts = record(node, PointCloud2, "monty/percepts")
        until(node, lambda: len(found(node)) == len(expected))
        assert_same(found(node), expected)
        assert {"goal", "objects", "names"} <= {m.ns for array in markers for m in array.markers}
        assert "monty/object-1" in {t.child_frame_id for each in tf for t in each.transforms}
        assert {"sound", "segment"} <= {name for c in [*percepts] for name in decode_cloud(c)}
        for name, child in launcher.running.items():
            sockets = psutil.Process(child.pid).net_connections()
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            published = node.get_publisher_names_and_types_by_node(name, "/")
            outside = {t for t, _ in published if not t.startswith(("/sim/", "/monty/"))}
            assert outside == {"/diagnostics", "/parameter_events", "/rosout"}
            heard = node.get_subscriber_names_and_types_by_node(name, "/")
            assert all(t.startswith(("/sim/", "/monty/", "/parameter_events")) for t, _ in heard)
        assert call(node, "monty/save").success
    assert [child.returncode for child in launcher.running.values()] == [0] * 6
    path = Path(os.environ["MONTY_DATA_DIR"], "twin.monty")
    assert set(store.names(path)) == set(expected)
    assert all(len(model.knocks) for model in store.load(path).values())


def test_the_arm_stops_when_any_node_is_killed_and_goes_on_when_it_is_back(tmp_path):
    with default_scene(ai := AI(), "so101_camera"):
        ai.open(model := str(tmp_path / "mug.monty")).run("learn mug")
    with Launcher({"model": model, "namespace": "lab"}) as launcher, outsider(CAMERA) as node:
        moves = record(node, JointTrajectory, "lab/sim/joint_trajectory")
        reports = record(node, DiagnosticArray, "/diagnostics")
        node.listen(Detection3DArray, "lab/monty/detections", lambda m: node.answers.append((0, m)))
        for kind in [*launcher.running]:
            until(node, lambda: moves)
            process = kill(launcher, kind)
            reports.clear()
            if kind != "motor":
                until(node, lambda kind=kind: said(reports, f"The {kind} node is not running"))
            node.wait(0.3)
            moves.clear()
            node.wait(0.5)
            assert not moves
            node.answers.clear()
            launcher.start(process)
        until(node, lambda: moves and "mug" in found(node))


def test_a_base_is_driven_and_then_told_to_stop():
    with Launcher({"robot": "house"}), outsider(CAMERA) as node:
        twists, tf = record(node, TwistStamped, "sim/cmd_vel"), record(node, TFMessage, "sim/tf")

        def travelled():
            bases = [t for each in tf for t in each.transforms if t.header.frame_id == "twin"]
            xs = [t.transform.translation.x for t in bases if "monty" not in t.child_frame_id]
            return xs and max(xs) - min(xs) > 0.1

        until(node, travelled)
        assert call(node, "monty/stop").success
        node.wait(0.5)
        assert twists[-1].twist == type(twists[-1].twist)()


@pytest.mark.parametrize("reliable", [True, False])
def test_a_camera_alone_is_heard_and_nothing_that_it_sends_ends_a_node(table, reliable, capfd):
    model, frame, expected = table
    topics, arguments = PRESETS["realsense"], {"mode": "hardware", "camera": "realsense"}
    with Launcher(arguments | {"model": model}) as launcher, outsider(topics, reliable) as node:
        reports, messages = record(node, DiagnosticArray, "/diagnostics"), node.prepare(frame)
        until(node, lambda: said(reports, f"Nothing is coming on {topics.colour}"))
        assert_same(ask(node, messages, 1000), expected)

        broken, stamps = node.prepare(frame), itertools.count(2000 * SECOND, SECOND)
        broken[-1].step = 0
        garbage = {"height": 1, "width": 5, "point_step": 4, "row_step": 20, "data": b"short"}
        senders = [node.speak(PointCloud2, f"monty/{name}") for name in ("percepts", "empty_space")]
        job = node.speak(String, "monty/job")

        def pester():
            node.show(broken, Header(next(stamps), "eye"))
            job({"data": "dance"})
            for send in senders:
                send(garbage)

        for cause in "rows of 0", "/monty/percepts: 5 bytes", "/monty/empty_space", "'dance'":
            until(node, lambda cause=cause: said(reports, cause), pester)
        assert_same(ask(node, messages, 100), expected)  # as when a bag loops
        assert all(child.poll() is None for child in launcher.running.values())
    assert 1 <= capfd.readouterr().err.count("rows of 0") <= 3


@pytest.mark.parametrize("split", ["objects", "finger,camera"])
def test_two_learning_nodes_give_the_answers_of_one_or_none(table, split):
    model, frame, expected = table
    common = {"mode": "hardware", "model": model, "split": split}
    with Launcher(common | {"share": "1/2"}), outsider(CAMERA) as node:
        reports, messages = record(node, DiagnosticArray, "/diagnostics"), node.prepare(frame)
        until(
            node,
            lambda: said(reports, "Learning node 2 of 2 has not voted"),
            lambda: node.show(messages, Header(time.time_ns(), "eye")),
            0.5,
        )
        assert not node.answers
        with Launcher(common | {"share": "2/2"}):
            until(node, lambda: node.count_publishers("monty/votes"))
            assert_same(ask(node, messages, 10), expected)


class Arm:
    """As ros2_control presents one, with its joints in an odd order and no velocities."""

    def __init__(self, node, rig):
        self.node, self.rig, self.q = node, rig, dict(rig.joints)
        self.moves, self.placed = record(node, JointTrajectory, "joint_trajectory"), True
        self.joints, self.tf = node.speak(JointState, "joint_states"), node.speak(TFMessage, "/tf")
        self.frame = node.prepare(BLANK)

    def publish(self):
        for move in [*self.moves][-1:]:
            self.q |= zip(move.joint_names, move.points[-1].positions, strict=True)
        header, names = Header(time.time_ns(), "base_link"), sorted(self.q)
        eye = {"eye": self.rig.pose(":camera", self.rig.ordered(self.q))}
        self.tf({"transforms": encode_transforms(header, eye if self.placed else {})})
        if self.frame:
            self.node.show(self.frame, header._replace(frame_id="eye"))
        state = {"position": [float(self.q[n]) for n in names], "velocity": [math.nan] * len(names)}
        self.joints(header.fields | {"name": names} | state)

    def stays_still(self):
        self.node.wait(0.3)
        self.moves.clear()
        for _ in range(8):
            self.publish()
            self.node.wait(0.1)
        return not self.moves


def test_a_real_arm_moves_only_while_enabled_and_from_where_it_is(tmp_path):
    settings = yaml.safe_load((CONFIG / "rigs" / "so101.yaml").read_text())
    del settings["finger"], settings["microphone"]
    (path := tmp_path / "arm.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    with Launcher({"mode": "hardware", "robot": str(path)}) as launcher, outsider(CAMERA) as node:
        arm, reports = Arm(node, Rig.load(path)), record(node, DiagnosticArray, "/diagnostics")
        arm.placed = False
        until(node, lambda: said(reports, "no transform joins 'eye' to 'base_link'"), arm.publish)
        arm.placed = True
        until(node, lambda: node.answers and said(reports, "wait for monty/enable"), arm.publish)
        assert arm.stays_still()

        for pan in 0.4, -0.4:  # it is moved by hand while it is stopped
            arm.q["shoulder_pan"], arm.q["wrist_flex"] = pan, 1.0
            start = dict(arm.q)
            assert arm.stays_still()
            assert call(node, "monty/enable").success
            first = until(node, lambda: arm.moves, arm.publish)[0]
            steps = np.subtract(first.points[0].positions, [start[n] for n in first.joint_names])
            assert np.abs(steps).max() <= 0.1 * arm.rig.limits.joint_speed + 1e-6
            assert Header.of(first).stamp == 0 < decode_time(first.points[0].time_from_start)
            assert call(node, "monty/stop").success
            assert arm.stays_still()

        # With no frames it comes to rest, and then obeys only goals of its own session.
        states = record(node, PointCloud2, "motor/state")
        assert call(node, "monty/enable").success
        until(node, lambda: arm.moves, arm.publish)
        arm.frame = None
        until(node, lambda: arm.stays_still() and not decode_state(states[-1]).busy)
        send, session = (
            node.speak(PointCloud2, "monty/goals", latched=True),
            decode_state(states[-1]).session,
        )
        goals = [Goal("look", np.array([0.24, 0.1, 0.04]), way, 0.25) for way in DIRECTIONS]
        send(encode_request(Request(session ^ 1, 1, goals)))
        assert arm.stays_still()
        send(encode_request(Request(session, 2, goals)))
        until(node, lambda: arm.moves, arm.publish)

        reports.clear()
        launcher.start(kill(launcher, "learning"))
        until(node, lambda: said(reports, "wait for monty/enable"), arm.publish)
        assert arm.stays_still()


def test_hil_tells_a_mug_from_its_double_through_the_real_drivers(tmp_path):
    need_toolchain()
    knowing_two_mugs().save(model := tmp_path / "mugs.monty")
    arguments = {"mode": "hil", "job": "identify", "model": str(model)}
    with Launcher(arguments), outsider(CAMERA) as node:
        taps = record(node, Empty, "sim/finger/tap")
        assert [*until(node, lambda: found(node))] == ["mug"] and taps


@pytest.mark.parametrize("robot", ["so101_camera", "camera"])
def test_hil_needs_only_a_camera(tmp_path, robot):
    with default_scene(ai := AI(), robot):
        ai.open(model := str(tmp_path / "mug.monty")).run("learn mug")
    arguments = {"mode": "hil", "job": "identify", "model": model, "robot": robot}
    with Launcher(arguments), outsider(CAMERA) as node:
        until(node, lambda: "mug" in found(node))


def test_a_serial_arm_waits_for_an_enable_and_its_fault_stops_the_graph(tmp_path):
    rig = Rig.load(robot := rig_file(tmp_path))
    bus = VirtualBus.of(rig)
    saved.save_hand_eye(robot, (0, 0, 0), (0, 0, 0), dict.fromkeys(rig.joints, 0))
    files = {"robot": str(robot), "calibration": str(calibration_file(tmp_path, bus, rig))}
    with (
        bus.terminal(real_time=True) as port,
        Launcher({"mode": "hardware", "port": port} | files),
        outsider(CAMERA) as node,
    ):
        reports, frame = record(node, DiagnosticArray, "/diagnostics"), node.prepare(BLANK)
        start = np.array([servo.position for servo in bus.servos])

        def show():
            node.show(frame, Header(time.time_ns(), "eye"))

        until(node, lambda: node.answers and said(reports, "wait for monty/enable"), show)
        assert not any(servo["torque"] or servo["goal"] for servo in bus.servos)
        assert call(node, "monty/enable").success
        until(node, lambda: np.abs([s.position for s in bus.servos] - start).max() > 50, show)
        bus.servos[2]["faults"] = 0x20
        until(node, lambda: said(reports, "elbow_flex reports overload"), show)
        bus.servos[2]["faults"], goals = 0, [servo["goal"] for servo in bus.servos]
        reports.clear()
        until(node, lambda: said(reports, "wait for monty/enable"), show)
        assert [servo["goal"] for servo in bus.servos] == goals
    assert all(servo["torque"] for servo in bus.servos)


def test_a_fingertip_on_another_arm_gives_taxels_and_its_button():
    with new_board() as board:
        launcher = Launcher({"mode": "hardware", "robot": "so101", "finger_port": board.port})
        del launcher.graph.nodes[1:]
        with launcher, outsider(CAMERA) as node:
            taxels = record(node, PointCloud2, "finger/taxels")
            faults = record(node, String, "motor/fault")
            until(node, lambda: taxels, lambda: board.advance(0.01), 0.01)
            assert Header.of(taxels[0]).frame_id == "fingertip"
            assert len(decode_cloud(taxels[0])["force"]) == 128
            board.button = True
            until(
                node,
                lambda: any("button is pressed" in fault.data for fault in faults),
                lambda: board.advance(0.01),
                0.01,
            )


def test_the_launch_file_declares_every_argument_and_starts_the_planned_nodes():
    actions = pytest.importorskip("launch_ros.actions")
    from launch import LaunchContext

    path = Path(__file__).parents[1] / "launch" / "robot.launch.py"
    spec = importlib.util.spec_from_file_location("robot_launch", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    context, declared = LaunchContext(), module.generate_launch_description().get_launch_arguments()
    assert [argument.name for argument in declared] == [*ARGUMENTS]
    for argument in declared:
        argument.execute(context)
    assert sum(isinstance(action, actions.Node) for action in module.start(context)) == 6
