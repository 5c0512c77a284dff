import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from monty_ros.bodies.recordings.bop import read_scene
from monty_ros.bodies.recordings.inputs import Kind, find_inputs, name_inputs
from monty_ros.bodies.recordings.percept_files import read_percepts
from monty_ros.cortex.colour import to_rgb
from monty_ros.errors import MontyError

LOCATION = np.random.default_rng(0).uniform(-0.05, 0.05, (50, 3))
WALK = {"location": LOCATION, "normal": np.tile([0, 0, 2], (50, 1))}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_percept_file_of_any_types(tmp_path, save):
    hsv = np.tile([1.0, 1.2, 1.0], (50, 1)).astype("f2")
    odd = {"location": LOCATION.astype(">f8", order="F"), "note": np.array([{}])}
    save(tmp_path / "é.npz", **WALK | odd, hsv=hsv, curvature=np.full((50, 2), -20))
    surface = read_percepts(tmp_path / "é.npz", location_noise=0.004).surface
    assert np.allclose(surface["location"], LOCATION)
    assert np.allclose(surface["normal"], [0, 0, 1])
    assert np.allclose(surface["location_noise"], 0.004)
    assert (surface["curvature"] == -20).all()
    assert (to_rgb(surface["colour"]) == [255, 0, 0]).all()


def test_optional_arrays_are_absent_features(tmp_path):
    np.savez(tmp_path / "a.npz", **WALK)
    surface = read_percepts(tmp_path / "a.npz").surface
    assert np.isnan(surface["colour"]).all() and np.isnan(surface["curvature"]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"normal": None}, "no array 'normal'"),
        ({"location": LOCATION * np.nan}, "NaN"),
        ({"direction": LOCATION * np.inf}, "NaN or infinite"),
        ({"location": LOCATION.T}, r"shape \(N, 3\)"),
        ({"location": LOCATION[:0]}, "0 readings"),
        ({"location": LOCATION * 1000}, "millimetres"),
        ({"location": LOCATION.astype(object)}, "plain numbers"),
        ({"normal": LOCATION * 0}, "zero"),
        ({"hsv": LOCATION[:9]}, "50 locations but 9"),
        ({"hsv": LOCATION + 200}, "0 to 1"),
    ],
)
def test_a_bad_percept_file(tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **{k: v for k, v in (WALK | change).items() if v is not None})
    with pytest.raises(MontyError, match=message):
        read_percepts(tmp_path / "a.npz")


def test_a_percept_file_that_is_cut_off_or_too_long(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, **WALK)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(MontyError, match="cut off"):
        read_percepts(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name in WALK:
            with archive.open(f"{name}.npy", "w") as file:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
                np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(MontyError, match="1 to 2,000,000"):
        read_percepts(path)


def put_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def put_cameras(scene, **change):
    camera = {"cam_K": [50, 0, 15, 0, 60, 11, 0, 0, 1], "depth_scale": 0.1} | change
    (scene / "scene_camera.json").write_text(json.dumps({10: camera, 2: camera}), "utf-8-sig")


@pytest.fixture
def scene(tmp_path):
    scene = tmp_path / "scène [1]"
    for frame in (10, 2):
        put_image(scene / f"depth/{frame:06}.png", np.full((24, 32), 5000, "u2"))
        put_image(scene / f"rgb/{frame:06}.jpg", np.full((24, 32, 3), (250, 0, 0), "u1"))
    for index in range(12):
        put_image(scene / f"mask_visib/000002_{index}.png", np.eye(24, 32, index, "u1"))
    put_cameras(scene)
    return scene


def test_a_scene(scene):
    frames = read_scene(scene, masks=True)
    (first, reading), (second, unmasked) = frames
    assert (len(frames), first, second, unmasked.masks) == (2, 2, 10, ())
    assert (reading.intrinsics, reading.frame_id) == ((50, 60, 15, 11), "camera")
    assert np.allclose(reading.depth, 0.5) and np.allclose(reading.rgb, (250, 0, 0), atol=3)
    assert [mask[0].argmax() for mask in reading.masks] == list(range(12))
    assert next(iter(read_scene(scene)))[1].masks is None


def test_a_scene_in_grey_has_no_colour(scene):
    (scene / "rgb").rename(scene / "aside")
    assert [reading.rgb for _, reading in read_scene(scene)] == [None, None]
    for folder in "gray", "rgb":
        for frame in (2, 10):
            put_image(scene / f"{folder}/{frame:06}.png", np.full((24, 32), 77, "u1"))
        assert [reading.rgb for _, reading in read_scene(scene)] == [None, None]


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: cut(s / "scene_camera.json"), "scene_camera.json: it is cut off"),
        (lambda s: cut(s / "depth/000010.png"), "000010.png.*cut off"),
        (lambda s: cut(s / "rgb/000002.jpg"), "000002.jpg.*cut off"),
        (lambda s: (s / "rgb/000002.jpg").unlink(), "colour image is missing"),
        (lambda s: (s / "depth/000002.png").unlink(), "depth image is missing"),
        (lambda s: (s / "mask_visib").rename(s / "aside"), "--masks"),
        (lambda s: put_cameras(s, depth_scale=0), "above 0"),
        (lambda s: put_cameras(s, cam_K=[1, 2]), "camera for image 2"),
        (lambda s: put_image(s / "rgb/000002.jpg", np.zeros((9, 9), "u1")), "unlike its depth"),
        (lambda s: put_image(s / "depth/000002.png", np.zeros((24, 32), "u1")), "16 bits"),
        (lambda s: put_image(s / "depth/000002.png", np.zeros((5000, 5000), bool)), "limit"),
    ],
)
def test_a_bad_scene(scene, spoil, message):
    spoil(scene)
    with pytest.raises(MontyError, match=message):
        list(read_scene(scene, masks=True))


def test_a_real_scene(data):
    frames = dict(read_scene(data / "real_rgbd/ycbv/000050", masks=True))
    assert list(frames) == [1, 4, 7, 10, 13, 16, 20]
    assert len(frames[1].masks) == 5
    assert all(0.4 < np.median(frames[1].depth[mask]) < 1.5 for mask in frames[1].masks)


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [
        "set/a/textured.obj",
        "set/a/textured.mtl",
        "set/b/scan.PLY",
        "set/notes.txt",
        "loose/Mug.STL",
        "loose/._Mug.STL",
        "loose/café.glb",
        "one/jar.obj",
        "other/textured.obj",
        "walk.1.npz",
        "000050/scene_camera.json",
    ]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["set"], ["a", "b"]),
        (["set/a/"], ["a"]),
        (["set/a/textured.obj", "./set/a/textured.obj"], ["textured"]),
        (["loose", "one"], ["Mug", "caf\u00e9", "jar"]),
        (["walk.1.npz"], ["walk.1"]),
    ],
)
def test_names(tree, sources, names):
    assert [found.name for found in name_inputs(sources)] == names


def test_kinds_and_sources(tree):
    given = {"./000050/": Kind.SCENE, "walk.1.npz": Kind.PERCEPTS, "one": Kind.MESH}
    assert {found.source: found.kind for found in find_inputs(given)} == given


def test_a_name_is_shared_only_on_purpose(tree):
    both = ["set/a/textured.obj", "other/textured.obj"]
    assert [found.name for found in name_inputs(both, "mug")] == ["mug", "mug"]
    with pytest.raises(MontyError, match="both be named 'textured'"):
        name_inputs(both)


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("missing.obj", None, "No such file"),
        ("set/notes.txt", None, "must be a mesh"),
        ("set", "mug", "one object"),
        ("one", " ", "1 to 200"),
        ("one", "x" * 201, "1 to 200"),
        ("one", "a\x1b[0m", "control"),
    ],
)
def test_bad_inputs(tree, source, name, message):
    with pytest.raises(MontyError, match=message):
        name_inputs([source], name)


def test_the_real_mesh_folders(data):
    names = [found.name for found in name_inputs([data / "ycb"])]
    assert len(names) == 78 and "025_mug" in names


def test_a_folder_of_scenes_points_to_them(scene):
    with pytest.raises(MontyError, match=r"Name each, such as .*scène"):
        find_inputs([scene.parent])
