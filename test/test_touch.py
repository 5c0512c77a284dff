import json

import numpy as np
import pytest

from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.fingertip import Fingertip
from monty_ros.bodies.twin.realism import Realism
from monty_ros.cortex.goals import Goal
from monty_ros.errors import MontyError
from monty_ros.evaluation.reach import Operator
from monty_ros.geometry import transform, unit
from monty_ros.motor.rig import FingerMount
from monty_ros.readings import TouchReading
from monty_ros.senses.touch import TouchSensorModule

CENTRE = np.array([5.24, 5, 0])
SIDE = unit([1, 2, 3])


def press(forces, stiffness=1e5, **settings):
    """What a module makes of each of a run of forces on one spot of the tip."""
    tip, here = Fingertip(FingerMount(), Realism(), np.random.default_rng(0)), np.eye(4)
    module, batches = TouchSensorModule(**settings), []
    for tick, force in enumerate(forces):
        loads = [(0.005 * SIDE, force, force / stiffness)]
        batches.append(module.sense(tip.read(loads, here, here, tick / 10)).surface)
    return batches


def blind(what, **settings):
    operator, module, felt = Operator(eye=False), TouchSensorModule(), []
    env = Environment().add_AI(operator, (5, 5, 0), "so101")
    env.add_object(what, CENTRE, name="it", **settings)
    for _ in range(30):
        env.world.tick()

    def feel(readings):
        sensed = [module.sense(r).surface for r in readings if isinstance(r, TouchReading)]
        felt.extend(batch for batch in sensed if len(batch))

    operator.listeners.append(feel)
    return operator, env.objects["it"], felt


def test_a_contact_gives_its_percepts_once_after_long_drift():
    batches = press([0] * 3000 + [0.05, 0.12, 0.12, 0.15, 0, 0, 0.12])
    assert [i for i, batch in enumerate(batches) if len(batch)] == [3001, 3006]
    percepts = batches[3001]
    assert percepts["weight"].sum() == pytest.approx(1)
    assert np.linalg.norm(percepts["weight"] @ percepts["location"] - 0.005 * SIDE) < 2e-4
    assert (percepts["normal"] @ SIDE < -0.999).all()
    assert np.isnan(percepts["colour"]).all()


def test_a_light_contact_is_given_when_it_ends_with_no_stiffness():
    *before, last = press([0, 0.02, 0.03, 0])
    assert not any(map(len, before))
    assert len(last) and np.isnan(last["stiffness"]).all()


def test_every_argument_has_an_effect():
    assert len(press([0, 0.2], num_patches=3)[1]) == 3 < len(press([0, 0.2])[1])
    small, large = (press([0, 0.2], patch_area=area)[1]["location"] for area in (0.05, 0.5))
    assert large.std(axis=0).sum() < small.std(axis=0).sum() / 2
    assert not any(map(len, press([0, 0.2, 0], pressure_threshold=3)))


@pytest.mark.parametrize("stiffness", [100, 300, 900])
def test_stiffness_is_measured(stiffness):
    assert press([0, 0.12], stiffness)[1]["stiffness"][0] == pytest.approx(stiffness, rel=0.4)


@pytest.mark.parametrize("bad", [{"num_patches": 0}, {"patch_area": -1}, {"pressure_threshold": 0}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(MontyError, match=next(iter(bad))):
        TouchSensorModule(**bad)


def test_real_taxels_show_grasps_and_not_drift(data):
    """Empty grasps give each finger's rest, and a drift far above a light touch is added."""

    def pressures(path):
        slices = np.array(path.read_text().split()[1:], float).reshape(-1, 74)
        return 255 - slices[:, 14:]

    folder = data / "tactile/icub_grasp/data"
    rest = np.tile(pressures(folder / "none_1.txt"), (60, 1))
    grasps = sorted(folder.glob("*_vitamin_water_*.txt"))
    places = np.column_stack([np.mgrid[:5, :12].reshape(2, -1).T * (0.03, 0.002), np.zeros(60)])
    pad = {"positions": places, "normals": np.tile((0, 0, 1), (60, 1)), "noise": 0.01}

    def contacts(counts):
        module = TouchSensorModule()
        drifting = counts + np.outer(np.arange(len(counts)), np.linspace(-0.1, 0.1, 60))
        readings = (
            TouchReading(stamp=i / 10, forces=0.01 * row, **pad) for i, row in enumerate(drifting)
        )
        return [i for i, reading in enumerate(readings) if len(module.sense(reading))]

    assert len(grasps) == 60
    for path in grasps[::4]:
        assert contacts(np.vstack([rest, pressures(path)])) == [len(rest)]
    for path in sorted(folder.glob("none_*.txt"))[::3]:
        assert contacts(np.vstack([rest, pressures(path)])) == []


def test_touches_lie_on_the_true_surface_of_a_ball():
    operator, _, felt = blind("ball", fixed=True)
    centre = CENTRE + np.array([0, 0, 0.045])
    for way in unit([(0, 0, 1), (0, 1, 0.2), (0, -1, 1), (1, 0, 1), (-1, 1, 0.5)]):
        assert operator.pursue(Goal("touch", centre + 0.045 * way, way, 0.02)).status == "touched"
    assert len(felt) == 5
    for percepts in felt:
        out = percepts["weight"] @ percepts["location"] - centre
        assert np.linalg.norm(out) == pytest.approx(0.045, abs=0.001)
        assert percepts["normal"][0] @ unit(out) > np.cos(np.radians(8))
        assert percepts["stiffness"][0] == pytest.approx(600, rel=0.3)


@pytest.mark.parametrize("name", ["062_dice", "058_golf_ball", "031_spoon", "012_strawberry"])
def test_fifteen_blind_touches_barely_move_a_light_thing(data, name):
    mass = json.loads((data / "ycb/mass_kg.json").read_text())[name]
    mesh = data / "ycb" / name / "textured.obj"
    operator, thing, felt = blind(mesh, mass=mass, orientation="resting")
    corners, triangles = (
        transform(thing.pose, p) for p in (thing.solid.corners, thing.solid.triangles)
    )
    for a, b, c in np.random.default_rng(0).permutation(triangles)[:100]:
        normal = unit(np.cross(b - a, c - a))
        if normal[2] > 0 and len(felt) < 15:
            operator.pursue(Goal("touch", a, normal, 0.02))
    assert len(felt) >= 15
    assert (
        np.linalg.norm(transform(thing.pose, thing.solid.corners) - corners, axis=1).max() < 0.002
    )
