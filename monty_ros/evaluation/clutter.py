"""Untidy tables and shelves: things that touch, stack and hide one another, and strangers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import trimesh

from monty_ros.bodies.twin.rendering import Skin
from monty_ros.bodies.twin.solids import Solid
from monty_ros.evaluation.camera_faults import Rng
from monty_ros.geometry import Array, look_at, make_pose, transform, unit

THINGS = 5, 10
STRANGERS = 0.2  # of the things
TOUCHING = 0.5  # the chance that a thing is pushed against the others
STACKED = 0.4  # and that it is put on one, where there is one that would hold it
TWICE, HAND = 0.3, 0.2  # the chances that a scene has two of one kind, and a hand
ROOM = 0.5  # and the chance that it has junk behind it
STEP = 0.003  # metres

# A footprint is how far an object reaches in each of these directions.
COMPASS = np.array([wave(np.arange(24) * np.pi / 12) for wave in (np.cos, np.sin)])


class Thing(NamedTuple):
    name: str | None  # None for a stranger
    solid: Solid
    pose: Array  # over a table at z = 0

    @property
    def corners(self) -> Array:
        return transform(self.pose, self.solid.corners)


def arrange(names: Sequence[str], read: Callable[[str], Solid], rng: Rng) -> list[Thing]:
    """Some of the named objects, and strangers that are made from others of them."""
    count = rng.integers(THINGS[0], THINGS[1] + 1)
    chosen = rng.choice(names, int(count), replace=bool(count > len(names))).tolist()
    if rng.random() < TWICE:
        chosen[-1] = chosen[0]
    things: list[Thing] = []
    bases: list[Thing] = []  # on the table, with nothing on them
    for name in chosen:
        known = rng.random() >= STRANGERS
        solid = (_worn if known else _disguised)(read(name), rng)
        pose = solid.stand(solid.resting(rng, upright=rng.random() < 0.4), np.zeros(3))
        thing = Thing(name if known else None, solid, pose)
        holders = [k for k, base in enumerate(bases) if _holds(base, thing)]
        if holders and rng.random() < STACKED:
            top = bases.pop(holders[0]).corners
            pose[:3, 3] += *(top.min(0) + top.max(0))[:2] / 2, top[:, 2].max()
        else:
            _slide(thing, things, rng)
            bases.append(thing)
        things.append(thing)
    if rng.random() < HAND:
        things.append(hand(things[rng.integers(len(things))], rng))
    return things


def junk(
    things: list[Thing], names: Sequence[str], read: Callable[[str], Solid], rng: Rng
) -> list[Thing]:
    """The rest of a room: large strangers at all angles, behind the things and to their sides."""
    back = max(thing.corners[:, 1].max() for thing in things)
    heap = []
    for name in rng.choice(names, rng.integers(4, 16) * (rng.random() < ROOM)):
        solid = _disguised(read(name), rng, rng.uniform(1.5, 4))
        pose = solid.stand(make_pose(orientation=rng.normal(size=4)), np.zeros(3))
        nearest = transform(pose, solid.corners)[:, 1].min()
        pose[:3, 3] += (
            rng.normal(0, 0.4),
            back - nearest + rng.uniform(0, 0.8),
            -rng.uniform(0, 0.2),
        )
        heap.append(Thing(None, solid, pose))
    return heap


def _slide(thing: Thing, others: list[Thing], rng: Rng) -> None:
    """Out from the middle, until it is clear of the others."""
    gap = 0 if rng.random() < TOUCHING else rng.uniform(0, 0.05)
    footprints = [(other.corners[:, :2] @ COMPASS).max(0) for other in others]
    reach, step = (thing.corners[:, :2] @ COMPASS).max(0) + gap, STEP * unit(rng.normal(size=2))
    while any((np.roll(reach, len(reach) // 2) + other > 0).all() for other in footprints):
        reach += step @ COMPASS
        thing.pose[:2, 3] += step


def _holds(base: Thing, thing: Thing) -> bool:
    """Is its top level, and wider than the other thing?"""
    corners = base.corners
    top = corners[corners[:, 2] > corners[:, 2].max() - STEP, :2] @ COMPASS
    return bool(np.ptp(top, axis=0).min() > 0.6 * np.ptp(thing.corners[:, :2], axis=0).max())


def _worn(solid: Solid, rng: Rng) -> Solid:
    """No real thing is just the size of its scan."""
    return _altered(solid, rng.normal(1, 0.015, 3), np.arange(3))


def _disguised(solid: Solid, rng: Rng, scale: float = 1.0) -> Solid:
    """A stranger much like a known object: longer one way, shorter another, and recoloured."""
    stretch = rng.permutation(rng.uniform((1.25, 0.6, 0.8), (1.6, 0.8, 1.2)))
    return _altered(solid, scale * stretch, rng.permutation(3))


def _altered(solid: Solid, stretch: Array, channels: Array) -> Solid:
    shift = solid.centre * (1 - stretch)
    return Solid(
        [
            Skin.of(triangles * stretch + shift, colours[..., channels], uv, texture[..., channels])
            for triangles, colours, uv, texture in solid.skins
        ]
    )


def hand(held: Thing, rng: Rng) -> Thing:
    """A forearm, a palm and four fingers that reach down to the top of a thing."""
    capsule = trimesh.creation.capsule
    limbs = [capsule(0.25, 0.03).apply_translation((0, 0, -0.3))]
    palm = make_pose((0, 0, -0.12)) @ np.diag([1, 0.4, 1, 1])
    limbs += [capsule(0.05, 0.04).apply_transform(palm)]
    limbs += [capsule(0.08, 0.009).apply_translation((x / 100, 0, -0.05)) for x in (-3, -1, 1, 3)]
    tone = rng.uniform(0.45, 1) * np.array([0.92, 0.68, 0.56])
    solid = Solid([Skin.of(np.concatenate([limb.triangles for limb in limbs]), tone)])
    tips = held.corners[held.corners[:, 2].argmax()]
    way = unit([rng.choice([-1, 1]), rng.uniform(-0.8, 0.3), rng.uniform(0.4, 1)])
    return Thing(None, solid, look_at(tips, tips - way) @ make_pose((0, 0, -0.003)))
