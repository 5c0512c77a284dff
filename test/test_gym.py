import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from test_ai import knowing

from monty_ros import FingerAgent, config
from monty_ros.errors import MontyError
from monty_ros.evaluation.stage import Stage
from monty_ros.evaluation.twin_bench import DARK
from monty_ros.gym import SteeredPolicy

OBJECTS = "mug", "soup_can"


@pytest.fixture(scope="module")
def env():
    return gymnasium.make("MontyRos/Identify-v0", objects=OBJECTS)


def orbiting(seen):
    """A policy whose learner goes round the object, by turns high and low."""

    def steer(observation):
        seen.append(observation)
        return 0.7, (-0.8, 0.3)[len(seen) % 3 == 1], 0, (-0.6, -0.1)[len(seen) % 2]

    return SteeredPolicy(steer)


@pytest.mark.filterwarnings("error")
def test_gymnasium_s_checker_passes(env):
    check_env(env.unwrapped)


def test_good_steering_is_right_sooner_and_earns_more_than_bad(env):
    def play(steer):
        (observation, _), rewards, done = env.reset(seed=0), [], False
        while not done:
            observation, reward, sure, too_long, info = env.step(steer(observation))
            rewards, done = [*rewards, reward], sure or too_long
        return len(rewards), sum(rewards), info

    touches, earned, info = play(orbiting([]).steer)
    assert info["is_success"] and touches < 20 and earned > 0
    touches, earned, info = play(lambda _: (0, -1, 1, 1))  # over its head
    assert (touches, info) == (40, {"touched": False}) and earned < 0


def test_a_bad_action_or_object_is_refused(env):
    env.reset(seed=0)
    for action in [0, 0, 0], [0, 0, 0, np.nan]:
        with pytest.raises(MontyError, match="4 numbers"):
            env.unwrapped.step(action)
    with pytest.raises(MontyError, match="mugs"):
        gymnasium.make("MontyRos/Identify-v0", objects=["mugs"])


SEEN = []


def component():
    return orbiting(SEEN)


def test_a_learner_is_a_policy_component_that_steers_an_arm(env):
    config("policy.use", "test_gym:component")
    stage = Stage(knowing(*OBJECTS).add_agents(FingerAgent().add_actuator()), "so101", 0, DARK)
    with stage.env:
        stage.show("mug", upright=True)
        episode = stage.run("identify", "mug")
    assert episode.correct and len(SEEN) >= episode.result.moves > 3
    assert all(observation in env.observation_space for observation in SEEN)
