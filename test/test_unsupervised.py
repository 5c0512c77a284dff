"""Learning with no teacher, and short forms of the long benchmarks."""

import numpy as np
import pytest
import samples
from scipy.spatial.transform import Rotation

from monty_ros import AI, EyeAgent
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.fusion import MAX_POINTS
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.registration import register
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.endurance import bench_kills, bench_soak
from monty_ros.evaluation.lifelong import bench_retention, bench_unsupervised
from monty_ros.evaluation.stage import Stage
from monty_ros.geometry import invert, look_at, make_pose
from monty_ros.learner import absorb, learn_in_place


def side(name, way, scale=1.0):
    """What a camera that looks down at 45 degrees sees, with the object's `way` turned to it."""
    surface = samples.surface(name)
    rays = surface.moved(invert(look_at(way, (0, 0, 0)))).surface
    pixel = np.unique(rays["location"][:, :2] // 0.003 @ [1, 1e4], return_inverse=True)[1]
    depth, nearest = rays["location"][:, 2], np.full(pixel.max() + 1, np.inf)
    np.minimum.at(nearest, pixel, depth)
    part = surface[(depth < nearest[pixel] + 0.01) & (rays["normal"][:, 2] < 0)]
    part.surface["location"] *= scale
    turn = Rotation.align_vectors([(1, 0, 1)], [way])[0]
    return [part.moved(make_pose((1, 2, 0), turn.as_quat()))]


def gap(model):
    """The normals of a whole surface cancel out."""
    return np.linalg.norm(model.points["normal"].mean(0))


def test_a_model_grows_as_a_thing_is_turned_before_a_fixed_camera():
    memory = Memory()
    assert absorb(memory, side("teapot", (0, 0, 1)), Belief()).object == "object-1"
    first = memory["object-1"]
    for way in [(0, 1, 1), (0, 1, 0), (0, 1, -1), (0, 0, -1), (0, -1, -1), (0, -1, 0)]:
        assert absorb(memory, side("teapot", way), Belief()).object == "object-1"
    (last,) = memory.values()
    before, after = (register(model, samples.model("teapot")) for model in (first, last))
    assert after.clean and after.novel < before.novel / 4 and len(last.points) <= MAX_POINTS
    assert last.diameter == pytest.approx(samples.model("teapot").diameter, abs=0.006)


def test_two_models_that_prove_to_be_one_object_are_merged():
    halves = [ObjectModel.learn(*side("teapot", way)) for way in ((0, 0, 1), (0, 0, -1))]
    memory = Memory({"object-1": halves[0], "object-2": halves[1]})
    suspects = Belief(candidates=tuple(memory))
    assert absorb(memory, [samples.surface("teapot")], suspects).object == "object-1"
    assert [*memory] == ["object-1"]


def test_a_lesson_takes_in_the_provisional_model_of_the_same_thing():
    memory = Memory({"object-1": samples.model("teapot"), "object-2": samples.model("mug")})
    learn_in_place(memory, "teapot", side("teapot", (0, 1, 1)))
    assert sorted(memory) == ["object-2", "teapot"] and gap(memory["teapot"]) < 0.1


def test_a_wrong_match_never_spoils_a_model():
    memory = samples.memory("mug")
    larger = side("mug", (0, 0.2, 1), scale=1.12)
    assert absorb(memory, larger, Belief("mug", 1.0, np.eye(4))).object != "mug"
    with pytest.raises(MontyError, match="does not fit"):
        learn_in_place(memory, "mug", side("hammer", (0, 0, 1)))
    assert memory["mug"] is samples.model("mug")


def test_a_teacher_is_believed_in_another_light_but_the_ai_alone_is_not():
    (study,) = side("teapot", (0, 1, 1))
    study.surface["colour"][:, 0] += 0.24
    memory = samples.memory("teapot")
    assert absorb(Memory(memory), [study], Belief()).object != "teapot"
    pose = learn_in_place(memory, "teapot", [study])
    turn = Rotation.align_vectors([(1, 0, 1)], [(0, 1, 1)])[0]
    assert pose == pytest.approx(make_pose((1, 2, 0), turn.as_quat()), abs=0.05)


@pytest.mark.parametrize("ticks", [4, 8, 12])
def test_a_thing_that_is_swapped_while_it_is_studied_leaves_no_mixture(ticks):
    stage = Stage(ai := AI().add_agents(EyeAgent()), "handheld", seed=0)
    with stage.env:
        stage.show("mug", upright=True)
        for _ in range(ticks):
            ai.tick()
        assert not ai.memory
        stage.show("banana")
        for _ in range(60):
            ai.tick()
    (model,) = ai.memory.values()
    assert model.diameter == pytest.approx(samples.model("banana").diameter, abs=0.01)


def test_attention_moves_on_from_what_studies_add_nothing_to():
    stage, moves = Stage(AI().add_agents(EyeAgent()), "handheld", seed=0), []
    with stage.env:
        for _ in range(5):
            stage.show("cup", upright=True)
            moves.append(stage.run("explore", "object-1").result.moves)
    assert [*stage.ai.memory] == ["object-1"] and moves[-1] < moves[0] / 3


def test_objects_that_come_and_go_unannounced_get_one_model_each():
    found = bench_unsupervised(find_meshes(only=["mug", "cup", "hammer"]), seed=0, episodes=3)
    assert found.recognised == found.later_meetings == 6
    assert (found.models_an_object, found.mixed_models) == (1, 0)


def test_learning_more_disturbs_nothing():
    meshes = find_meshes(only=["mug", "cup", "jar"])
    before, after = bench_retention(meshes, seed=0, episodes=2, first=1).values()
    assert before.correct == after.correct == 2


@pytest.mark.parametrize(("twin", "batches"), [(False, 10_000), (True, 400)])
def test_a_short_soak_levels_off(twin, batches):
    meshes = find_meshes(only=["apple", "soup_can"])
    *_, early, _, late = bench_soak(meshes, 0, batches, twin).values()
    assert late.meetings > early.meetings + 5 and late.models == early.models == 2
    assert late.memory_mb < early.memory_mb + 40 and late.file_mb < early.file_mb + 0.5


def test_no_kill_spoils_the_file_or_loses_a_save():
    found = bench_kills(seed=0, kills=25)
    assert found.saves_reported and not (found.files_not_whole or found.saves_lost)
