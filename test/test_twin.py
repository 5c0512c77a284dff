import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from monty_ros.actions import Place, Result
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.twin import catalogue
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.realism import IDEAL
from monty_ros.bodies.twin.rendering import Skin, rays, render
from monty_ros.bodies.twin.world import TICK, pybullet
from monty_ros.errors import MontyError
from monty_ros.geometry import invert, look_at, make_pose, transform
from monty_ros.readings import Intrinsics

URDF = """<robot name="lamp">
<link name="foot">
  <inertial><origin xyz="0.02 0 0.01"/><mass value="1"/>
    <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  <visual><origin xyz="0 0 0.05"/><geometry><box size="0.2 0.2 0.1"/></geometry>
    <material name="red"><color rgba="1 0 0 1"/></material></visual>
  <collision><origin xyz="0 0 0.05"/><geometry><box size="0.2 0.2 0.1"/></geometry></collision>
</link>
<link name="shade">
  <inertial><origin xyz="0 0.01 0.03"/><mass value="0.1"/>
    <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  <visual><origin xyz="0 0 0.02"/>
    <geometry><mesh filename="shade.stl" scale="0.001 0.001 0.001"/></geometry>
    <material name="blue"><color rgba="0 0 1 1"/></material></visual>
</link>
<joint name="stem" type="fixed">
  <parent link="foot"/><child link="shade"/><origin xyz="0 0 0.2"/></joint>
</robot>"""


class Holder:
    """Holds the body that an AI would get."""

    def attach(self, body):
        self.body = body

    def look(self, eye, target):
        self.body.perform([Place("camera", look_at(eye, target))])
        return self.body.read()[0]


def handheld(holder, **settings):
    return Environment(**settings).add_AI(holder, robot="handheld")


@pytest.fixture
def holder():
    return Holder()


@pytest.fixture
def env(holder):
    with handheld(holder, realism=False) as env:
        yield env


def points_of(reading):
    local = rays(reading.intrinsics, reading.depth.shape) * reading.depth[..., None]
    return transform(reading.pose, local[reading.depth > 0])


def test_a_wall_reads_its_distance_everywhere(env, holder):
    reading = holder.look((9.7, 5, 1), (10, 5, 1))
    assert reading.depth.shape == (240, 320)
    assert np.abs(reading.depth - 0.3).max() < 1e-5
    assert (reading.frame_id, reading.masks) == ("world", None)


@pytest.mark.parametrize("optics", [{}, {"resolution": (101, 77), "field_of_view": 95}])
def test_a_box_and_the_room_back_project_onto_themselves(env, holder, optics):
    env.add_AI(holder, robot="handheld", **optics)
    env.add_object("cereal_box", (9, 5, 0), (0, 0, 0.3, 1), fixed=True)
    points = points_of(holder.look((8.6, 4.8, 0.45), (9, 5, 0.2)))
    local = transform(invert(env.truth()["cereal_box"]), points) - (0, 0, 0.135)
    off_box = np.abs((np.abs(local) - (0.03, 0.095, 0.135)).max(1))
    off_room = np.minimum(points, 10 - points).min(1)
    assert (off_box < 2e-5).sum() > 200
    assert np.minimum(off_box, np.abs(off_room)).max() < 2e-5


@pytest.mark.parametrize("distance", [0.3, 0.02, 50])
def test_depth_is_in_metres_across_a_wall_and_the_background_is_invalid(distance):
    """Field report 21. There is no depth buffer to decode, and no near or far plane to set."""
    wall = distance * np.array([[(0, -9, 1), (0, 9, 1), (9, 0, 1)]], "f4")  # the view's right half
    intrinsics, shape = Intrinsics(20, 20, 11.5, 8.5), (18, 24)
    depth = render([(Skin.of(wall), np.eye(4))], np.eye(4), intrinsics, shape).depth
    assert depth[:, 12:] == pytest.approx(distance, rel=1e-5) and not depth[:, :12].any()


def test_rendering_agrees_with_casting_each_ray():
    triangles = np.random.default_rng(0).normal((0, 0, 1), 1, (12, 3, 3)).astype("f4")
    intrinsics, shape = Intrinsics(20, 25, 11.3, 8.1), (18, 24)
    expected = np.full(shape, np.inf)
    for pixel in np.ndindex(shape):
        ray = rays(intrinsics, shape)[pixel]
        for a, b, c in triangles.astype(float):
            z, s, t = np.linalg.solve(np.column_stack([ray, a - b, a - c]), a)
            if min(s, t, 1 - s - t, z) > 0:
                expected[pixel] = min(expected[pixel], z)
    image = render([(Skin.of(triangles), np.eye(4))], np.eye(4), intrinsics, shape)
    assert (triangles[..., 2] < 0).any()
    np.testing.assert_allclose(image.depth, np.nan_to_num(expected, posinf=0), atol=1e-4)


def test_each_side_of_the_room_has_its_size(holder):
    with handheld(holder, width=3, depth=4, height=5, realism=False):
        for target, distance in [((2, 1, 1), 2), ((1, 2, 1), 3), ((1, 1, 2), 4), ((1, 1, 0), 1)]:
            assert holder.look((1, 1, 1), target).depth[120, 160] == pytest.approx(distance)


def test_the_camera_is_noisy_by_default(holder):
    with handheld(holder):
        near, far, close = (holder.look((10 - d, 5, 3), (10, 5, 3)) for d in (0.5, 1, 0.14))
        edge_on = holder.look((5, 5, 0.03), (6, 5, 0.03))
    assert near.depth[near.depth > 0].std() == pytest.approx(0.001, rel=0.05)
    assert far.depth[far.depth > 0].std() == pytest.approx(0.004, rel=0.05)
    assert 0.002 < (near.depth == 0).mean() < 0.01
    assert not close.depth.any()
    assert not edge_on.depth[125:140].any()
    assert np.abs(near.rgb.mean((0, 1)) - far.rgb.mean((0, 1))).max() > 2
    assert near.rgb[..., 0].std() > 1


def test_holes_gather_at_edges(holder):
    with handheld(holder, realism=replace(IDEAL, edge_holes=1)) as env:
        env.add_object("cereal_box")
        depth = holder.look((5, 5, 0.6), (5, 5, 0)).depth
    assert (depth[120] == 0).sum() == 4


def test_environments_coexist_and_repeat_by_seed():
    holders = [Holder() for _ in range(3)]
    envs = [handheld(holder, seed=seed) for holder, seed in zip(holders, (1, 1, 2), strict=True)]
    for env in envs:
        env.add_object("mug", orientation="resting")
    envs[0].add_object("ball").remove_object("ball")
    a, b, c = (holder.body.read()[0] for holder in holders)
    assert np.array_equal(a.rgb, b.rgb) and np.array_equal(a.depth, b.depth)
    assert not np.allclose(envs[0].truth()["mug"], envs[2].truth()["mug"])
    assert not np.array_equal(a.rgb, c.rgb)
    for env in envs * 2:
        env.close()


def test_a_body_ignores_actions_that_are_not_for_it(env, holder):
    before = holder.body.read()[0]
    holder.body.perform([Place("finger", np.eye(4)), Result(None, 0)])
    after = holder.body.read()[0]
    assert np.array_equal(before.pose, after.pose)
    assert after.pose[0, 2] > 0 > after.pose[2, 2]
    assert after.stamp - before.stamp == pytest.approx(TICK)


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_built_in_objects_are_textured_and_lie_still(env, name):
    mesh = read_mesh(catalogue.mesh_path(name))
    assert mesh.paints[0].texture.std((0, 1)).max() > 10
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume > 0  # so its faces point outward
    thing = env.add_object(name, (2, 3, 0), "resting").objects[name]
    before = transform(thing.pose, mesh.vertices)
    middle = (before.min(0) + before.max(0)) / 2
    assert (*middle[:2], before[:, 2].min()) == pytest.approx((2, 3, 0), abs=1e-5)
    for _ in range(10):
        env.world.tick()
    assert np.abs(transform(thing.pose, mesh.vertices) - before).max() < 0.002
    assert 0.02 < thing.mass < 10


def test_objects_fall_onto_concave_ones_unless_fixed(env):
    env.add_object("chair").add_object("cup", (5.05, 5, 0.5))
    env.add_object("cup", (1, 1, 1), fixed=True)
    for _ in range(10):
        env.world.tick()
    assert env.truth()["cup"][2, 3] == pytest.approx(0.46, abs=0.005)
    assert env.truth()["cup_2"][2, 3] == pytest.approx(1)


def test_a_fingertip_feels_the_true_inside_of_a_mug(env):
    bullet = env.world.bullet
    tip = bullet.createMultiBody(0, bullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.004))
    mug = env.add_object("mug", orientation="resting").objects["mug"]
    env.world.place(tip, mug.pose @ make_pose((0, 0.02, 0.05)))
    assert mug.contacts(tip) == []
    env.world.place(tip, mug.pose @ make_pose((0, 0.033, 0.05)))
    contact = mug.contacts(tip)[0]
    assert contact.distance == pytest.approx(-0.0005, abs=0.0002)
    assert transform(invert(mug.pose), contact.location)[1] == pytest.approx(0.0365, abs=0.0002)
    assert contact.normal @ mug.pose[:3, 1] < -0.99


def test_vertex_colours_show(env, holder, tmp_path):
    box = trimesh.creation.box((100, 100, 100))
    box.visual.vertex_colors = (0, 200, 0, 255)
    box.export(tmp_path / "grüne box.ply")
    env.add_object(tmp_path / "grüne box.ply", units="mm")
    red, green, blue = holder.look((5, 5, 0.5), (5, 5, 0)).rgb[120, 160]
    assert green > 150 and red == blue == 0


def test_a_urdf_is_drawn_where_its_links_are(env, holder, tmp_path):
    trimesh.creation.box((60, 60, 60)).export(tmp_path / "shade.stl")
    (tmp_path / "lamp.urdf").write_text(URDF)
    env.add_object(tmp_path / "lamp.urdf", fixed=True)
    reading = holder.look((5, 5, 0.6), (5, 5, 0))
    assert reading.depth[120, [160, 200]] == pytest.approx([0.35, 0.5], abs=1e-5)
    assert reading.rgb[120, [160, 200]].argmax(1).tolist() == [2, 0]
    assert env.objects["lamp"].size == pytest.approx([0.2, 0.2, 0.25])


def test_switching_objects_reuses_their_shapes(env):
    for name in ["cup", "book"] * 3:
        env.add_object(name).remove_object(name)
    assert (len(env.world.shapes), env.world.bullet.getNumBodies()) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"what": "cupp"}, "chair, cup"),
        ({"what": "missing.obj"}, "missing.obj"),
        ({"what": "missing.urdf"}, "missing.urdf"),
        ({"what": "cup", "material": "cheese"}, "ceramic"),
        ({"what": "cup", "xyz": (11, 0, 0)}, "outside the room"),
        ({"what": "cup", "xyz": (1, np.nan, 0)}, "finite"),
        ({"what": "cup", "orientation": (0, 0, 1)}, "xyzw"),
        ({"what": "cup", "orientation": (0, 0, 0, 0)}, "zeros"),
        ({"what": "cup", "name": "book"}, "already"),
    ],
)
def test_a_bad_object_is_refused_and_changes_nothing(env, arguments, message):
    env.add_object("book")
    with pytest.raises(MontyError, match=message):
        env.add_object(**arguments)
    assert (list(env.objects), env.world.bullet.getNumBodies()) == (["book"], 2)


def test_bullet_prints_nothing(tmp_path):
    box = '<visual><geometry><box size="1 1 1"/></geometry></visual>'
    (tmp_path / "a.urdf").write_text(f'<robot name="a"><link name="no_mass">{box}</link></robot>')
    script = """
from monty_ros.bodies.twin.environment import Environment
print("before")
Environment().add_object("a.urdf").add_object("cup").remove_object("a").world.tick()
print("after")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"before\nafter\n", b"")
