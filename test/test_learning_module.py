import numpy as np
import pytest
from samples import apart, memory, model, random_pose, sensed, surface, walk

from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.trail import MAX_LOOSE, Trail
from monty_ros.cortex.voting import Voting
from monty_ros.geometry import invert, make_pose
from monty_ros.mind import Mind

KNOWN = "mug", "hammer", "banana", "box", "cylinder", "sphere"


@pytest.fixture(scope="module")
def index():
    return memory(*KNOWN).index


def meet(module, name, seed=0, batch=1):
    """Feed a module an object in a random pose until it is sure. Returns that pose."""
    rng = np.random.default_rng(seed)
    pose = random_pose(rng)
    percepts = walk(name, pose, rng)
    for first in range(0, len(percepts), batch):
        module.step(percepts[first : first + batch])
        if module.sure:
            break
    return pose


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["mug", "hammer", "banana"])
def test_it_stops_by_itself_with_the_object_and_its_pose(index, name, seed):
    pose = meet(module := LearningModule(index), name, seed)
    belief = module.belief()
    assert module.sure and module.steps < 100
    assert belief.object == name and belief.confidence > 0.99
    assert apart(name, belief.pose, pose) < 0.008


@pytest.mark.parametrize(("name", "axes"), [("sphere", []), ("cylinder", [2]), ("box", [0, 1, 2])])
def test_symmetry_does_not_keep_it_from_being_sure(index, name, axes):
    pose = meet(module := LearningModule(index), name)
    assert module.sure and module.belief().object == name
    error = invert(pose) @ module.belief().pose
    assert np.linalg.norm(error[:3, 3]) < 0.004
    assert (np.abs(error.diagonal()[axes]) > 0.99).all()


@pytest.mark.parametrize("name", ["teapot", "bowl", "book"])
def test_it_becomes_sure_that_a_stranger_is_unknown(index, name):
    meet(module := LearningModule(index), name)
    belief = module.belief()
    assert module.sure and (belief.object, belief.pose, belief.candidates) == (None, None, ())


def test_it_doubts_between_two_identical_models():
    twins = Memory({"mine": model("mug"), "yours": model("mug"), "box": model("box")})
    meet(module := LearningModule(twins.index), "mug", batch=5)
    belief = module.belief()
    assert not module.sure and belief.object is None
    assert sorted(belief.candidates) == ["mine", "yours"]


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_percepts_name_nothing(index, count):
    module = LearningModule(index)
    module.step(walk("mug", np.eye(4), np.random.default_rng(0), count))
    assert not module.sure and module.belief().object is None


def test_an_empty_memory_knows_nothing_at_once():
    meet(module := LearningModule(Memory().index), "mug")
    assert module.sure and module.steps == 1 and module.belief().object is None


def test_the_same_percepts_give_the_same_answer(index):
    first, second = LearningModule(index), LearningModule(index)
    meet(first, "mug"), meet(second, "mug")
    assert len(first.living) and first.living.tobytes() == second.living.tobytes()


def test_learning_one_object_does_not_disturb_another():
    mind, pose = Mind(), make_pose((1, 2, 3), (1, 2, 3, 4))
    percepts = walk("hammer", pose, np.random.default_rng(0))
    mind.learn("hammer", surface("hammer"))
    points, before = mind.memory["hammer"].points.tobytes(), mind.recognize(percepts)
    mind.learn("mug", surface("mug"))
    after = mind.recognize(percepts)
    assert mind.memory["hammer"].points.tobytes() == points
    assert before.object == after.object == "hammer" and apart("hammer", after.pose, pose) < 0.008


def test_stiffness_tells_apart_two_things_of_one_shape():
    def touched(percepts, stiffness):
        touches = percepts.surface.copy()
        touches["stiffness"] = stiffness
        return Percepts(touches)

    mind = Mind()
    for name, stiffness in {"brick": 3000, "sponge": 100}.items():
        mind.learn(name, touched(surface("box")[::4], stiffness))
    percepts = walk("box", np.eye(4), np.random.default_rng(0))
    assert [mind.recognize(touched(percepts, k)).object for k in (120, 2500)] == ["sponge", "brick"]


@pytest.mark.parametrize("count", [2, 5])
def test_voting_modules_share_the_patches_and_answer_sooner_than_one(index, count):
    pose = meet(voting := Voting(index, count), "hammer", batch=count)
    meet(alone := LearningModule(index), "hammer")
    belief = voting.belief()
    assert voting.sure and belief.object == "hammer" and apart("hammer", belief.pose, pose) < 0.008
    ticks = voting.steps // count
    assert [module.steps for module in voting.modules] == [ticks] * count and ticks < alone.steps


def test_modules_take_turns_when_there_are_fewer_patches(index):
    meet(voting := Voting(index, 4), "mug")
    assert voting.belief().object == "mug" and np.ptp([m.steps for m in voting.modules]) <= 1


def test_voting_modules_agree_on_a_stranger(index):
    meet(voting := Voting(index, 5), "teapot", batch=5)
    assert voting.sure and voting.belief().object is None


def test_a_vote_is_scored_on_the_receiver_s_own_trail(index):
    meet(voter := LearningModule(index), "mug")
    meet(receiver := LearningModule(index), "hammer", seed=1)
    boast = voter.living[:1].copy()
    boast["evidence"] = 1e6
    receiver.think(boast)
    assert receiver.belief().object == "hammer"


def test_a_trail_is_bounded_and_keeps_the_newest():
    trail, percepts = Trail(), surface("box")[: 3 * MAX_LOOSE]
    for first in range(0, len(percepts), 8):
        trail.add(percepts[first : first + 8])
        assert len(trail) <= MAX_LOOSE
    assert np.array_equal(
        trail.sensed.percepts["location"][-100:], percepts.surface["location"][-100:]
    )
    assert len(sensed(surface("box")).percepts) <= MAX_LOOSE
