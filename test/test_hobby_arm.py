"""Learning through a hobby arm: its joints are a little out, and it cannot see every side."""

import math

import pytest
import samples
from scipy.spatial.transform import Rotation

from monty_ros import AI
from monty_ros.bodies.twin.realism import Realism
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.evaluation.stage import Stage
from monty_ros.geometry import invert

ASKEW = Realism(zero_error=math.radians(1))


def test_an_arm_that_is_a_degree_out_learns_a_thing_and_knows_it_again():
    stage = Stage(AI(), "so101_camera", 0, ASKEW)
    with stage.env:
        stage.show("apple", upright=True)
        assert stage.run("learn apple", "apple").correct
        stage.show("apple", upright=True)
        assert stage.run("identify", "apple").correct


def test_it_still_notices_that_a_thing_has_been_swapped():
    stage = Stage(ai := AI(), "so101_camera", 0, ASKEW)
    with stage.env:
        stage.show("mug", upright=True)
        ai.start("learn it")
        while not ai.batches:
            ai.tick()
        stage.show("ball", upright=True)
        while not ai.memory and ai.agenda.jobs:
            ai.tick()
    assert ai.memory["it"].diameter == pytest.approx(samples.model("ball").diameter, abs=0.025)


@pytest.mark.parametrize("degrees", [90, 135])
def test_a_handle_fixes_the_pose_on_a_side_that_the_arm_never_saw(degrees):
    with default_scene(ai := AI()) as env:
        learned = ai.run("learn mug").pose
        own = invert(was := env.truth()["mug"]) @ learned
        half = math.radians(degrees) / 2
        env.move_object("mug", was[:3, 3] * (1, 1, 0), (0, 0, math.sin(half), math.cos(half)))
        error = invert(env.truth()["mug"] @ own) @ ai.run("identify").pose
    assert math.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 15
