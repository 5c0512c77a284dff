import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from bag_samples import camera, link, write_bag
from PIL import Image
from scipy.spatial import KDTree
from typer.testing import CliRunner

from monty_ros import MontyError, learn, recognize, store
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.bodies.twin.solids import Solid
from monty_ros.cli.main import app
from monty_ros.cortex.memory import Memory
from monty_ros.evaluation.bench_teach import TURNED_OVER
from monty_ros.evaluation.excerpts import cut_scene
from monty_ros.evaluation.scoring import pose_error, surface_of
from monty_ros.evaluation.showings import LENS, WAYS, film, stage
from monty_ros.geometry import invert, transform
from monty_ros.teaching.choosing import Choice
from monty_ros.teaching.lessons import learn_study
from monty_ros.teaching.studies import study

NAME = "teapot"
FRAMES = {"posed": 8, "unposed": 16, "turntable": 16, "hand": 14}
SHELF = {
    "bunny": "0:160,155,315,425",
    "tissues": "10:325,145,470,300",
    "jokes": "14:370,120,470,365",
    "stems": "14:225,235,440,405",
}


def monty(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """Gives a recording's folder and its moments."""

    @cache
    def show(way, over=False):
        rng, turn = np.random.default_rng(0), TURNED_OVER if over else np.eye(4)
        moments = [*stage(Solid.read(mesh_path(NAME)), turn, way, rng, FRAMES[way])]
        return film(moments, tmp_path_factory.mktemp(way), way == "posed", rng), moments

    return show


@cache
def surface():
    return surface_of(mesh_path(NAME))


def shares(model, offset):
    """Of the model that is on the true surface, and of that surface that it covers."""
    learned = KDTree(transform(invert(offset), model.points["location"]))
    pairs = (surface(), learned), (learned, surface())
    return [np.mean(a.query(b.data)[0] < 0.005) for a, b in pairs]


def taught(memory, folder, moments, choice=None):
    """Returns the pose that carries the mesh's frame into the model's."""
    studied = study(open_recording(folder), choice or Choice())
    return invert(learn_study(memory, NAME, studied)) @ moments[studied.frame].truth


def pixels(moment, thing):
    location = transform(invert(moment.camera), moment.things[thing].corners)
    return location[:, :2] / location[:, 2:] * LENS[:2] + LENS[2:]


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_showing_gives_the_object_and_nothing_else(shown, way):
    offset = taught(memory := Memory(), *shown(way))
    on, covered = shares(memory[NAME], offset)
    assert on > 0.9 and covered > 0.5
    if way != "hand":
        assert offset[2, 2] > 0.995  # z is up, as it stood


def test_the_object_is_followed_both_ways_from_the_frame_that_is_pointed_in(shown):
    folder, moments = shown("turntable")
    offset = taught(memory := Memory(), folder, moments, Choice(frame=9))
    on, covered = shares(memory[NAME], offset)
    assert on > 0.9 and covered > 0.6


def test_the_underside_extends_the_same_model_in_the_same_frame(shown):
    offset = taught(memory := Memory(), *shown("posed"))
    before = shares(memory[NAME], offset)
    again = taught(memory, *shown("posed", over=True))
    after = shares(memory[NAME], offset)
    assert pose_error(surface(), offset, again).degrees < 5
    assert after[0] > 0.95 and after[1] > before[1] + 0.1


def test_a_bag_teaches_an_object_that_is_then_found_elsewhere(shown, tmp_path):
    folder, moments = shown("posed")
    readings = [replace(f.reading, stamp=f.number / 2) for f in open_recording(folder)]
    links = [link("map", "optical", each.pose, each.stamp) for each in readings]
    messages = sorted([*links, *camera(readings)], key=lambda message: message[2])
    bag, model = write_bag(tmp_path / "bag", messages), tmp_path / "m.monty"
    learn(mesh_path("mug"), model)
    done = monty("learn", bag, "--name", "my pot", "--model", model)
    assert "Learned my pot." in done.stdout and "of frame 0. In 8 of its views" in done.stderr

    elsewhere, moments = shown("unposed")
    results = recognize(cut_scene(elsewhere, [5], tmp_path / "scene"), model)
    (found,) = (result for result in results if result.object)
    centre = transform(found.pose, store.load(model)["my pot"].points["location"])
    near = surface().query(transform(invert(moments[5].truth), centre))[0]
    assert found.object == "my pot" and near.mean() < 0.005


def test_a_recording_extends_a_mesh_and_one_of_another_thing_changes_nothing(shown, tmp_path):
    folder, model = shown("posed")[0], tmp_path / "m.monty"
    learn([folder, mesh_path(NAME)], model, "pot")
    assert min(shares(store.load(model)["pot"], np.eye(4))) > 0.9
    learn(mesh_path("cereal_box"), model)
    before = model.read_bytes()
    with pytest.raises(MontyError, match="does not fit what is known as 'cereal_box'"):
        learn(folder, model, "cereal_box")
    assert model.read_bytes() == before


def test_a_pixel_or_a_box_says_which_object(shown, tmp_path):
    folder, moments = shown("posed")
    outline, block = pixels(moments[0], 1), moments[0].things[1]
    box = [*outline.min(0) - 8, *outline.max(0) + 8]
    for number, choice in enumerate([{"at": outline.mean(0)}, {"box": box}]):
        learn(folder, model := tmp_path / f"{number}.monty", "block", **choice)
        size = np.ptp(store.load(model)["block"].points["location"], axis=0)
        assert np.allclose(size, np.ptp(block.corners, axis=0), atol=0.012)


def test_masks_say_where_the_object_ends(data, tmp_path):
    scene = cut_scene(data / "real_rgbd/ycbv/000050", [1], tmp_path / "scene")
    rows, columns = np.nonzero(np.array(Image.open(min(scene.glob("mask_visib/*")))))
    choice = Choice(at=(np.median(columns), np.median(rows)))
    box = study(open_recording(scene, masks=True), choice).box
    assert np.allclose(box, (columns.min(), rows.min(), columns.max(), rows.max()), atol=15)


def test_a_preview_marks_the_object_and_learns_nothing(shown, tmp_path):
    def dots(file):
        return (np.array(Image.open(file))[..., :3] == (255, 0, 255)).all(2).sum()

    command = "learn", shown("posed")[0], "--model", tmp_path / "m.monty", "--preview"
    monty(*command, tmp_path / "a.png")
    with pytest.raises(MontyError, match=r"nothing stands out.*--at \d+,\d+.*b\.png"):
        monty(*command, tmp_path / "b.png", "--at", "(320, 470)")
    assert dots(tmp_path / "a.png") > 100 and not dots(tmp_path / "b.png")
    assert not (tmp_path / "m.monty").exists()


def test_frames_that_lose_the_object_teach_nothing_and_are_told_of(shown, tmp_path, caplog):
    folder, moments = shown("turntable")
    folder = cut_scene(folder, range(8), tmp_path / "scene")
    for number in 2, 3, 4:
        Image.fromarray(np.full((480, 640), 400, np.uint16)).save(folder / f"depth/{number:06}.png")
    offset = taught(memory := Memory(), folder, moments)
    assert shares(memory[NAME], offset)[0] > 0.9
    assert "the object was lost in" in caplog.text


def test_depth_alone_teaches_a_shape(shown, tmp_path):
    folder, moments = shown("posed")
    folder = shutil.copytree(folder, tmp_path / "scene", ignore=shutil.ignore_patterns("rgb"))
    offset = taught(memory := Memory(), folder, moments)
    assert shares(memory[NAME], offset)[0] > 0.95
    assert np.isnan(memory[NAME].points["colour"]).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--at 900,10", "640 x 480"),
        ("--at 1", "takes 2 numbers"),
        ("--at nan,1", "takes 2 numbers"),
        ("--at left", "numbers of pixels"),
        ("--box 300,200,100,100", "must lie in the picture"),
        ("--box 300,440,340,470", "nothing with depth lies in the box"),
        ("--at 1,1 --box 1,1,9,9", "not with both"),
        ("--frame 99", "from 0 to 7"),
        ("--masks", "no masks"),
        ("--preview m.monty", r"ends in \.png"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(shown, tmp_path, options, cause):
    with pytest.raises(MontyError, match=cause):
        monty("learn", shown("posed")[0], "--model", tmp_path / "m.monty", *options.split())
    assert not [*tmp_path.iterdir()]


def test_what_shows_no_object_is_refused(shown, tmp_path):
    folder = cut_scene(shown("posed")[0], [0], tmp_path / "scene")
    for depth, cause in (0, "no frame with depth"), (700, "nothing stands out"):
        Image.fromarray(np.full((480, 640), depth, np.uint16)).save(folder / "depth/000000.png")
        with pytest.raises(MontyError, match=cause):
            learn(folder, tmp_path / "m.monty")
    with pytest.raises(MontyError, match="are for recordings"):
        learn(mesh_path(NAME), tmp_path / "m.monty", at=(1, 1))


def test_the_shelf_is_taught_from_half_its_views_and_found_in_the_rest(data):
    things = [f"--thing={name}:{where}" for name, where in SHELF.items()]
    figures = json.loads(
        monty("bench", "halves", data / "real_rgbd/apc_shelf/000000", *things, "--json").stdout
    )
    assert all(figures[name]["found"] >= 3 and figures[name]["misplaced"] <= 1 for name in SHELF)
    assert not any(each["named_elsewhere"] for each in figures.values())


def test_bench_teach():
    options = "--only mug --way posed --frames 6 --count 1 --json"
    figures = json.loads(monty("bench", "teach", *options.split()).stdout)
    assert [*figures] == ["mesh", "posed", "underside"]
    assert all(each["sound"] == 1 and each["found"] for each in figures.values())
    assert figures["underside"]["mean_covered"] > figures["posed"]["mean_covered"]
