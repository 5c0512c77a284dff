import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import apart, as_rigid, memory, model, random_pose, sensed, surface, walk

from monty_ros.cortex import evidence as e
from monty_ros.cortex.belief import believe
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.refinement import Play, pose_noise, refine
from monty_ros.cortex.tables import nearest
from monty_ros.cortex.vectors import ZERO, as_matrix
from monty_ros.geometry import invert, make_pose, transform, unit


def guess(pose):
    return e.Hypothesis(0, as_rigid(invert(pose)), ZERO, 0.0)


def nats(table, percepts, pose):
    return e.surface_evidence(table, sensed(percepts), guess(pose), 1)


def reference(table, percepts, pose):
    """Each percept's evidence, for a closed model in unchanged light."""

    def loss(misfit, most):
        return 1 / (2 / misfit + 1 / most)

    own, (header,) = percepts.moved(invert(pose)).surface, table.objects
    queries = zip(own["location"].astype(float), own["normal"].astype(float), strict=True)
    found = np.array([nearest(table, header, tuple(at), tuple(way)) for at, way in queries])
    point = table.points[found]
    height_spread, normal_spread, tint_spread, shade_spread = point["spread"].T
    offset = own["location"] - point["location"]
    height = (offset * point["normal"]).sum(1) ** 2
    aside = np.square(offset).sum(1) - height - e.slack(header, own[0])
    misfit = (height + np.maximum(aside, 0)) / (own["location_noise"] ** 2 + height_spread)
    variance = own["normal_noise"] ** 2 + normal_spread
    tilt = np.square(own["normal"] - point["normal"]).sum(1) / variance
    shape = e.SHAPE_GAIN - loss(misfit, e.HEIGHT_LOSS) - loss(e.TILT * tilt, e.NORMAL_LOSS)
    shape -= e.VAGUE_SHAPE * np.log(variance / own["normal_noise"] ** 2)

    a, b = (each["colour"][:, 0] + 1j * each["colour"][:, 1] for each in (own, point))
    tint, hue, shade = own["colour_noise"].T ** 2
    radial = (abs(a) - abs(b)) ** 2
    misfit = radial / (tint + tint_spread)
    misfit += (abs(a - b) ** 2 - radial) / (tint + tint_spread + abs(a * b) * hue)
    misfit += (own["colour"] - point["colour"])[:, 2] ** 2 / (shade + shade_spread)
    eased = (1 + tint_spread / tint) * (1 + shade_spread / shade)
    colour = e.COLOUR_GAIN - loss(misfit, e.COLOUR_LOSS) - e.VAGUE_COLOUR * np.log(eased)
    return np.where(found < 0, e.MISS, np.maximum(shape + np.nan_to_num(colour), e.MISS))


@pytest.mark.parametrize("name", ["box", "mug"])
@pytest.mark.parametrize("error", [0, 0.003, 0.02])
def test_surface_evidence_agrees_with_the_reference(name, error):
    rng = np.random.default_rng(0)
    table, pose = model(name).table(), random_pose(rng)
    percepts, believed = walk(name, pose, rng), pose @ make_pose([error] * 3)
    percepts.surface["weight"] = weights = rng.uniform(0.1, 1, len(percepts))
    expected = weights @ reference(table, percepts, believed)
    assert nats(table, percepts, believed) == pytest.approx(expected, abs=0.05)


def test_evidence_peaks_at_the_true_pose_and_has_a_floor():
    rng = np.random.default_rng(1)
    table, pose = model("mug").table(), random_pose(rng)
    percepts = walk("mug", pose, rng)
    true, near, off, far = (
        nats(table, percepts, pose @ make_pose((shift, 0, 0))) for shift in (0, 0.003, 0.03, 5)
    )
    assert true > near > off > far and true > 0 > off
    assert far == pytest.approx(e.MISS * len(percepts))


def test_colour_counts_for_or_against_and_its_absence_does_neither():
    table, here = model("mug").table(), np.eye(4)
    right, wrong, absent = (walk("mug", here, np.random.default_rng(2)) for _ in range(3))
    wrong.surface["colour"] += 0.7
    absent.surface["colour"] = np.nan
    assert nats(table, right, here) > nats(table, absent, here) > nats(table, wrong, here)


def test_an_underside_that_was_never_sensed_is_neutral():
    box = surface("box")
    up = box.surface["normal"][:, 2]
    table = ObjectModel.learn(box[up > -0.5]).table()
    assert nats(table, box[up < -0.5][::500], np.eye(4)) == 0
    assert nats(table, box[up < -0.5][::500], make_pose((0, 0, 1))) < 0


def test_a_finger_s_path_through_a_model_counts_against_it():
    table, pose = model("box").table(), as_rigid(np.eye(4))

    def weigh(height, support=-0.025):
        path = Percepts.of_path(np.array([(0.2, 0, height), (0, 0, height)]), 0.005, support)
        return e.weigh(table, sensed(path), 0, pose, ZERO).evidence

    blocked, sunk, afloat = weigh(0), weigh(0.06, support=0.0), weigh(0.06, support=-0.1)
    assert max(blocked, sunk, afloat) < min(weigh(0.06) - 1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_refinement_converges(seed):
    rng = np.random.default_rng(seed)
    table, pose = model("box").table(), random_pose(rng)
    trail = sensed(walk("box", pose, rng))
    shift, spin = unit(rng.normal(size=(2, 3)))
    rough = pose @ make_pose(0.005 * shift, (*0.06 * spin, 1))
    refined = refine(table, trail, guess(rough), 1, 10, Play(0.005, 0.12, tuple(pose[:3, 3])))
    found = invert(as_matrix(np.array(refined.pose)))
    assert apart("box", found, pose) < 0.001 < 0.005 < apart("box", rough, pose)
    assert_allclose(np.linalg.norm(transform(found, np.eye(3)) - found[:3, 3], axis=1), 1)


def test_refinement_finds_the_change_of_light():
    percepts, change = walk("mug", np.eye(4), np.random.default_rng(0)), (0.06, -0.05, -0.3)
    percepts.surface["colour"] += change
    trail = sensed(Percepts(percepts.surface, light_noise=1.0))
    refined = refine(model("mug").table(), trail, guess(np.eye(4)), 1, 2, Play(0.0, 0.0, ZERO))
    assert_allclose(refined.light, change, atol=0.03)


def test_one_face_leaves_a_pose_loose():
    tables = memory("box").index.shapes.tables
    percepts = walk("box", np.eye(4), np.random.default_rng(0))
    top = percepts[percepts.surface["normal"][:, 2] > 0.9]
    loose, tight = (
        pose_noise(tables, sensed(each), guess(np.eye(4))) for each in (top, percepts[: len(top)])
    )
    assert loose > 3 * tight > 0


@pytest.mark.parametrize(
    ("evidence", "name", "confidence", "candidates"),
    [
        ([3, 5000], "b", 1, ()),
        ([40, 40], None, 0, ("a", "b")),
        ([0, -np.inf], None, 0.5, ("a",)),
        ([-np.inf, -5000], None, 1, ()),
        ([], None, 1, ()),
    ],
)
def test_belief_weighs_objects_against_each_other_and_a_stranger(
    evidence, name, confidence, candidates
):
    belief = believe(("a", "b")[: len(evidence)], np.array(evidence, float))
    assert (belief.object, belief.candidates) == (name, candidates)
    assert belief.confidence == pytest.approx(confidence, abs=1e-9)
