import json

import numpy as np
import pytest
import trimesh

from monty_ros.bodies.recordings.percept_files import read_percepts
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.evaluation.surface import Surface, nearest
from monty_ros.evaluation.walks import learning_walks, noisy_walk, write_walks
from monty_ros.geometry import invert, make_pose, transform, unit
from monty_ros.senses.mesh import Mesh, Paint


def sphere(radius, inside_out=False):
    shape = trimesh.creation.icosphere(5, radius)
    faces = np.array(shape.faces[:, ::-1] if inside_out else shape.faces)
    blue = Paint(0, np.full((len(faces), 3, 3), (0, 0, 204), "f4"))
    return Mesh(np.array(shape.vertices), faces, (blue,))


def test_the_grid_search_agrees_with_brute_force():
    rng = np.random.default_rng(0)
    cloud = Surface(sphere(0.02), rng).cloud
    for place in rng.normal(rng.choice(cloud.points, 50), 0.003):
        expected = np.linalg.norm(cloud.points - place, axis=1).argsort()[:40]
        assert nearest(cloud, tuple(place), 40)[0].tolist() == expected.tolist()


@pytest.mark.parametrize(("radius", "inside_out"), [(0.003, False), (0.04, True), (0.8, False)])
def test_learning_walks_sense_a_sphere_of_any_size(radius, inside_out):
    rng = np.random.default_rng(0)
    walks = learning_walks(Surface(sphere(radius, inside_out), rng), rng)
    assert len(walks["location"]) == 14_000
    assert np.abs(walks["normal"] - walks["location"] / radius).max() < 0.15
    assert np.median(walks["curvature"].mean(1)) == pytest.approx(-1 / radius, rel=0.25)
    assert np.abs(walks["hsv"] - (2 / 3, 1, 0.8)).max() < 1e-3
    assert np.linalg.norm(walks["normal"].mean(0)) < 0.15  # all sides are visited


def test_the_first_direction_runs_along_a_cylinder():
    rng, shape = np.random.default_rng(0), trimesh.creation.cylinder(0.02, 0.1, 256)
    walks = learning_walks(Surface(Mesh(np.array(shape.vertices), shape.faces), rng), rng)
    side = np.abs(walks["location"][:, 2]) < 0.04
    assert "hsv" not in walks
    assert np.abs(walks["direction"][side, 2]).min() > 0.99
    assert walks["curvature"][side].mean(0) == pytest.approx([0, -50], abs=1)


def test_a_test_walk_has_the_benchmarks_noise():
    rng, pose = np.random.default_rng(0), make_pose((0.1, 0.2, 0.3), (1, 2, 3, 4))
    walk = noisy_walk(Surface(sphere(0.1), rng), pose, rng)
    local = transform(invert(pose), walk["location"])
    tilt = walk["normal"] @ pose[:3, :3] - unit(local)
    assert len(local) == 500
    assert np.linalg.norm(np.diff(local, axis=0), axis=1).min() > 0.01
    assert np.linalg.norm(local, axis=1).std() == pytest.approx(0.002, rel=0.15)
    assert np.sqrt(np.square(tilt).sum(1).mean() / 2) == pytest.approx(0.04, rel=0.15)
    assert walk["hsv"].std(0) == pytest.approx([0.1] * 3, rel=0.15)


def test_written_walks_repeat_by_seed_and_lie_on_their_objects(tmp_path):
    meshes = {name: mesh_path(name) for name in ("cup", "chair")}
    assert list(write_walks(meshes, tmp_path, episodes=2)) == ["chair", "cup"]
    truth = json.loads((tmp_path / "truth.json").read_text())
    assert sorted(label["object"] for label in truth.values()) == ["chair"] * 2 + ["cup"] * 2
    for file, label in truth.items():
        learned = read_percepts(tmp_path / "learn" / f"{label['object']}.npz").surface["location"]
        walk = read_percepts(tmp_path / "test" / file).surface["location"][::10]
        walk = transform(invert(make_pose(label["position"], label["orientation"])), walk)
        assert np.linalg.norm(walk[:, None] - learned, axis=2).min(1).mean() < 0.01

    for seed in 0, 1:
        list(write_walks({"cup": meshes["cup"]}, tmp_path / "again", seed=seed))
        first, again = (np.load(p / "learn/cup.npz")["hsv"] for p in (tmp_path, tmp_path / "again"))
        assert np.array_equal(first, again) == (seed == 0)
