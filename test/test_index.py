from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import memory, model, random_pose, walk

from monty_ros import AI, index_cache, store
from monty_ros.components.settings import data_directory
from monty_ros.cortex import search
from monty_ros.cortex.memory import Memory

NAMES = "apple", "banana", "box", "hammer", "mug", "sphere"


def arrays(shapes):
    return [np.asarray(a).tobytes() for a in (*shapes.tables, *shapes.pairs, *shapes[2:])]


def met(ai, name):
    rng = np.random.default_rng(0)
    return ai.recognize(walk(name, random_pose(rng), rng)).object


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(index_cache, "LARGE", 3)
    store.save(path := tmp_path / "house.monty", memory(*NAMES))
    return path


@pytest.fixture
def built(monkeypatch):
    models, build = [], index_cache.build_part
    monkeypatch.setattr(index_cache, "build_part", lambda m: models.append(m) or build(m))
    return models


def indexes():
    return [*(data_directory() / "indexes").iterdir()]


def test_an_index_that_follows_changes_is_as_one_built_afresh():
    known = memory("box", "banana", "mug")
    assert known.index.shapes
    del known["banana"]
    known["apple"] = model("apple")
    assert arrays(known.index.shapes) == arrays(memory("box", "mug", "apple").index.shapes)


def test_a_shortlist_finds_each_object(monkeypatch):
    monkeypatch.setattr(search, "SHORTLIST", 2)
    ai = AI()
    ai.memory.update(memory(*NAMES))
    assert tuple(met(ai, name) for name in NAMES) == NAMES


def test_an_object_that_is_left_to_others_is_not_searched_for():
    ai = AI()
    ai.memory.update(memory(*NAMES))
    ai.memory.leave_to_others(["mug"])
    assert (met(ai, "mug"), met(ai, "banana")) == (None, "banana")


def test_a_cached_index_is_the_one_that_would_be_built_and_is_built_once(file, built):
    for _ in range(2):
        assert arrays(AI().load(file).memory.index.shapes) == arrays(store.load(file).index.shapes)
    assert len(built) == len(NAMES)
    for count, name in enumerate(("cylinder", "soup_can"), 1):
        store.save(file, memory(name))
        assert met(AI().load(file), name) == name and len(built) == len(NAMES) + count
    assert len(indexes()) == index_cache.KEPT


def test_voters_that_start_together_build_one_index_between_them(file, built):
    def start(first):
        whole = store.load(file)
        index_cache.use_cache(share := Memory({n: whole[n] for n in NAMES[first::3]}), whole)
        return share

    (data_directory() / "indexes" / ".draft").mkdir(parents=True)  # a killed process's
    with ThreadPoolExecutor(3) as pool:
        shares = [*pool.map(start, range(3))]
    assert (len(built), len(indexes())) == (len(NAMES), 1)
    assert arrays(shares[1].index.shapes) == arrays(Memory(shares[1]).index.shapes)


def test_another_release_uses_no_part_of_an_old_index(file, built, monkeypatch):
    AI().load(file)
    monkeypatch.setattr(index_cache, "_engine", lambda: b"upgraded")
    AI().load(file)
    assert len(built) == 2 * len(NAMES)


@pytest.mark.parametrize("damage", [lambda f: f.unlink(), lambda f: f.write_bytes(b"\x93NUMPY")])
def test_a_damaged_cache_is_built_again(file, damage):
    AI().load(file)
    for part in sorted(indexes()[0].iterdir())[::3]:
        damage(part)
        assert met(AI().load(file), "mug") == "mug"


def test_a_cache_that_cannot_be_written_is_done_without(file, caplog):
    (data_directory() / "indexes").write_text("in the way")
    assert met(AI().load(file), "mug") == "mug" and "not cached" in caplog.text
