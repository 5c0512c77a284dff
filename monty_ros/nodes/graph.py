"""Which nodes a mode needs, and how each is started. It needs no ROS, and starts nothing."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from monty_ros.agents import check_agents
from monty_ros.ai import AI
from monty_ros.bodies.hardware.connect import check_port
from monty_ros.codecs.cameras import PRESETS, info_topic
from monty_ros.components.container import container
from monty_ros.components.resources import CONFIG
from monty_ros.components.settings import (
    CHOICES,
    config,
    override,
    overrides,
    project_folder,
    topics,
)
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig

TWIN_FRAME = "twin"  # no real robot's, so that percepts of the twin never pass for real ones
SENSORS = "camera", "finger", "microphone"
NAME = re.compile(r"/?([A-Za-z_]\w*(/|$))*", re.ASCII)  # of a namespace or a topic
LAUNCHER = "_MONTY_LAUNCHER"  # a variable: the id of the process that the nodes end with

# By name: the default, and the description. Where one is left empty, the settings may give it.
ARGUMENTS = {
    "mode": ("", "sim (the default), hil (real drivers on virtual devices), hardware or replay."),
    "model": ("", "The memory's file. By default the twin has its own."),
    "job": ("", "explore (the default), identify, learn NAME or find NAME."),
    "robot": (
        "",
        "A rig's name or file. By default so101; in hardware with no port, a camera alone.",
    ),
    "camera": ("", f"The real camera's topic names: {', '.join(PRESETS)}."),
    "port": ("", "The arm's serial port. With none, a real arm is driven through ros2_control."),
    "finger_port": ("", "The fingertip's serial port."),
    "calibration": ("", "A LeRobot calibration's file or id. By default, the one that fits."),
    "trajectory_topic": ("", "A ros2_control arm's, such as arm_controller/joint_trajectory."),
    "cmd_vel_topic": ("", "A real base's, such as diff_drive_controller/cmd_vel."),
    "enable": ("false", "Let real motors move without waiting for monty/enable."),
    "bag": ("", "The recording for mode:=replay."),
    "topics": ("", "The bag's topics to use, with commas between, where several could be."),
    "record": ("", "A new MCAP file for the sensors, TF and detections."),
    "learning_modules": ("", "Learning modules in each learning node. One by default."),
    "share": ("1/1", "K/N: learning node K of N. Past the first, only that node is started."),
    "split": ("objects", "What learning nodes divide: objects, or sensors, as in camera,finger."),
    "discovery": ("localhost", "localhost, or subnet to let other hosts see and move the robot."),
    "namespace": ("", "The namespace of every node."),
    "params_file": ("", "A YAML file of parameters, like config/ros/params.yaml."),
    "use_sim_time": ("", "Follow the clock topic. By default, true in all but hardware."),
    "rviz": ("false", "Start RViz too."),
}

# Arguments that say where a real robot's controllers listen, and our own name for each.
CONTROLLERS = {"trajectory_topic": "joint_trajectory", "cmd_vel_topic": "cmd_vel"}

# Arguments that only some modes can use.
MODES = {
    **dict.fromkeys(("camera", "port", "finger_port", "calibration"), ("hardware",)),
    **dict.fromkeys(CONTROLLERS, ("hardware",)),
    **dict.fromkeys(("bag", "topics"), ("replay",)),
    "robot": ("sim", "hil", "hardware"),
}
SETTINGS = {  # where an argument that is left empty is looked up
    **dict.fromkeys(("job", "robot"), "run"),
    **dict.fromkeys(("port", "finger_port", "calibration"), "bodies.hardware"),
}
FILES = "model", "port", "finger_port", "calibration", "bag", "record"
ONCE = "replay", "recorder"  # nodes that cannot take up their work again

# All that passes between the nodes and the drivers, or could. In all modes but hardware, it moves
# under sim/ or replay/.
PRIVATE = (
    *("/tf", "/tf_static", "/clock", "joint_trajectory", "cmd_vel", "odom", "motor/state"),
    "motor/fault",
    *("joint_states", "joint_setpoints", "finger/taxels", "finger/guard", "finger/tap"),
    *("microphone/audio", "microphone/audio_info", *PRESETS["default"]),
    *map(info_topic, PRESETS["default"]),
    *(f"alive/{kind}" for kind in ("twin", "vision", "touch", "sound", "motor", "learning")),
    *(f"alive/{kind}" for kind in ONCE),
)


class Share(NamedTuple):
    """One learning node's part of the work."""

    number: int  # from 1
    total: int
    sensors: tuple[str, ...] = ()  # one for each node, or none if they divide the objects

    @classmethod
    def parse(cls, share: str, split: str) -> "Share":
        found = re.fullmatch(r"(\d{1,2})/(\d{1,2})", share)
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise MontyError(f"A share is K/N, such as 1/2, not {share!r}.")
        sensors = () if split == "objects" else tuple(split.replace(" ", "").split(","))
        if sensors and (len(sensors) != int(found[2]) or not {*sensors} <= {*SENSORS[:2]}):
            raise MontyError(f"A split is objects, or camera or finger for each node: {split!r}.")
        return cls(int(found[1]), int(found[2]), sensors)

    @property
    def sensor(self) -> str | None:
        return self.sensors[self.number - 1] if self.sensors else None

    def names(self, names: list[str]) -> list[str]:
        return sorted(names) if self.sensors else sorted(names)[self.number - 1 :: self.total]

    def others(self) -> list["Share"]:
        return [self._replace(number=n) for n in range(1, self.total + 1) if n != self.number]


class Process(NamedTuple):
    name: str
    arguments: list[str]
    respawn: bool = True


class Graph(NamedTuple):
    nodes: list[Process]  # of `monty_node`
    rviz: Process | None
    environment: dict[str, str]


def plan(given: Mapping[str, str]) -> Graph:
    """The graph for these launch arguments."""
    settings = _checked(given)
    mode, share = settings["mode"], Share.parse(settings["share"], settings["split"])
    sim, real = mode in ("sim", "hil"), mode == "hardware"
    settings["robot"] = settings["robot"] or ("so101" if sim or settings["port"] else "")
    fingertip = bool(settings["finger_port"] or not settings["port"])
    kinds = _kinds(settings, fingertip) if share.number == 1 else ["voter"]
    if share.total > 1 and not settings["model"]:
        raise MontyError("Learning nodes that share the work each need model:=FILE.")
    enable = _flag(settings, "enable")
    common = ["--ros-args", "--params-file", str(CONFIG / "ros" / "params.yaml")]
    if settings["params_file"]:
        common += "--params-file", str(Path(settings["params_file"]).expanduser())
    if namespace := settings["namespace"].strip("/"):
        common += "-r", f"__ns:=/{namespace}"
    for topic in () if real else PRIVATE:
        common += "-r", f"{topic}:={'sim' if sim else mode}/{topic.lstrip('/')}"
    for name, topic in CONTROLLERS.items():
        common += ("-r", f"{topic}:={settings[name]}") if settings[name] else ()
    parameters: dict[str, object] = {
        name: str(Path(settings[name]).expanduser()) if name in FILES else settings[name]
        for name in ("robot", "camera", "job", "share", "split", "topics", *FILES)
        if settings[name]
    }
    parameters |= {"simulated": sim, "hil": mode == "hil", "enable": sim or enable}
    parameters["peers"] = [kind for kind in kinds if kind not in ("motor", "recorder")]
    parameters["fingertip"] = fingertip
    parameters |= {key: _text(value) for key, value in overrides().items()}
    if settings["learning_modules"]:
        parameters["learning.count"] = int(settings["learning_modules"])
    if sim:
        parameters["fixed_frame"] = TWIN_FRAME
    timed = _flag(settings, "use_sim_time") if settings["use_sim_time"] else not real

    def arguments(kind: str) -> list[str]:
        own = parameters | {"use_sim_time": timed and kind not in ("twin", "replay")}
        texts = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in own.items())
        name = ["-r", f"__node:=voter_{share.number}"] if kind == "voter" else []
        return [*common, *name, *(word for text in texts for word in ("-p", text))]

    # Real motors that were enabled from the start must not come back enabled by themselves.
    once = (*ONCE, "motor") if real and enable else ONCE
    nodes = [Process(kind, [kind, *arguments(kind)], kind not in once) for kind in kinds]
    rviz = Process("rviz2", ["-d", str(CONFIG / "ros" / "monty.rviz"), *arguments("rviz2")], False)
    environment = _environment(settings["discovery"])
    environment |= {"MONTY_PROJECT": str(folder)} if (folder := project_folder()) else {}
    return Graph(nodes, rviz if _flag(settings, "rviz") else None, environment)


def take_settings(parameters: Mapping[str, Any]) -> None:
    """A node's parameters that are named as settings are the top layer of its settings."""
    ours = (name for name in parameters if name.split(".")[0] in topics())
    override({name: parameters[name].value for name in ours}, "a ROS parameter")


def _text(value: object) -> object:
    """ROS has no lists of mixed types, and a setting can always be given as text."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _sensors(settings: Mapping[str, str], rig: Rig | None) -> set[str]:
    """That the agents read. Each component is built once here, so that a fault starts no node."""
    mode, count = settings["mode"], settings["learning_modules"]
    agents = AI(int(count) if count else None).agents
    if mode != "replay" and container().is_swapped(f"bodies.{mode}"):
        raise MontyError(
            f"In the ROS graph the body is the drivers' nodes, so it cannot use bodies.{mode}. "
            "Use `monty run`, or leave that out."
        )
    check_agents(rig := rig or Rig.load("camera"), agents)
    sensors = {agent.sensor for agent in agents}
    if rig.camera and "camera" not in sensors:
        raise MontyError("In the ROS graph a rig's camera needs an eye. Add one to `agents`.")
    return sensors


def _kinds(settings: Mapping[str, str], fingertip: bool) -> list[str]:
    mode, robot = settings["mode"], settings["robot"]
    rig = Rig.load(robot) if robot else None
    arm = rig if rig and rig.urdf else None
    if settings["port"] or (arm and mode == "hil"):
        Rig.load(robot).need_servos()
    if (settings["trajectory_topic"] and not arm) or (
        settings["cmd_vel_topic"] and not (arm and arm.base)
    ):
        raise MontyError("A controller's topic needs robot:=RIG, with that arm or base in it.")
    if settings["finger_port"] and not (rig and rig.finger):
        raise MontyError("finger_port needs an arm with a finger. Give its port, or its robot.")
    sensors = _sensors(settings, rig)
    wanted = {
        "twin": mode in ("sim", "hil"),
        "replay": mode == "replay",
        "arm": settings["port"],
        "finger": settings["finger_port"] and not settings["port"],
        "vision": not rig or rig.camera,
        "touch": arm and arm.finger and fingertip and "finger" in sensors,
        "sound": arm and arm.microphone and fingertip and "microphone" in sensors,
        "motor": arm,
        "learning": True,
        "recorder": settings["record"],
    }
    return [kind for kind in wanted if wanted[kind]]


def _checked(given: Mapping[str, str]) -> dict[str, str]:
    if unknown := [name for name in given if name not in ARGUMENTS]:
        raise MontyError(
            f"There is no argument {unknown[0]!r}. Choose from {', '.join(ARGUMENTS)}."
        )
    settings = {
        name: given.get(name, "").strip() or usual for name, (usual, _) in ARGUMENTS.items()
    }
    mode = settings["mode"] = settings["mode"] or config("run.mode")
    if mode not in ("sim", "hil", "hardware", "replay"):
        raise MontyError(f"A mode is sim, hil, hardware or replay, not {mode!r}.")
    for name, key in SETTINGS.items():
        if mode in MODES.get(name, CHOICES["run.mode"]) and not settings[name]:
            settings[name] = str(config(key).get(name, ""))
    for name, modes in MODES.items():
        if settings[name] and mode not in modes:
            raise MontyError(f"mode:={mode} has no use for {name}. That is for mode:={modes[-1]}.")
    if mode == "replay" and (not settings["bag"] or _flag(settings, "enable")):
        raise MontyError("mode:=replay needs bag:=FILE, and has no motors to enable.")
    for name in "port", "finger_port":
        if settings[name]:
            check_port(Path(settings[name]).expanduser())
    if settings["calibration"] and not settings["port"]:
        raise MontyError("A calibration is a serial arm's. Give its port too.")
    if settings["learning_modules"] and not settings["learning_modules"].isdecimal():
        raise MontyError(f"learning_modules is a number, not {settings['learning_modules']!r}.")
    if settings["params_file"] and not Path(settings["params_file"]).expanduser().is_file():
        raise MontyError(f"There is no params_file at {settings['params_file']}.")
    for name in CONTROLLERS:
        if settings[name] and settings["port"]:
            raise MontyError(f"{name} is for ros2_control, and port for our own driver. Give one.")
        if not NAME.fullmatch(settings[name]) or settings[name].endswith("/"):
            raise MontyError(f"{name} is like arm/{CONTROLLERS[name]}, not {settings[name]!r}.")
    if not NAME.fullmatch(settings["namespace"]):
        raise MontyError(f"A namespace is like robot_1 or lab/arm, not {settings['namespace']!r}.")
    return settings


def _flag(settings: Mapping[str, str], name: str) -> bool:
    if settings[name].lower() not in ("true", "false"):
        raise MontyError(f"{name} is true or false, not {settings[name]!r}.")
    return settings[name].lower() == "true"


def _environment(discovery: str) -> dict[str, str]:
    if discovery not in ("localhost", "subnet"):
        raise MontyError(f"discovery is localhost or subnet, not {discovery!r}.")
    local = discovery == "localhost"
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": discovery.upper(), LAUNCHER: str(os.getpid())}
    # Humble ignores the range. Later releases obey its switch instead, if they find it set.
    if os.environ.get("ROS_DISTRO") == "humble" or "ROS_LOCALHOST_ONLY" in os.environ:
        environment["ROS_LOCALHOST_ONLY"] = str(int(local))
    return environment | ({"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""} if local else {})
