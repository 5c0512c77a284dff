"""Rigs: which robot this is, where its sensors sit, and what it may do. Units are SI."""

import math
import os
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np
import yaml

from monty_ros.components.resources import CONFIG, URDF
from monty_ros.cortex.vectors import as_matrix
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.kinematics import Tree, forward, pack
from monty_ros.motor.urdf import Joint, Link, cover_box, offset, read_urdf

Triple = tuple[float, float, float]
MAX_BYTES = 100_000
MAX_SERVOS = 16  # that can all be read in one period of the control loop


@dataclass(frozen=True)
class Mount:
    """Where a sensor sits on a link. It faces along its z axis."""

    link: str = ""
    xyz: Triple = (0, 0, 0)
    rpy: Triple = (0, 0, 0)
    size: Triple = (0, 0, 0)  # of a box just behind it, to keep clear of things like a link

    def __post_init__(self) -> None:
        if any(self.size) and min(self.size) <= 0:
            raise MontyError(f"a size must be three lengths above zero, not {[*self.size]}.")

    @property
    def balls(self) -> Array:
        # One layer of balls would make jaws so fat that the wrist could look from few sides.
        balls = np.reshape([*cover_box(self.size, layers=2)] if any(self.size) else [], (-1, 4))
        return np.asarray(balls - (0, 0, self.size[2] / 2, 0))


@dataclass(frozen=True)
class CameraMount(Mount):
    min_range: float = 0.15
    field_of_view: float = 60.0  # degrees across
    resolution: tuple[int, int] = (320, 240)  # of the twin's frames
    measured: bool = True  # or else a real arm does not go by it until hand-eye is calibrated
    fixed: bool = False  # with no URDF: it stays where it is, and is not moved by hand


@dataclass(frozen=True)
class FingerMount(Mount):
    """The centre of a round tip. Its whole link is taken to feel contact."""

    radius: float = 0.005
    length: float = 0.1  # of the stalk behind the tip, for the twin's taxels
    stalk_radius: float = 0.002
    stiffness: float = 400.0  # N/m with which it gives way


@dataclass(frozen=True)
class Base:
    """A differential drive that turns about the root link's origin."""

    radius: float  # around the whole robot, at home
    height: float
    speed: float = 0.5
    turn_speed: float = 1.5


@dataclass(frozen=True)
class Workspace:
    """Where objects are expected, in the root link's frame."""

    centre: Triple
    radius: float = 0.15
    height: float = 0.25  # the hand travels above this where it has not seen
    voxel: float = 0.01  # of the map


@dataclass(frozen=True)
class Limits:
    joint_speed: float = 1.5  # the URDF's holds where it is lower
    unseen_speed: float = 0.15  # m/s of any part that is in unseen space
    touch_speed: float = 0.025
    force: float = 2.0  # on the finger
    joints: dict[str, tuple[float, float]] = field(default_factory=dict)  # within the URDF's
    # Corners of a box in the root link's frame, which no joint or sensor may leave.
    low: Triple = (-math.inf, -math.inf, -0.01)
    high: Triple = (math.inf, math.inf, math.inf)
    load: float = 0.8  # of a serial servo, as a share of its most
    temperature: float = 60.0  # of a serial servo, in °C

    def __post_init__(self) -> None:
        if self.load > 1:  # no servo would ever reach it
            raise MontyError(f"limits.load is a share, such as 0.8 for 80%, not {self.load:g}.")


@dataclass(frozen=True)
class Servos:
    """An arm's serial bus. A joint is at `sign * (angle from mid-range) + offset`."""

    protocol: str
    ids: dict[str, int]  # by joint. One that is not among the rig's joints is held still
    baud: int = 1_000_000
    patience: float = 0.02  # seconds for a reply
    signs: dict[str, int] = field(default_factory=dict)
    offsets: dict[str, float] = field(default_factory=dict)
    calibrated: bool = True  # or else the servos are as they were made, and mid-turn is zero
    full_turn: list[str] = field(default_factory=list)  # joints calibrated with no end stops

    def __post_init__(self) -> None:
        _check_names([self.protocol], ["feetech", "dynamixel"], "servo protocol")
        _check_names([*self.signs, *self.offsets, *self.full_turn], [*self.ids], "servo")
        if len({*self.ids.values()} & {*range(253)}) != len(self.ids) or len(self.ids) > MAX_SERVOS:
            raise MontyError(f"servos.ids must be up to {MAX_SERVOS} different numbers, 0 to 252.")
        if not {*self.signs.values()} <= {1, -1}:
            raise MontyError("each of servos.signs must be 1 or -1.")


@dataclass(frozen=True, eq=False)
class Rig:
    """A rig with no URDF is a hand-held camera. Arrays by joint are in the order of `joints`."""

    workspace: Workspace
    urdf: str | None = None
    joints: dict[str, float] = field(default_factory=dict)  # home positions
    limits: Limits = Limits()
    base: Base | None = None
    camera: CameraMount | None = None
    finger: FingerMount | None = None
    microphone: Mount | None = None
    jaws: Mount | None = None  # that are there whenever the finger is not
    servos: Servos | None = None

    @classmethod
    def load(cls, rig: str | Path) -> "Rig":
        """A built-in rig by name, or a rig file. Its URDF lies beside it, or is built in."""
        built_in = {path.stem: path for path in sorted((CONFIG / "rigs").glob("*.yaml"))}
        path = built_in.get(str(rig), Path(os.path.expanduser(rig)))  # noqa: PTH111 - it never raises
        if not path.is_file():
            raise MontyError(
                f"There is no rig {str(rig)!r}. Give a file, or {', '.join(built_in)}."
            )
        try:
            if path.stat().st_size > MAX_BYTES:
                raise MontyError(f"it is over {MAX_BYTES} bytes.")
            settings = yaml.load(path.read_bytes(), _Loader)
            if isinstance(settings, dict) and isinstance(name := settings.get("urdf"), str):
                own = (path.parent / name).is_file() or not (URDF / name).is_file()
                settings["urdf"] = str((path.parent if own else URDF) / name)
            loaded: Rig = _convert(cls, settings, "rig")
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise MontyError(f"Cannot use the rig {path}: line {line}: {error.problem}.") from error
        except (OSError, RecursionError, yaml.YAMLError, MontyError) as error:
            raise MontyError(f"Cannot use the rig {path}: {error}") from error
        return loaded

    def __post_init__(self) -> None:
        if self.workspace.voxel < (least := 0.015 if self.base else 0.005):
            raise MontyError(f"workspace.voxel must be at least {least} m.")
        if self.camera and self.camera.field_of_view >= 180:
            raise MontyError("camera.field_of_view must be under 180 degrees.")
        if self.urdf is None:
            if self.joints or self.base or self.finger or self.servos or not self.camera:
                raise MontyError("with no urdf it needs a camera, and no joints, base or finger.")
            return
        _check_names([*self.joints], [j.name for *_, j, _ in self.links if j], "moving joint")
        _check_names([*self.limits.joints], [*self.joints], "joint")
        if not all(np.less(self.limits.low, self.limits.high)):
            raise MontyError("limits.low must be below limits.high, along each axis.")
        if self.servos:
            _check_names([*self.joints], [*self.servos.ids], "joint in servos.ids")
            if self.base or any(joint.slides for joint in self.moving):
                raise MontyError("servos drive only turning joints, and no base.")
        carriers = {link.parent for link in self.links if link.name.startswith(":")}
        for link in reversed(self.links):
            if link.name in carriers:
                carriers.add(link.parent)
                if link.joint and link.joint.name not in self.joints:
                    raise MontyError(f"joints.{link.joint.name} is missing, and moves a sensor.")
        for name, home, low, high in zip(self.joints, self.home, *self.tree[1:], strict=True):
            if not low <= home <= high:
                raise MontyError(f"joints.{name} is {home}, outside its limits of {low} to {high}.")

    @cached_property
    def links(self) -> list[Link]:
        """Those of the URDF, then one for each sensor, named like `:camera`."""
        links = read_urdf(Path(self.urdf or ""))
        mounts = {"camera": self.camera, "finger": self.finger, "microphone": self.microphone}
        mounts["jaws"] = None if self.finger else self.jaws
        for sensor, mount in mounts.items():
            if mount:
                _check_names([mount.link], [link.name for link in links], f"link for the {sensor}")
                origin = offset(mount.xyz, mount.rpy)
                links.append(Link(f":{sensor}", mount.link, origin, None, mount.balls))
        return links

    @cached_property
    def moving(self) -> list[Joint]:
        by_name = {link.joint.name: link.joint for link in self.links if link.joint}
        return [by_name[name] for name in self.joints]

    @cached_property
    def tree(self) -> Tree:
        own = [self.limits.joints.get(joint.name, (-math.inf, math.inf)) for joint in self.moving]
        lower = [max(joint.lower, low) for joint, (low, _) in zip(self.moving, own, strict=True)]
        upper = [min(joint.upper, top) for joint, (_, top) in zip(self.moving, own, strict=True)]
        return Tree(pack(self.links, [*self.joints]), np.array(lower), np.array(upper))

    @cached_property
    def speeds(self) -> Array:
        return np.minimum([joint.speed for joint in self.moving], self.limits.joint_speed)

    @cached_property
    def home(self) -> Array:
        return self.ordered(self.joints)

    def need_servos(self) -> Servos:
        if not self.servos:
            raise MontyError(
                "This rig names no serial servos. Give it `servos`, as so101 has, or drive it "
                "through ros2_control with `mode:=hardware` and no port."
            )
        return self.servos

    def ordered(self, positions: dict[str, float]) -> Array:
        """Positions by name as an array. Those that are missing are NaN."""
        return np.array([positions.get(name, math.nan) for name in self.joints], float)

    def named(self, q: Array) -> dict[str, float]:
        return dict(zip(self.joints, q.tolist(), strict=True))

    def index(self, link: str) -> int:
        return [each.name for each in self.links].index(link)

    def pose(self, link: str, q: Array) -> Array:
        """Carries a link, or a sensor such as `:camera`, into the root link."""
        return as_matrix(forward(self.tree.links, q)[self.index(link)])


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, where YAML would let the second quietly lift a limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise MontyError(f"{twice[0]} is given twice.")
        return super().construct_mapping(node, deep)


def _convert(kind: Any, value: Any, where: str, signed: bool = False) -> Any:
    """A value from a file as the type that is declared for it. Lone numbers are above zero."""
    parts = get_args(kind)
    if isinstance(kind, UnionType):
        return None if value is None else _convert(parts[0], value, where)
    if is_dataclass(kind) or get_origin(kind) is dict:
        if not isinstance(value, dict):
            raise MontyError(f"{where} must hold `name: value` pairs.")
        if parts:
            return {k: _convert(parts[1], v, f"{where}.{k}", True) for k, v in value.items()}
        known = {each.name: each for each in fields(kind)}
        _check_names([*value], [*known], f"setting in {where}")
        for name, each in known.items():
            if name not in value and each.default is MISSING and each.default_factory is MISSING:
                raise MontyError(f"{where}.{name} is missing.")
        return kind(**{k: _convert(known[k].type, v, f"{where}.{k}") for k, v in value.items()})
    if get_origin(kind) is list:
        if not isinstance(value, list):
            raise MontyError(f"{where} must be a list.")
        return [_convert(parts[0], each, where) for each in value]
    if parts:
        if not isinstance(value, list) or len(value) != len(parts):
            raise MontyError(f"{where} must be a list of {len(parts)} numbers.")
        return tuple(_convert(parts[0], each, where, parts[0] is float) for each in value)
    if kind is bool:
        if not isinstance(value, bool):
            raise MontyError(f"{where} must be true or false.")
        return value
    wanted = "a name" if kind is str else "a number" if signed else "a number above zero"
    if kind is int and isinstance(value, float) and not value.is_integer():
        raise MontyError(f"{where} must be a whole number, not {value}.")
    if type(value) not in (str, int, float):
        raise MontyError(f"{where} must be {wanted}.")
    try:
        result = kind(value)  # YAML reads 1e-3 as text
        if kind is str or (math.isfinite(result) and (signed or result > 0)):
            return result
    except (ValueError, OverflowError):
        pass
    raise MontyError(f"{where} must be {wanted}, not {value!r}.")


def _check_names(names: list[str], known: list[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise MontyError(f"{name!r} is no {kind}. Choose from: {', '.join(known)}.")
