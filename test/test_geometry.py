import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import as_rigid, random_pose
from scipy.spatial.transform import Rotation

from monty_ros.cortex import vectors
from monty_ros.geometry import invert, look_at, make_pose, orientation_of, transform, unit


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def matrix(rigid):
    return vectors.as_matrix(np.array(rigid))


def assert_rigid(pose):
    assert_allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-9)
    assert np.linalg.det(pose) == pytest.approx(1)


def test_a_ros_quarter_turn_about_z_takes_x_to_y():
    pose = make_pose(orientation=(0, 0, 0.7071, 0.7071))
    assert_allclose(transform(pose, np.array([1, 0, 0])), (0, 1, 0), atol=1e-9)
    assert_allclose(orientation_of(pose), (0, 0, 0.7071, 0.7071), atol=1e-4)


def test_quaternions_agree_with_scipy_and_come_back(rng):
    for quaternion in (rng.normal(size=4), np.append(rng.normal(size=3), 0)):  # and a half turn
        pose = make_pose(rng.normal(size=3), quaternion)
        assert_allclose(pose[:3, :3], Rotation.from_quat(quaternion).as_matrix(), atol=1e-9)
        assert abs(orientation_of(pose) @ unit(quaternion)) == pytest.approx(1)


def test_poses_invert_and_compose_as_matrices(rng):
    a, b, points = random_pose(rng), random_pose(rng), rng.normal(size=(5, 3))
    assert_allclose(invert(a), np.linalg.inv(a), atol=1e-9)
    assert_allclose(transform(a, transform(b, points)), transform(a @ b, points))


def test_unit_leaves_zero_alone():
    assert_allclose(unit([[0, 0, 0], [0, 3, 4]]), [[0, 0, 0], [0, 0.6, 0.8]])


def test_look_at_is_level_and_upright_with_the_target_ahead(rng):
    eye, target = rng.normal(size=(2, 3))
    pose = look_at(eye, target)
    assert_rigid(pose)
    ahead = (0, 0, np.linalg.norm(target - eye))
    assert_allclose(transform(invert(pose), target), ahead, atol=1e-9)
    assert pose[2, 0] == pytest.approx(0) and pose[2, 1] < 0


@pytest.mark.parametrize("height", [1, -1])
def test_look_at_can_look_straight_down_and_up(height):
    assert_rigid(look_at((0, 0, height), (0, 0, 0)))


def test_vector_kernels_agree_with_numpy(rng):
    a, b = map(tuple, rng.normal(size=(2, 3)))
    assert_allclose(vectors.cross(a, b), np.cross(a, b))
    assert_allclose(vectors.dot(a, b), np.dot(a, b))
    assert_allclose(vectors.unit(a), unit(a))
    assert vectors.facing(a) == np.argmax(np.outer(a, (1, -1)))


def test_pose_kernels_agree_with_matrices(rng):
    a, b, point = random_pose(rng), random_pose(rng), rng.normal(size=3)
    assert_allclose(vectors.carry(as_rigid(a), tuple(point)), transform(a, point))
    assert_allclose(matrix(vectors.compose(as_rigid(a), as_rigid(b))), a @ b)
    assert_allclose(matrix(vectors.invert(as_rigid(a))), invert(a))


def test_a_twist_is_rigid_and_turns_about_its_pivot(rng):
    spin, shift, pivot = rng.normal(size=(3, 3))
    large, small = (
        matrix(vectors.twist(tuple(size * spin), tuple(shift), tuple(pivot))) for size in (5, 0.01)
    )
    assert_rigid(large)
    assert_allclose(transform(large, pivot), pivot + shift)
    assert_allclose(small[:3, :3], Rotation.from_rotvec(0.01 * spin).as_matrix(), atol=1e-5)


def test_a_surface_frame_has_z_along_the_normal(rng):
    location = rng.normal(size=3)
    for normal in (unit(rng.normal(size=3)), *np.eye(3), *-np.eye(3)):
        frame = matrix(vectors.surface_frame(tuple(location), tuple(normal), rng.normal()))
        assert_rigid(frame)
        assert_allclose(transform(frame, location + normal), (0, 0, 1), atol=1e-9)


def test_travel_is_the_squared_distance_that_a_body_moves(rng):
    pose, shift, centre = random_pose(rng), rng.normal(size=3), tuple(rng.normal(size=3))
    shifted = as_rigid(pose @ make_pose(shift))
    assert vectors.travel(as_rigid(pose), shifted, centre, 0.1) == pytest.approx(shift @ shift)
    turned = as_rigid(matrix(vectors.twist((0.0, 0.02, 0.0), vectors.ZERO, centre)) @ pose)
    assert vectors.travel(as_rigid(pose), turned, centre, 0.1) == pytest.approx(0.002**2, rel=0.01)
