import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from monty_ros.actions import Result
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.bodies.twin.rendering import rays
from monty_ros.errors import MontyError
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.scoring import read_scene_truth, score_scenes, surface_of
from monty_ros.geometry import invert, make_pose, orientation_of, transform


@pytest.fixture(scope="module")
def meshes():
    return {name: mesh_path(name) for name in ("mug", "book", "soup_can", "banana")}


@pytest.fixture(scope="module")
def scenes(meshes, tmp_path_factory):
    return list(write_scenes(meshes, tmp_path_factory.mktemp("scenes"), 2))


def answers(scene, slip=None):
    for frame, name, pose in read_scene_truth(scene):
        pose = pose if slip is None else pose @ slip
        where = tuple(pose[:3, 3]), tuple(orientation_of(pose))
        yield Result(name, 1, *where, source=str(scene), frame=frame, cpu_seconds=0.02)


def test_masked_depth_lies_near_the_labelled_surface(scenes, meshes):
    for scene in scenes:
        camera = json.loads((scene / "scene_camera.json").read_text())["1"]
        depth = np.array(Image.open(scene / "depth/000001.png")) * camera["depth_scale"] / 1000
        points = rays(np.take(camera["cam_K"], [0, 4, 2, 5]), (480, 640)) * depth[..., None]
        truth = read_scene_truth(scene)
        assert len(truth) >= 3 and 0.3 < (depth > 0).mean() < 1
        for index, (_, name, pose) in enumerate(truth):
            mask = np.array(Image.open(scene / f"mask_visib/000001_{index:06d}.png")) > 0
            if len(local := transform(invert(pose), points[mask & (depth > 0)])) < 1000:
                continue
            assert 0.0005 < np.median(surface_of(meshes[name]).query(local[::5])[0]) < 0.008


def test_objects_are_neither_in_the_table_nor_in_one_another(scenes, meshes):
    for scene in scenes:
        camera = json.loads((scene / "scene_camera.json").read_text())["1"]
        view = make_pose(np.divide(camera["cam_t_w2c"], 1000))
        view[:3, :3] = np.reshape(camera["cam_R_w2c"], (3, 3))
        placed = [(surface_of(meshes[name]), pose) for _, name, pose in read_scene_truth(scene)]
        for i, (surface, pose) in enumerate(placed):
            assert transform(invert(view) @ pose, surface.data)[:, 2].min() > -0.002  # by wear
            for other, its_pose in placed[:i]:
                points = transform(invert(its_pose) @ pose, surface.data[::5])
                assert np.mean(other.query(points, distance_upper_bound=0.01)[0] < 0.0005) < 0.01


def test_scenes_repeat_by_seed(scenes, meshes, tmp_path):
    for seed in 0, 1:
        (scene,) = write_scenes(meshes, tmp_path, 1, seed)
        first, again = ((folder / "rgb/000001.png").read_bytes() for folder in (scenes[0], scene))
        assert (first == again) == (seed == 0)


def test_true_answers_find_every_object_once(scenes, meshes):
    results = list(answers(scenes[0]))
    infos = (json.loads((scene / "scene_gt_info.json").read_text())["1"] for scene in scenes)
    shown, others = ([each["visib_fract"] >= 0.5 for each in info] for info in infos)
    count, one = sum(shown), results[shown.index(True)]
    extras = [one, replace(one, object="teapot"), replace(one, object=None)]
    score = score_scenes(results + extras, scenes, meshes)
    assert score.objects == count + sum(others)
    assert (score.found, score.within_10_degrees) == (count, count)
    assert score.precision == pytest.approx(count / (count + 2))
    assert (score.mean_adds_mm, score.mean_cpu_ms) == pytest.approx((0, 20), abs=1e-6)


def test_a_far_pose_or_another_frame_finds_nothing(scenes, meshes):
    results = list(answers(scenes[0], make_pose((0.06, 0.06, 0.06))))
    results += [replace(result, frame=2) for result in answers(scenes[0])]
    score = score_scenes(results, scenes, meshes)
    assert (score.found, score.precision, score.mean_adds_mm) == (0, 0, None)


def test_a_real_can_turned_about_is_found_but_not_aligned(data):
    scene, name = data / "real_rgbd/ycbv/000001", "002_master_chef_can"
    meshes = {path.parent.name: path for path in data.glob("ycb/*/textured.obj")}
    axis = make_pose(surface_of(meshes[name]).data.mean(0))
    turned = answers(scene, axis @ make_pose(orientation=(0, 0, 1, 1)) @ invert(axis))
    score = score_scenes([r for r in turned if r.object == name], [scene], meshes)
    assert (score.found, score.within_10_degrees) == (7, 0)
    assert score.median_rotation_degrees == pytest.approx(90, abs=0.1)


def test_a_scene_without_labels_is_refused(tmp_path):
    with pytest.raises(MontyError, match=r"scene_gt\.json"):
        score_scenes([], [tmp_path], {})
