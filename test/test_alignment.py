from dataclasses import replace

import numpy as np
import pytest
import samples

from monty_ros.geometry import invert, look_at, make_pose, transform
from monty_ros.teaching.alignment import Cloud, adjust, align, as_twist, fit, twists

PLAYS = 0.008, 0.005, 0.003, 0.003, 0.0015, 0.0, 0.0, 0.0


def side(name, bearing, rng, pose=None):
    """What faces a camera at some bearing, in a frame that the pose carries into the object's."""
    whole = samples.surface(name)
    facing = whole.surface["normal"] @ (np.cos(bearing), np.sin(bearing), 0.5) > 0.3
    seen = whole[rng.permutation(np.flatnonzero(facing))[:1200]]
    surface = seen.moved(np.eye(4) if pose is None else invert(pose)).surface
    surface["location_noise"] = 0.001
    return Cloud.of(surface)


def nudge(rng, cloud):
    return twists(rng.normal(0, [0.04] * 3 + [0.002] * 3, (1, 6)), cloud.centre)[0]


def error(cloud, pose, true):
    return np.abs(transform(pose, cloud.location) - transform(true, cloud.location)).max()


@pytest.mark.parametrize("seed", range(5))
def test_a_twist_and_its_pose_undo_each_other(seed):
    rng = np.random.default_rng(seed)
    twist, pivot = rng.uniform(-1, 1, 6), rng.normal(size=3)
    (pose,) = twists(twist[None], pivot)
    assert np.allclose(as_twist(pose, pivot), twist)
    assert np.allclose(transform(pose, pivot), pivot + twist[3:])


@pytest.mark.parametrize("seed", range(3))
def test_views_that_overlap_in_part_are_laid_on_one_another(seed):
    rng = np.random.default_rng(seed)
    true = samples.random_pose(rng)
    target, source = side("teapot", seed, rng), side("teapot", seed + 0.5, rng, true)
    start = nudge(rng, target) @ true
    (pose,) = align(source, target, start[None], 400, PLAYS)
    assert error(source, pose, true) < 0.002 < error(source, start, true)
    before, after = fit(source, target, np.array([start, pose]), 400, 0.0).misfit
    assert after < before


def test_paint_finds_the_turn_of_a_can_that_its_shape_hides():
    rng, errors = np.random.default_rng(0), []
    start = make_pose(orientation=(0, 0, 0.07, 1))[None]
    for _ in range(5):  # its lettering is finer than the points, so each draw errs otherwise
        target, source = side("soup_can", 0, rng), side("soup_can", 0.2, rng)
        plain = [replace(c, paint=0 * c.paint, slope=0 * c.slope) for c in (source, target)]
        poses = (align(*pair, start, 1000, PLAYS)[0] for pair in ((source, target), plain))
        errors.append([error(source, pose, np.eye(4)) for pose in poses])
    painted, bare = np.transpose(errors)
    assert painted.mean() < 0.0015 and painted.max() < 0.003 < bare.min()


def test_drift_is_spread_around_a_loop():
    rng = np.random.default_rng(0)
    bearings = np.arange(10) * np.pi / 5
    true = np.array([look_at((np.cos(b), np.sin(b), 0.5), (0, 0, 0)) for b in bearings])
    clouds = [side("teapot", b, rng, pose) for b, pose in zip(bearings, true, strict=True)]
    drift = twists(np.outer(range(10), (0.004, 0, 0.008, 0.0005, 0, 0.0005)), np.zeros(3))
    settled = adjust(clouds, drift @ true, {})
    assert error(clouds[-1], (drift @ true)[-1], true[-1]) > 0.008
    assert max(map(error, clouds, settled, true)) < 0.003
