"""Drives OpenCV's PPF and ICP for bench_ppf.py, in a Python that has no monty_ros.

usage: ppf_script.py TRIALS

TRIALS is a JSON list of {"model": FILE, "clouds": [FILE...]}. Each file is a .npy in metres: a
model's locations and normals, or the masked points of a frame, in the optical frame. It prints one
JSON line a model, with a placing for each of its clouds. Training is not timed.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Array = NDArray[Any]

SAMPLING, DISTANCE_STEP, ANGLES = 0.10, 0.05, 30  # the first two are shares of the model's size
VOXEL = 0.003  # metres
STRAY = 1.5  # times as far out as most of a cloud
NEIGHBOURS = 40  # that give a normal
REFERENCES = 1 / 5  # of the scene's points
RANKED, REFINED = 100, 5
ITERATIONS = 30  # of ICP
RANKING_POINTS, ICP_POINTS = 100, 500
NEAR = 0.005  # metres, within which a point fits
# The detector averages poses within SAMPLING units of each other: in metres, nearly all of them.
IN_MM = np.array([1000, 1000, 1000, 1, 1, 1], np.float32)


def prepare(ppf: Any, points: Array) -> Array:
    """One point a voxel, with a normal that faces the camera, in random order."""
    # PPF sizes its sampling by the cloud's box, which background under a mask's rim would swell.
    out = np.linalg.norm(points - np.median(points, 0), axis=1)
    points = points[out < STRAY * np.percentile(out, 80)]
    keys = np.floor(points / VOXEL).astype(np.int64) @ [2**40, 2**20, 1]
    _, voxel, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(voxel, axis) / counts for axis in points.T])
    cloud = ppf.computeNormalsPC3d(means.astype(np.float32), NEIGHBOURS, True, (0, 0, 0))[1]
    return np.random.default_rng(0).permutation(cloud)


def place(ppf: Any, detector: Any, model: Array, tree: KDTree, scene: Array) -> tuple[Array, float]:
    """The pose that carries the model into the scene, and its fit, from 0 to 1."""

    def explained(pose: Array, points: Array) -> float:
        local = (points[:, :3] - pose[:3, 3]) @ pose[:3, :3]
        return float(np.isfinite(tree.query(local, distance_upper_bound=NEAR)[0]).mean())

    matches = detector.match(scene * IN_MM, REFERENCES, SAMPLING)[:RANKED]
    poses = [match.pose for match in matches]
    for pose in poses:
        pose[:3, 3] /= 1000
    poses.sort(key=lambda pose: -explained(pose, scene[:RANKING_POINTS]))
    poses = poses[:REFINED] or [np.eye(4)]
    for pose in poses[:]:
        # The scene is moved onto the model, as all of it has a partner there.
        back = np.linalg.inv(pose)
        local = ppf.transformPCPose(scene[:ICP_POINTS], back)
        step = ppf.ICP(ITERATIONS, 0.005, 2.5, 2).registerModelToScene(local, model)[2]
        if np.isfinite(step).all():
            poses.append(np.linalg.inv(step @ back))
    best = max(poses, key=lambda pose: explained(pose, scene[:ICP_POINTS]))

    # A large model explains any small scene, so between objects what was not seen counts too.
    placed = ppf.transformPCPose(model[:ICP_POINTS], best)
    facing = placed[(placed[:, :3] * placed[:, 3:]).sum(1) < 0, :3]
    seen = np.isfinite(KDTree(scene[:, :3]).query(facing, distance_upper_bound=2 * NEAR)[0])
    return best, explained(best, scene[:ICP_POINTS]) * seen.sum() / max(len(seen), 1)


def main(trials: Path) -> None:
    cv2 = import_module("cv2")
    cv2.setNumThreads(1)
    ppf = cv2.ppf_match_3d
    scenes: dict[str, tuple[Array, float]] = {}
    for trial in json.loads(trials.read_text()):
        model, detector = (
            np.load(trial["model"]),
            ppf.PPF3DDetector(SAMPLING, DISTANCE_STEP, ANGLES),
        )
        detector.trainModel(model * IN_MM)
        tree, placings = KDTree(model[:, :3]), []
        for cloud in trial["clouds"]:
            if cloud not in scenes:
                points, start = np.load(cloud), process_time()
                scenes[cloud] = prepare(ppf, points), process_time() - start
            (scene, preparing), start = scenes[cloud], process_time()
            pose, fit = place(ppf, detector, model, tree, scene)
            placings.append([pose.tolist(), fit, preparing, process_time() - start])
        print(json.dumps(placings), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
