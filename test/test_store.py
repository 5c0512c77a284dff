import resource
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from monty_ros import store
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import unit
from monty_ros.store import codec, database, snapshots


@cache
def model(seed):
    rng = np.random.default_rng(seed)
    normal, axes = unit(rng.normal(size=(300, 3))), rng.uniform(0.02, 0.08, 3)
    return ObjectModel.learn(Percepts.at(normal * axes, normal / axes, colour=rng.random((300, 3))))


def contents(models):
    return {
        name: {key: (a.dtype, a.shape, a.tobytes()) for key, a in each.arrays().items()}
        for name, each in models.items()
    }


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "new földer" / "a?b#c%20 é.monty"
    store.save(path, {"mug": model(0), "bowl": model(1)}, "first")
    return path


@pytest.mark.parametrize("seed", range(3))
def test_every_snapshot_stays_as_it_was_saved(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "a.monty"
    names = ["mug", "Mug", "tasse à café", "'; DROP TABLE models; --", "007", "杯"]
    now, saved = {}, {}
    for _ in range(15):
        change = {str(n): model(int(rng.integers(4))) for n in rng.choice(names, rng.integers(3))}
        before, now = now, now | change
        snapshot = store.save(path, change)
        assert (snapshot in saved) == (bool(saved) and now == before)
        saved[snapshot] = now
    for snapshot, models in saved.items():
        assert contents(store.load(f"{path}@{snapshot}")) == contents(models)
    assert store.names(path) == sorted(now) == list(store.load(path))


@pytest.mark.parametrize("code", sorted(codec.TYPES))
def test_arrays_survive_in_any_layout(code):
    rng = np.random.default_rng(0)
    arrays = {str(n): (99 * rng.random(rng.integers(0, 4, n))) for n in (1, 2, 2, 3)}
    arrays = {name: values.astype(code) for name, values in arrays.items()}
    other = {name: a.astype(f">{code}", order="F") for name, a in reversed(arrays.items())}
    assert codec.encode(other) == codec.encode(arrays)
    np.testing.assert_equal(codec.decode(codec.encode(other)), arrays)


@pytest.mark.parametrize(
    "listing",
    ['[["a", "O", [1]]]', '[["a", "f8", [1e30]]]', '[["a", "f8", "x"]]', "7", "[]", "[" * 9999],
    ids=range(6),
)
def test_only_plain_arrays_are_decoded(listing):
    with pytest.raises(ValueError):
        codec.decode(listing.encode() + b"\n" + bytes(8))


def test_history(path):
    size = path.stat().st_size
    store.save(path, {"cup": model(0)}, "second", taught=False)
    assert [(s.id, s.message, s.taught) for s in store.log(path)] == [
        (2, "second", False),
        (1, "first", True),
    ]
    assert path.stat().st_size == size  # the model was there already
    with pytest.raises(MontyError, match="no version '9'"):
        store.load(f"{path}@9")


def test_reading_checking_and_saving_the_same_write_nothing(path):
    before = path.read_bytes(), path.stat().st_mtime_ns
    store.save(path, store.load(path))
    for call in (store.names, store.log, store.verify, store.diff, store.check_writable):
        call(path)
    store.check_writable(path.parent / "deeper" / "b.monty")
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.write_text("My notes\n" * 99), "not a .monty"),
        (lambda p: p.write_text("x"), "not a .monty"),
        (lambda p: run_sql(p, "PRAGMA application_id = 0"), "not a .monty"),
        (lambda p: run_sql(p, "PRAGMA user_version = 2"), "newer"),
        (lambda p: p.write_bytes(p.read_bytes()[:9000]), "cut off"),
        (lambda p: p.write_bytes(p.read_bytes()[:-1]), "cut off"),
        (lambda p: run_sql(p, "DELETE FROM objects WHERE name = 'mug'"), "damaged"),
        (lambda p: run_sql(p, "CREATE VIEW v AS SELECT 1"), "damaged"),
        (
            lambda p: run_sql(p, "CREATE TRIGGER t INSERT ON models BEGIN DELETE FROM tags; END"),
            "damaged",
        ),
    ],
)
def test_an_unsound_file_is_refused_and_left_alone(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    for call in (store.load, store.check_writable, lambda p: store.save(p, {"cup": model(2)})):
        with pytest.raises(MontyError, match=message):
            call(path)
    assert path.read_bytes() == before


def test_a_damaged_object_is_named_and_learning_it_again_mends_it(path, caplog):
    mug = "(SELECT model FROM objects WHERE name = 'mug')"
    run_sql(path, f"UPDATE models SET data = zeroblob(length(data)) WHERE digest = {mug}")
    assert contents(store.load(path)) == contents({"bowl": model(1)})
    assert "'mug' is damaged" in caplog.text
    assert store.verify(path) == ["The object 'mug' is damaged in version 1."]
    store.save(path, {"mug": model(0)})
    assert store.verify(path) == []
    assert contents(store.load(path)) == contents({"mug": model(0), "bowl": model(1)})


def test_a_flipped_bit_never_gives_a_different_memory(path):
    whole, expected = path.read_bytes(), contents(store.load(path))
    refused = 0
    rng = np.random.default_rng(0)
    for place in rng.choice(np.flatnonzero(np.frombuffer(whole, "u1")[:32768]), 300):
        spoiled = bytearray(whole)
        spoiled[place] ^= 1 << int(rng.integers(8))
        path.write_bytes(spoiled)
        try:
            found = contents(store.load(path))
        except MontyError:
            found = {}
        assert found == {name: expected[name] for name in found}
        if found != expected:
            refused += 1
            with suppress(MontyError):
                assert store.verify(path)
    assert refused > 50  # how many bits matter depends on the version of SQLite


def test_paths_that_cannot_hold_a_memory(path):
    with pytest.raises(MontyError, match="no such memory"):
        store.load(path.with_name("missing.monty"))
    for call in (store.check_writable, lambda p: store.save(p, {})):
        for bad in (path.parent, path / "below.monty"):
            with pytest.raises(MontyError):
                call(bad)


def test_what_could_not_be_loaded_is_not_saved(path, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_OBJECTS", 3)
    for models, message in [
        ({"a\nb": model(0)}, "control"),
        ({"a": model(2), "b": replace(model(0), spacing=np.nan)}, "not saved"),
        ({"a": model(2), "b": model(3)}, "at most 3"),
    ]:
        with pytest.raises(MontyError, match=message):
            store.save(path, models)
    assert store.names(path) == ["bowl", "mug"]


def test_a_locked_file(path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.01)
    with database.writing(path), pytest.raises(MontyError, match="locked"):
        store.save(path, {"cup": model(2)})


def test_writers_take_turns(tmp_path):
    path, names, each = tmp_path / "a.monty", list("abcdef"), model(0)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: store.save(path, {name: each}), names))
    assert store.names(path) == names


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_loses_nothing_and_leaves_nothing(path):
    before, models = path.read_bytes(), {"cup": model(2)}
    for target, size in ((path, len(before)), (path.with_name("new.monty"), 10_000)):
        with pytest.raises(MontyError, match="full"), room_for(size):
            store.save(target, models)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_writer_killed_half_way_loses_nothing(path):
    before = path.read_bytes()
    script = """if True:
        import os, sqlite3, sys
        writer = sqlite3.connect(sys.argv[1])
        writer.execute("UPDATE models SET data = zeroblob(5000000)")  # too much to keep in memory
        os.kill(os.getpid(), 9)
    """
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() != before
    assert contents(store.load(path)) == contents({"mug": model(0), "bowl": model(1)})
