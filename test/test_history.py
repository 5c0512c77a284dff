"""The verbs of `monty memory`, and files that came from somewhere else."""

import json
import os
import pickle
import shutil
import tempfile
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import samples
import trimesh
from test_store import contents, model, run_sql
from typer.testing import CliRunner

from monty_ros import AI, store
from monty_ros.cli.main import app
from monty_ros.cortex.memory import Sighting
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.errors import MontyError
from monty_ros.geometry import make_pose
from monty_ros.store import database, models, snapshots

FORMAT_1 = Path(__file__).parent / "formats" / "1.monty"


@pytest.fixture
def path(tmp_path):
    store.save(path := tmp_path / "my house.monty", {"mug": model(0), "bowl": model(1)}, "first")
    return path


@pytest.fixture
def memory(path):
    """Runs `monty memory` on the file."""

    def run(*words):
        words = ["memory", *map(str, words), "--model", str(path)]
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in words else done.stdout

    return run


def test_every_change_is_a_version_that_can_be_gone_back_to(path, memory):
    first = contents(store.load(path))
    memory("tag", "monday")
    memory("rename", "mug", "blue mug")
    assert memory("diff", "--json")["renamed"] == {"mug": "blue mug"}
    memory("forget", "bowl")
    store.save(path, {"blue mug": model(2), "cup": model(3)})
    assert store.diff(path) == (["cup"], ["blue mug"], {}, [])
    assert store.diff(path, "monday", 3) == ([], [], {"mug": "blue mug"}, ["bowl"])
    assert contents(AI().load(f"{path}@monday").memory) == first

    memory("checkout", "monday", "bowl")
    assert [each["name"] for each in memory("list", "--json")] == ["blue mug", "bowl", "cup"]
    memory("checkout", 1)
    assert contents(store.load(path)) == first
    log = memory("log", "--json")
    assert [each["id"] for each in log] == [6, 5, 4, 3, 2, 1] and log[-1]["tags"] == ["monday"]
    assert "rename mug to blue mug" in memory("log") and "forgotten cup" in memory("diff")
    assert memory("verify", "--json") == {"whole": True, "faults": []}
    memory("tag", "monday", "--delete")
    assert not any(each.tags for each in store.log(path))


def test_a_mistake_is_named_and_changes_nothing(path):
    store.tag(path, "monday")
    store.save(path, {"cup": model(2)})
    before = path.read_bytes()
    for call, cause in [
        (lambda: store.tag(path, "monday"), "already the tag of version 1"),
        (lambda: store.tag(path, "7"), "cannot be a number"),
        (lambda: store.untag(path, "friday"), "no tag"),
        (lambda: store.checkout(path, "friday"), "no version 'friday'"),
        (lambda: store.checkout(path, "monday", ["cup"]), "no object named 'cup'"),
        (lambda: store.rename(path, "mug", "bowl"), "already has"),
        (lambda: store.forget(path, ["bowl", "mugs"]), "Did you mean 'mug'"),
        (lambda: store.forget(f"{path}@monday", "mug"), "can only be read"),
        (lambda: AI().load(f"{path}@monday").save(), "where to save"),
        (lambda: store.prune(path, 0), "keep"),
        (lambda: store.export(path, "mug", path), "ends in .ply"),
        (lambda: store.merge(path, path.with_name("absent.monty")), "no such memory"),
    ]:
        with pytest.raises(MontyError, match=cause):
            call()
    assert path.read_bytes() == before and [*path.parent.iterdir()] == [path]


def test_a_sighting_follows_its_object(path, memory):
    store.save(path, {}, seen={"mug": Sighting(make_pose((1, 2, 3)), "odom", 1e9)})
    store.rename(path, "mug", "cup")
    assert memory("list", "--json") == [
        {"name": "bowl"},
        {"name": "cup", "last_seen": {"time": 1e9, "position": [1, 2, 3], "frame_id": "odom"}},
    ]
    store.forget(path, "cup")
    store.save(path, {"cup": model(2)})
    assert store.last_seen(path)["cup"] is None


def test_automatic_versions_are_thinned_and_the_rest_stay(path, memory, monkeypatch):
    sizes, base = [], model(2)
    for step in range(240):  # two months
        monkeypatch.setattr(snapshots.time, "time", lambda step=step: 2e9 + step * 21_600)
        changed = replace(base, stiffness=np.float32([step + 1]))
        store.save(path, {"object-1": changed}, str(step), taught=step == 20)
        if step == 10:
            store.tag(path, "early")
        sizes.append(path.stat().st_size)
    assert max(sizes[120:]) < 1.1 * max(sizes[:120]) and len(store.log(path)) < 30
    memory("prune")
    assert [each.message for each in store.log(path)] == ["239", "20", "19", "10", "first"]
    assert path.stat().st_size < sizes[-1] / 2 and store.verify(path) == []
    assert store.load(f"{path}@early")["object-1"].stiffness == [11]


def test_export_writes_a_coloured_cloud_and_overwrites_nothing(path, memory):
    store.save(path, {"apple": (apple := samples.model("apple"))})
    memory("export", "apple", out := path.with_name("apple.ply"))
    cloud = trimesh.load(out)
    np.testing.assert_allclose(cloud.vertices, apple.points["location"])
    red, green, blue, _ = cloud.colors.mean(0)
    assert red > 1.5 * max(green, blue)
    with pytest.raises(MontyError, match="exists already"):
        store.export(path, "mug", out)


def partly(name, rng):
    """As another robot might have learned it: in its own frame, and with one side unseen."""
    surface, up = samples.surface(name), rng.normal(size=3)
    seen = surface[surface.surface["normal"] @ up > -0.5 * np.linalg.norm(up)]
    return ObjectModel.learn(seen.moved(make_pose((0.1, 0, 0), rng.normal(size=4))))


def test_merge_finds_the_objects_that_two_robots_share(tmp_path):
    rng, ours, theirs = np.random.default_rng(0), tmp_path / "a.monty", tmp_path / "b.monty"
    for file, objects in {
        ours: {"mug": "mug", "object-1": "teapot", "object-2": "hammer", "fruit": "apple"},
        theirs: {"object-1": "mug", "pot": "teapot", "object-2": "bottle", "fruit": "banana"},
    }.items():
        store.save(file, {name: partly(shape, rng) for name, shape in objects.items()})
    other, before = theirs.read_bytes(), store.load(ours)
    merger = store.merge(ours, theirs)
    assert merger.shared == {"pot": "pot", "object-1": "mug"}
    assert merger.added == {"fruit": "fruit (2)", "object-2": "object-3"}
    after = store.load(ours)
    assert sorted(after) == ["fruit", "fruit (2)", "mug", "object-2", "object-3", "pot"]
    gaps = [np.linalg.norm(each["mug"].points["normal"].mean(0)) for each in (before, after)]
    assert gaps[1] < 0.8 * gaps[0] and theirs.read_bytes() == other
    assert store.merge(ours, theirs).added == {}


def test_a_second_writer_is_refused_while_a_robot_runs(path):
    ai = AI().load(path)
    with ai.saving():
        for call in (
            lambda: store.save(path, {"cup": model(2)}),
            lambda: store.forget(path, "mug"),
            lambda: AI().open(path),
        ):
            with pytest.raises(MontyError, match="a running robot is saving to it"):
                call()
        assert store.names(path) == ["bowl", "mug"]
    store.forget(path, "mug")
    assert [*path.parent.iterdir()] == [path]


@contextmanager
def unprivileged():
    """Root may write anywhere."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_read_only_folder_can_be_read_and_says_why_it_cannot_be_saved_to(path):
    with tempfile.TemporaryDirectory() as folder:
        copy, cup = Path(shutil.copy(path, folder)), model(2)
        copy.chmod(0o666)
        Path(folder).chmod(0o555)
        with unprivileged():
            ai = AI().load(copy)
            ai.memory["cup"] = cup
            for call in (ai.save, lambda: ai.save(copy.with_name("b")), lambda: AI().open(copy)):
                with pytest.raises(MontyError, match=r"read-only|permissions"):
                    call()
        assert copy.read_bytes() == path.read_bytes()
    assert store.names(ai.save(path).path) == ["bowl", "cup", "mug"]


def plant(path, data, names=("gift",)):
    """Any bytes as a model, with digests that are right."""
    with database.writing(path) as opened:
        opened.execute("INSERT INTO models VALUES (?, ?)", [digest := models.digest_of(data), data])
        snapshots.add(opened, snapshots.current(opened) | dict.fromkeys(names, digest), "")


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_stranger_s_models_are_never_run_and_never_believed_about_their_size(path):
    mark, sound = path.with_name("mark"), contents(store.load(path))
    far = model(0).arrays() | {"points.location": 1e4 * model(0).points["location"]}
    tracemalloc.start()
    for number, data in enumerate(
        [
            pickle.dumps(Touch(mark)),
            b'[["points.location", "f4", [100000000000, 3]]]\n',
            b'[["spacing", "f8", [-1]]]\n' + bytes(16),
            bytes(2 * models.MAX_MODEL_BYTES),
            models.encode(far),
        ]
    ):
        plant(path, data, [f"gift {number}"])
    found = store.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert contents(found) == sound and not mark.exists() and peak < 20e6
    assert len(store.verify(path)) == 5


def test_a_small_file_that_would_swell_in_memory_is_refused(path):
    points = model(0).points.copy()
    points["location"] = np.random.default_rng(0).uniform(0, 0.99, (len(points), 3))
    sparse = replace(model(0), points=points, spacing=0.002)
    plant(path, models.encode(sparse.arrays()), [f"gift {n}" for n in range(1900)])
    with pytest.raises(MontyError, match="MB of memory"):
        store.load(path)


def test_a_trigger_in_a_stranger_s_file_never_fires(path):
    run_sql(path, "CREATE TRIGGER t INSERT ON tags BEGIN DELETE FROM models; END")
    for call in (lambda: store.tag(path, "a"), lambda: store.verify(path)):
        with pytest.raises(MontyError, match="damaged"):
            call()


def test_a_file_of_format_1_opens_and_can_be_added_to(tmp_path):
    """Never write this file again: it stands for those that users have."""
    path = Path(shutil.copy(FORMAT_1, tmp_path))
    assert store.verify(path) == [] and store.names(f"{path}@first") == ["object-1"]
    ai, pose = AI().load(path), samples.random_pose(rng := np.random.default_rng(0))
    apple, seen = ai.memory["red apple"], ai.memory.sightings["red apple"]
    assert len(apple.knocks) and len(apple.stiffness) and seen.frame_id == "world"
    walk = samples.walk("apple", pose, rng)
    assert ai.recognize(replace(walk, light_noise=1.0)).object == "red apple"
    ai.learn("box", samples.surface("box"))
    assert store.names(ai.save().path) == ["box", "red apple"]
