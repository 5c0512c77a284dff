"""Surfaces, models and poses that the tests of the engine share."""

from functools import cache

import numpy as np
import trimesh

from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.trail import Trail
from monty_ros.cortex.vectors import as_rows
from monty_ros.geometry import make_pose, transform
from monty_ros.senses.mesh import Mesh
from monty_ros.senses.scan import scan

PLAIN = {
    "sphere": lambda: trimesh.creation.icosphere(4, 0.04),
    "cylinder": lambda: trimesh.creation.cylinder(0.03, 0.11, sections=64),
    "box": lambda: trimesh.creation.box((0.14, 0.09, 0.05)),
}


@cache
def surface(name):
    """Exact percepts of a shape with no colour, or of a built-in object."""
    if name not in PLAIN:
        return scan(read_mesh(mesh_path(name)))
    mesh = PLAIN[name]()
    return scan(Mesh(np.array(mesh.vertices), np.array(mesh.faces)))


@cache
def model(name):
    return ObjectModel.learn(surface(name))


def memory(*names):
    return Memory({name: model(name) for name in names})


def random_pose(rng):
    return make_pose(rng.uniform(-1, 1, 3), rng.normal(size=4))


def walk(name, pose, rng, count=200):
    """Noisy percepts at random places on an object that has this pose."""
    exact = surface(name)[rng.integers(len(surface(name)), size=count)].moved(pose).surface
    return Percepts.at(
        rng.normal(exact["location"], 0.001),
        rng.normal(exact["normal"], 0.03),
        colour=rng.normal(exact["colour"], 0.03),
    )


def sensed(percepts):
    trail = Trail()
    trail.add(percepts)
    return trail.sensed


def as_rigid(pose):
    return tuple(map(tuple, as_rows(pose).tolist()))


def apart(name, pose, other):
    """The mean distance, in metres, between an object's surface at two poses."""
    points = surface(name).surface["location"][::100]
    return np.linalg.norm(transform(pose, points) - transform(other, points), axis=1).mean()
