"""Reading a URDF: its links, their joints, and balls that cover their collision shapes."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2mat

from monty_ros.errors import MontyError
from monty_ros.geometry import Array, transform, unit

KINDS = ("fixed", "revolute", "continuous", "prismatic")
BALL_SPACING = 0.008  # metres, at the least
BALLS_A_SIDE = 16


class Joint(NamedTuple):
    name: str
    slides: bool
    axis: Array
    lower: float
    upper: float
    speed: float


class Link(NamedTuple):
    name: str
    parent: str | None
    origin: Array  # carries it into its parent, with the joint at zero
    joint: Joint | None  # None if it is fixed
    balls: Array  # (N, 4): centre and radius


def read_urdf(path: Path) -> list[Link]:
    """The links, each after its parent."""
    try:
        robot = parse(path).getroot()
        elements = {link.attrib["name"]: link for link in robot.findall("link")}
        joints = {_named(joint, "child"): joint for joint in robot.findall("joint")}
        order = [name for name in elements if name not in joints][:1]
        for name in order:  # it grows as it is walked
            order += [child for child, joint in joints.items() if _named(joint, "parent") == name]
        if not order or len(order) != len(elements):
            raise ValueError("its links do not form one tree")
        return [_link(elements[name], joints.get(name), path.parent) for name in order]
    except KeyError as error:
        raise MontyError(f"Cannot read the URDF {path}: {error} is missing.") from error
    except (OSError, ParseError, ValueError) as error:
        raise MontyError(f"Cannot read the URDF {path}: {error}.") from error


def offset(xyz: ArrayLike, rpy: ArrayLike) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = euler2mat(*np.asarray(rpy)), xyz
    return pose


def _link(link: Element, joint: Element | None, folder: Path) -> Link:
    balls = [ball for shape in link.findall("collision") for ball in _cover(shape, folder)]
    name, cover = link.attrib["name"], np.reshape(balls, (-1, 4))
    if joint is None:
        return Link(name, None, np.eye(4), None, cover)
    return Link(name, _named(joint, "parent"), _origin(joint), _joint(joint), cover)


def _joint(joint: Element) -> Joint | None:
    name, kind, limit = joint.attrib["name"], joint.attrib["type"], _attributes(joint, "limit")
    if kind not in KINDS:
        raise ValueError(f"joint {name} is {kind}, and must be one of {', '.join(KINDS)}")
    if kind == "fixed":
        return None
    ends = (-math.pi, math.pi) if kind == "continuous" else (limit["lower"], limit["upper"])
    axis = unit(_triple(_attributes(joint, "axis").get("xyz", "1 0 0")))
    speed = float(limit.get("velocity", 0)) or math.inf
    return Joint(name, kind == "prismatic", axis, float(ends[0]), float(ends[1]), speed)


def _cover(collision: Element, folder: Path) -> Iterator[Array]:
    (shape,) = collision.findall("geometry/*")
    pose, radius = _origin(collision), float(shape.get("radius", math.inf))
    if shape.tag == "sphere":
        yield np.append(pose[:3, 3], radius)
        return
    if shape.tag == "mesh":
        import trimesh

        file = folder / shape.attrib["filename"].removeprefix("file://")
        if not file.is_file():
            raise ValueError(f"there is no mesh at {file}; give its path from the URDF's folder")
        bounds = trimesh.load_mesh(file).bounds * _triple(shape.get("scale", "1 1 1"))
        size, pose = np.ptp(bounds, axis=0), pose @ offset(bounds.mean(axis=0), (0, 0, 0))
    elif shape.tag == "box":
        size = _triple(shape.attrib["size"])
    else:
        size = np.array([2 * radius, 2 * radius, float(shape.attrib["length"])])
    for ball in cover_box(size, radius):
        yield np.append(transform(pose, ball[:3]), ball[3])


def cover_box(size: ArrayLike, radius: float = math.inf, layers: int = 1) -> Iterator[Array]:
    """Cut a box into cells that are nearly cubes, and put a ball around each.

    With a `radius`, only the cylinder about its z axis is covered. More `layers` across its
    thinnest side fit more closely.
    """
    size = np.asarray(size, float)
    side = max(size.min() / layers, size.max() / BALLS_A_SIDE, BALL_SPACING)
    counts = np.maximum(np.round(size / side), 1).astype(int)
    cell = size / counts
    across = min(np.hypot(*cell[:2]) / 2, radius)
    for index in np.ndindex(*counts):
        centre = (np.add(index, 0.5) * cell) - size / 2
        if np.linalg.norm(np.maximum(abs(centre) - cell / 2, 0)[:2]) < radius:
            yield np.append(centre, np.hypot(across, cell[2] / 2))


def _origin(element: Element) -> Array:
    origin = _attributes(element, "origin")
    return offset(_triple(origin.get("xyz", "0 0 0")), _triple(origin.get("rpy", "0 0 0")))


def _named(joint: Element, end: str) -> str:
    return _attributes(joint, end)["link"]


def _attributes(element: Element, tag: str) -> dict[str, str]:
    child = element.find(tag)
    return {} if child is None else child.attrib


def _triple(text: str) -> Array:
    return np.array(text.split(), float).reshape(3)
