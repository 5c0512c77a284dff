"""Rigid poses, as 4x4 matrices in metres. Quaternions are xyzw, as in ROS."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from transforms3d.quaternions import mat2quat, quat2mat

Array = NDArray[Any]


def make_pose(position: ArrayLike = (0, 0, 0), orientation: ArrayLike = (0, 0, 0, 1)) -> Array:
    pose = np.eye(4)
    pose[:3, :3] = quat2mat(np.roll(np.asarray(orientation, float), 1))  # transforms3d is wxyz
    pose[:3, 3] = position
    return pose


def orientation_of(pose: Array) -> Array:
    return np.roll(mat2quat(pose[:3, :3]), -1)


def invert(pose: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3] = pose[:3, :3].T
    inverse[:3, 3] = -pose[:3, :3].T @ pose[:3, 3]
    return inverse


def transform(pose: Array, points: Array) -> Array:
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def unit(vectors: ArrayLike) -> Array:
    """Scale the last axis to length 1. Zero vectors stay zero."""
    array = np.asarray(vectors, float)
    return np.asarray(array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-12))


def look_at(eye: ArrayLike, target: ArrayLike) -> Array:
    """The pose of a level optical frame (z forward, x right, y down) in a z-up frame."""
    forward = unit(np.subtract(target, eye))
    right = unit(np.cross(forward, (0, 0, 1) if abs(forward[2]) < 0.999 else (1, 0, 0)))
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, np.asarray(eye)])
    return pose
