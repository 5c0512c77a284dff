import logging
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from projects import blocks, write
from samples import memory, random_pose, walk

from monty_ros import AI, config, recognize, runner, store
from monty_ros.agents import EyeAgent
from monty_ros.bodies.hardware.drivers import serial_arm
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.modes import Twin
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.checks import check
from monty_ros.components.catalogue import installed
from monty_ros.components.roles import ROLES
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.policy import Policy
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.nodes.graph import plan
from monty_ros.readings import CameraReading, Intrinsics
from monty_ros.senses.sound import SoundSensorModule
from monty_ros.senses.touch import TouchSensorModule
from monty_ros.senses.vision import VisionSensorModule

pytestmark = pytest.mark.usefixtures("here")

OURS = [each for each in installed() if each.package == "monty_ros"]
ARM = "open_manipulator_x"
LOCAL = """
from pathlib import Path
from monty_ros.cortex.policy import Policy

class Mine(Policy):
    def __init__(self, rate: float = 1, name: str = "", file: Path | None = None, bold=False):
        super().__init__()
        self.given = rate, name, file, bold
"""


def block_on_table():
    depth = np.full((120, 160), 0.5, np.float32)
    depth[45:75, 60:100] = 0.44
    return depth


class Depths:
    """Reads .npy stacks of depth images."""

    def reads(self, path):
        return path.suffix == ".npy"

    def open(self, source, masks, topics, start):
        def read(numbers):
            for n in numbers:
                lens = Intrinsics(160, 160, 80, 60)
                yield Frame(source, n, CameraReading(depth=stack[n], rgb=None, intrinsics=lens))

        return Recording(source, range(len(stack := np.load(source))), read, posed=False)


class Counting(LearningModule):
    made = 0

    def __init__(self, index, effort: float = 1.0):
        super().__init__(index, effort)
        Counting.made += 1


class Shelf(Twin):
    @contextmanager
    def embody(self, ai, robot, enable):
        with super().embody(ai, "camera", enable) as env:
            env.remove_object("mug").remove_object("apple").remove_object("soup_can")
            yield env.add_object("mug", (2.35, 2, 0)).add_object("apple", (2.35, 2.2, 0))


class Real(Twin):
    real = True


def logged_arm(port, rig, calibration, greeting: str = ""):
    logging.getLogger("monty_ros.arm").warning(greeting)
    return serial_arm(port, rig, calibration)


def test_ours_fill_every_role_and_are_listed(monty):
    listed = monty("components list --json")
    assert {each["role"] for each in listed} == set(ROLES)
    assert {"name": "curious", "role": "policy"}.items() <= next(
        each.items() for each in listed if each["name"] == "curious"
    )


@pytest.mark.parametrize("ours", OURS, ids=lambda each: each.name)
def test_ours_pass_their_checks(ours):
    config("run.robot", ARM)
    untried = check(ours.role, ours.name).untried
    assert bool(untried) == (ours.name in ("hardware", "serial", "bop", "bag"))


def test_our_arm_and_readers_pass_with_a_sample_and_the_arm_is_never_engaged(data):
    config("run.robot", ARM)
    with (bus := VirtualBus.of(Rig.load(ARM))).terminal(real_time=True) as port:
        assert not check("arm", "serial", port).untried
    assert not any(servo["torque"] for servo in bus.servos)
    assert not check("data_source", "bop", data / "real_rgbd/ycbv/000050").untried
    bag = data / "bags/ros1/realsense_single_depth_color_640x480.bag"
    assert not check("data_source", "bag", bag).untried


def but(base, **methods):
    return type("Faulty", (base,), methods)


def unposed(self, reading):
    return replace(reading, pose=np.eye(4))


def in_place(self, reading):
    reading.depth[0] = 0
    return reading


def stale(self):
    return vars(self).setdefault("first", Memory.index.fget(self))


def anywhere(sense, length=1):
    return lambda self, module, focus, means: [Goal(sense, focus.centre, np.eye(3)[2] * length, 1)]


@pytest.mark.parametrize(
    ("role", "faulty", "message"),
    [
        ("sensor_module", but(VisionSensorModule, prepare=unposed), "in the fixed frame"),
        ("sensor_module", but(VisionSensorModule, prepare=in_place), "must not change a reading"),
        ("sensor_module", but(VisionSensorModule, prepare=lambda *_: 1 / 0), r"Zero.*\.py:\d+"),
        ("sensor_module", but(object, segment=len), "as Eye it lacks lattice"),
        (
            "sensor_module",
            but(TouchSensorModule, sense=lambda s, r: TouchSensorModule.sense(s, unposed(s, r))),
            "in the fixed frame",
        ),
        ("sensor_module", but(SoundSensorModule, sense=lambda *_: ([1], [[0]])), "stamps"),
        ("agent", lambda: EyeAgent(modules=[but(VisionSensorModule, prepare=unposed)()]), "frame"),
        ("policy", but(Policy, to_recognise=anywhere("tap")), "one of `means.senses`"),
        ("policy", but(Policy, to_recognise=anywhere("look", 2)), "unit direction"),
        ("policy", but(Policy, to_learn=lambda *_: None), "a list of Goals"),
        ("policy", Memory, "must subclass monty_ros.cortex.policy.Policy"),
        ("memory", but(Memory, index=property(stale)), "follow every change"),
        ("learning_module", but(LearningModule, step=lambda *_: None), "must recognise a mug"),
        ("body", but(Twin, embody=lambda *_: memoryview(b"")), "must call ai.attach"),
        ("data_source", but(Depths, reads=lambda *_: True), "must not claim"),
    ],
)
def test_a_check_names_what_is_wrong(role, faulty, message):
    with pytest.raises(MontyError, match=message):
        check(role, faulty)


def test_local_code_gets_its_settings_as_the_types_that_it_declares(here, monty, monkeypatch):
    write("mine.py", LOCAL)
    write("monty.yaml", "policy: {use: 'mine:Mine', rate: 1e-3, name: no, file: a/b}")
    monkeypatch.setenv("MONTY_POLICY__BOLD", "yes")
    assert AI().policy.given == (0.001, "no", here / "a/b", True)
    assert monty("components check --json") == [{"name": "policy", "role": "policy", "untried": ""}]
    assert "passes" in monty("components check mine:Mine --role policy --with rate=2")
    assert "which --role" in monty("components check mine:Mine", 2)
    assert "Did you mean 'rate'" in monty("--set policy.rat=1 components check", 2)
    assert "must be a number" in monty("--set policy.rate=fast components check", 2)
    assert "No module named 'mien'" in monty("--set policy=mien:Mine components check", 2)
    config("policy", "curious")  # which leaves the other's settings behind
    assert type(AI().policy) is Policy


def test_the_documented_provider_swaps_by_profile(capsys):
    write("providers.py", blocks("components.md", "py")[2])
    write("monty.yaml", "project.providers: [providers:Lab]")
    assert AI().policy.patience["look"] == 6 and AI().memory is not AI().memory
    config("monty_env", "Dev")
    first, second = AI(), AI()
    assert first.policy.patience["look"] == 2 and first.policy is not second.policy
    assert first.memory is second.memory
    assert capsys.readouterr().out == "The memory holds 0\n"


def test_a_stranger_s_learning_module_and_data_source_are_used():
    store.save("a.monty", memory("box", "cylinder"))
    np.save("table.npy", [block_on_table()] * 2)
    with pytest.raises(MontyError, match="an input must be"):
        list(recognize("table.npy", "a.monty"))
    write("monty.yaml", f"sources.depths: {__name__}:Depths\nlearning: {__name__}:Counting")
    assert not check("data_source", Depths, "table.npy").untried
    assert [result.frame for result in recognize("table.npy", "a.monty")] == [0, 1]

    ai, rng = AI().load("a.monty"), np.random.default_rng(0)
    Counting.made = 0
    assert ai.recognize(walk("box", random_pose(rng), rng)).object == "box"
    assert Counting.made == 1
    ai.step(frame.reading for frame in Depths().open("table.npy", False, (), 0))
    assert Counting.made > 1  # a whole view has it too
    with pytest.raises(MontyError, match="no setting 'count'"):
        AI(3)


def test_a_stranger_s_body_runs_but_a_real_one_only_as_hardware():
    seen = []
    config("bodies.sim", f"{__name__}:Shelf")
    runner.run("identify", on_result=repr, watch=lambda _, env: seen.extend(env.objects))
    assert seen == ["mug", "apple"]
    with pytest.raises(MontyError, match=r"cannot use bodies\.sim"):
        plan({})
    config("bodies.sim", f"{__name__}:Real")
    with pytest.raises(MontyError, match="only the mode hardware"):
        runner.run("identify")


def test_a_stranger_s_arm_is_opened_with_its_settings(caplog):
    from monty_ros.bodies.hardware.connect import connect

    write("monty.yaml", f"bodies.hardware.arm: {{use: '{__name__}:logged_arm', greeting: hello}}")
    bus = VirtualBus.of(Rig.load(ARM))
    with bus.terminal(real_time=True) as port, connect(ARM, Path(port), camera=False) as body:
        assert body.read()[0].positions.keys() >= body.rig.joints.keys()
    assert caplog.messages == ["hello"]
