"""Small runs of the twin's benchmarks, which put senses, policy and motor system together."""

import numpy as np
import pytest
import samples

from monty_ros import AI, EyeAgent
from monty_ros.cortex.policy import Policy
from monty_ros.evaluation import twin_bench
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.stage import SHOWN, Stage
from monty_ros.geometry import invert


def test_the_finger_knows_in_the_dark_what_the_eye_learned():
    tally = twin_bench.bench_finger(find_meshes(only=["mug", "apple", "bowl"]), seed=0, episodes=2)
    assert tally.episodes == 6 and tally.correct >= 5 and tally.wrong == 0
    assert tally.mean_moves <= 15 and tally.most_pushed_mm < 3


def test_a_finger_does_not_wait_for_what_only_colour_could_settle():
    stage = twin_bench.Contender("touch", policy=lambda _: Policy({"touch": 40})).stage(seed=0)
    stage.ai.memory = samples.memory("soup_can", "apple")
    with stage.env:
        stage.show("soup_can", upright=True)
        episode = stage.run("identify", "soup_can")
    assert episode.correct and episode.result.moves < 16


def test_only_a_tap_tells_four_mugs_apart():
    tallies = twin_bench.bench_ear(seed=0, episodes=1)
    assert tallies["every sense"].correct == 4 and 1 <= tallies["every sense"].most_taps <= 3
    assert tallies["eye alone"].in_doubt == 4


def test_five_modules_answer_in_fewer_ticks_than_one():
    meshes = find_meshes(only=["mug", "soup_can", "hammer"])
    one, five = twin_bench.bench_voting(meshes, seed=0, episodes=2).values()
    assert one.correct == five.correct == 6
    assert five.mean_ticks < one.mean_ticks / 2


@pytest.mark.parametrize("name", ["mug", "cereal_box", "plate"])
def test_turning_a_thing_over_extends_its_model_in_the_same_frame(name):
    stage = Stage(AI().add_agents(EyeAgent()), "handheld", seed=0)
    with stage.env:
        stage.show(name, upright=True)
        first = stage.run(f"learn {name}", name).result
        before, size = stage.ai.memory[name], stage.env.objects[SHOWN].size
        own = invert(stage.env.objects[SHOWN].pose) @ first.pose
        stage.env.move_object(SHOWN, stage.spot, (1, 0, 0, 0))
        stage.run(f"learn {name}", name)
    after = stage.ai.memory[name]
    # The normals of a whole surface cancel out.
    gaps = [np.linalg.norm(model.points["normal"].mean(0)) for model in (before, after)]
    assert gaps[1] < gaps[0] / 2
    extent = np.ptp(after.points["location"] @ own[:3, :3].T, axis=0)
    assert extent == pytest.approx(size, abs=0.008)
