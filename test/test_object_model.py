import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import memory, model, surface

from monty_ros.cortex.fusion import MAX_POINTS
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import MAX_CONTACTS, ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.symmetry import MAX_TURNS
from monty_ros.cortex.timbre import SOUND_SIZE


def knocks(count):
    return Percepts.of_sounds(np.random.default_rng(0).normal(size=(count, SOUND_SIZE)))


@pytest.fixture(scope="module")
def whole():
    """A model that has been seen, felt and heard."""
    touch = Percepts.at([(0, 0, 0.025)], [(0, 0, 1)], stiffness=900, colour=0.1)
    return model("box").extended(Percepts.join([touch, knocks(2)]))


@pytest.mark.parametrize(
    ("name", "symmetry"),
    [("sphere", "spherical"), ("cylinder", "axial"), ("box", "4-fold"), ("mug", "none")],
)
def test_symmetry(name, symmetry):
    assert model(name).symmetry == symmetry


def test_a_box_s_symmetries_are_its_three_half_turns():
    turns = model("box").turns
    poses = turns["pose"][turns["exact"] > 0]
    poses = poses[np.argsort(poses[:, :3].diagonal(0, 1, 2).argmax(1))]
    assert_allclose(poses[:, :3], [np.diag(signs) for signs in 2 * np.eye(3) - 1], atol=0.03)
    assert_allclose(poses[:, 3], 0, atol=0.002)


def test_colour_breaks_a_symmetry_but_leaves_the_turn_to_be_tried():
    painted = surface("box").surface.copy()
    painted["colour"] = 0.4 * np.sign(painted["location"])
    learned = ObjectModel.learn(Percepts(painted))
    assert learned.symmetry == "none" and len(learned.turns) >= 3


def test_learning_is_repeatable_and_extending_leaves_the_old_model_alone():
    old = model("mug")
    new = old.extended(surface("mug")[::10])
    assert old.points.tobytes() == ObjectModel.learn(surface("mug")).points.tobytes()
    added = new.points["weight"].sum() - old.points["weight"].sum()
    assert added == pytest.approx(len(surface("mug")[::10]), rel=0.1)  # less a few strays


def test_only_the_newest_knocks_are_kept():
    heard = knocks(MAX_CONTACTS + 5)
    assert_array_equal(ObjectModel.learn(heard).knocks["sound"], heard.knocks["sound"][5:])


def test_models_come_back_from_plain_arrays(whole):
    single = ObjectModel.learn(surface("box")[:1])
    for original in (whole, whole.without_shape(), model("mug"), single, ObjectModel()):
        arrays = original.arrays()
        assert all(array.dtype.kind in "fiu" for array in arrays.values())
        back = ObjectModel.from_arrays(arrays)
        assert (back.spacing, back.symmetry) == (original.spacing, original.symmetry)
        for part in ("points", "turns", "knocks", "stiffness"):
            assert getattr(back, part).tobytes() == getattr(original, part).tobytes()


@pytest.mark.parametrize("name", ObjectModel().arrays())
def test_a_missing_array_is_refused(whole, name):
    arrays = whole.arrays()
    del arrays[name]
    with pytest.raises(ValueError, match=name):
        ObjectModel.from_arrays(arrays)


@pytest.mark.parametrize("name", [name for name in ObjectModel().arrays() if name != "stiffness"])
def test_an_array_that_is_cut_short_is_refused(whole, name):
    arrays = whole.arrays()
    with pytest.raises(ValueError):
        ObjectModel.from_arrays(arrays | {name: arrays[name][:-1]})


UNSOUND = {
    "spacing": [0, -0.01, 1e-9, 1e9, np.nan, np.inf],
    "points.location": [np.nan, np.inf, 1e20, 500],
    "points.normal": [np.nan, np.inf, 2],
    "points.colour": [np.inf],
    "points.spread": [np.nan, np.inf],
    "points.weight": [np.nan, 0, -1],
    "turns.pose": [np.nan, np.inf],
    "knocks.sound": [np.inf],
    "stiffness": [np.nan, 0, -1],
}


@pytest.mark.parametrize(("name", "value"), [(n, v) for n in UNSOUND for v in UNSOUND[n]])
def test_one_unsound_value_is_refused(whole, name, value):
    arrays = {key: array.copy() for key, array in whole.arrays().items()}
    arrays[name].flat[-1] = value
    with pytest.raises(ValueError, match="out of range"):
        ObjectModel.from_arrays(arrays)


@pytest.mark.parametrize(
    ("part", "most"),
    [
        ("points", MAX_POINTS),
        ("turns", MAX_TURNS),
        ("knocks", MAX_CONTACTS),
        ("stiffness", MAX_CONTACTS),
    ],
)
def test_too_many_of_anything_is_refused(whole, part, most):
    def grown(count):
        arrays = whole.arrays()
        names = [name for name in arrays if name.startswith(part)]
        return arrays | {name: arrays[name][:1].repeat(count, 0) for name in names}

    assert len(getattr(ObjectModel.from_arrays(grown(most)), part)) == most
    with pytest.raises(ValueError, match="out of range"):
        ObjectModel.from_arrays(grown(most + 1))


def test_the_index_follows_the_memory_with_shapes_first():
    known = Memory({"bell": ObjectModel.learn(knocks(2))})
    assert known.index.shapes is None
    known.update(memory("box"))
    assert known.index.names == ("box", "bell") and known.index is known.index
    del known["bell"]
    assert known.index.names == ("box",)
