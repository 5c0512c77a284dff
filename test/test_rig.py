import numpy as np
import pytest

from monty_ros.bodies.twin.world import World
from monty_ros.components.resources import CONFIG
from monty_ros.errors import MontyError
from monty_ros.geometry import invert, transform
from monty_ros.motor.kinematics import Aim, forward, jacobian, solve
from monty_ros.motor.rig import Rig
from monty_ros.motor.shape import place, shape_of

SO101 = (CONFIG / "rigs" / "so101.yaml").read_text()
AT_ORIGIN = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, 0.0))
SLIDER = """<robot name="slider"><link name="a"/><link name="b"/><link name="c"/>
<joint name="spin" type="continuous"><parent link="b"/><child link="c"/>
  <origin xyz="0.1 0 0" rpy="0.3 0.2 0.1"/><axis xyz="0 2 0"/></joint>
<joint name="lift" type="prismatic"><parent link="a"/><child link="b"/>
  <axis xyz="0 0 1"/><limit lower="0" upper="0.3"/></joint></robot>"""


def rig_from(folder, text):
    (folder / "rig.yaml").write_text(text, encoding="utf-8")
    return Rig.load(folder / "rig.yaml")


def postures(rig, count):
    return np.random.default_rng(0).uniform(*rig.tree[1:], (count, len(rig.joints)))


@pytest.fixture
def slider(tmp_path):
    (tmp_path / "slider.urdf").write_text(SLIDER)
    return rig_from(
        tmp_path,
        "urdf: slider.urdf\njoints: {lift: 0, spin: 0}\nworkspace: {centre: [0.2, 0, 0]}\n"
        "finger: {link: c, xyz: [0.05, 0.02, 0.1]}",
    )


@pytest.mark.parametrize(("name", "root"), [("so101", "base_link"), ("house", "arm_base_link")])
def test_the_arm_agrees_with_the_makers_urdf_as_bullet_reads_it(data, name, root):
    rig, world = Rig.load(name), World()
    maker = world.load_urdf(data / "robots/so101/so101_new_calib.urdf", fixed=True)
    infos = [world.bullet.getJointInfo(maker, i) for i in range(7)]
    shared = [info for info in infos if info[1] != b"gripper"]
    for q in postures(rig, 30):
        for info in shared:
            world.bullet.resetJointState(maker, info[0], rig.named(q).get(info[1].decode(), 0))
        for info in shared:
            ours = invert(rig.pose(root, q)) @ rig.pose(info[12].decode(), q)
            assert np.abs(ours - world.pose(maker, info[0])).max() < 5e-5


def test_report_22_the_makers_urdf_makes_a_rig_whose_joints_go_by_name(data, tmp_path):
    """It has seven joints, of which one is fixed, and lists them from the tip down."""
    rig = rig_from(
        tmp_path,
        f"urdf: {data / 'robots/so101/so101_new_calib.urdf'}\nworkspace: {{centre: [0.2, 0, 0]}}\n"
        "joints: {wrist_roll: 0.2, shoulder_pan: 0.5, elbow_flex: 0.4, shoulder_lift: -0.3, "
        "wrist_flex: 0.6}",
    )
    tip = rig.pose("gripper_frame_link", rig.home)[:3, 3]
    np.testing.assert_allclose(tip, (0.2798, -0.1334, 0.1156), atol=1e-4)
    assert len(shape_of(rig).balls) > 20


def test_jacobians_agree_with_finite_differences(slider):
    for rig in (Rig.load("so101"), Rig.load("house"), slider):
        links, link = rig.tree.links, rig.index(":finger")
        for q in postures(rig, 10):
            pose = rig.pose(":finger", q)
            rates = jacobian(links, forward(links, q), link, tuple(pose[:3, 3]), len(q))
            for rate, nudge in zip(rates, 1e-6 * np.eye(len(q)), strict=True):
                change = (rig.pose(":finger", q + nudge) - pose) / 1e-6
                spin = change[:3, :3] @ pose[:3, :3].T
                expected = [change[:3, 3], (spin[2, 1], spin[0, 2], spin[1, 0])]
                np.testing.assert_allclose(rate, expected, atol=1e-4)


def test_five_joints_meet_a_position_whatever_axis_is_wanted():
    rig, rng = Rig.load("so101"), np.random.default_rng(1)
    link, misses, angles = rig.index(":finger"), [], []
    for q in postures(rig, 100):
        axis, target = rig.pose(":finger", q)[:3, 2:].T
        seed = np.clip(q + rng.normal(0, 0.2, 5), *rig.tree[1:])
        found, _ = solve(rig.tree, link, Aim(tuple(target), tuple(axis)), seed, 20)
        angles.append(np.degrees(np.arccos(min(rig.pose(":finger", found)[:3, 2] @ axis, 1))))
        found, _ = solve(rig.tree, link, Aim(tuple(target), (0.0, 0.0, -1.0)), seed, 20)
        misses.append(np.linalg.norm(rig.pose(":finger", found)[:3, 3] - target))
        assert (rig.tree.lower <= found).all() and (found <= rig.tree.upper).all()
    assert np.percentile(angles, 90) < 1
    assert np.median(misses) < 1e-3


@pytest.mark.parametrize("name", ["so101", "house"])
def test_balls_cover_the_robot(name):
    rig, world = Rig.load(name), World()
    skins = world.skins(world.load_urdf(rig.urdf, fixed=True))
    corners = np.vstack([transform(pose, skin.triangles.reshape(-1, 3)) for skin, pose in skins])
    links, balls, _ = shape_of(rig)
    centres = place(links, balls, 0 * rig.home, AT_ORIGIN)
    outside = np.linalg.norm(corners[:, None] - centres, axis=2) - balls["radius"]
    assert outside.min(axis=1).max() < 1e-5


def test_a_rig_as_windows_saves_it_is_the_same(tmp_path):
    text = "\ufeff" + SO101.replace("radius: 0.12", "radius: 12e-2").replace("\n", "\r\n")
    assert rig_from(tmp_path, text).workspace == Rig.load("so101").workspace


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("so101.urdf", "gone.urdf", "gone.urdf"),
        ("so101.urdf", "rig.yaml", "Cannot read the URDF"),
        ("elbow_flex", "elbow", "'elbow' is no moving joint.*elbow_flex"),
        ("wrist_roll: 0", "wrist_roll: 90", "wrist_roll is 90.0, outside its limits"),
        ("wrist_roll: 0", "wrist_roll: .nan", "wrist_roll must be a number"),
        ("  wrist_roll: 0\n", "", "wrist_roll is missing"),
        ("link: fingertip", "link: thumb", "'thumb' is no link for the finger"),
        ("finger:", "fingers:", "'fingers' is no setting"),
        ("finger:", "limits: {force: -1}\nfinger:", "force must be a number above zero"),
        ("finger:", "limits: {force: 1, force: 9}\nfinger:", "force is given twice"),
        ("finger:", "limits: {joints: {wrist_flex: [0, 1]}}\nfinger:", "outside its limits"),
        ("finger:", "base: {radius: 0.2}\nfinger:", "base.height is missing"),
        ("0, 0.04]", "0]", "centre must be a list of 3"),
        ("urdf: so101.urdf", "", "with no urdf"),
        ("urdf:", "[urdf:", "rig.yaml"),
        (SO101, "", "must hold"),
    ],
)
def test_a_bad_rig_is_refused_with_the_cause(tmp_path, old, new, cause):
    with pytest.raises(MontyError, match=cause):
        rig_from(tmp_path, SO101.replace(old, new))


def test_an_unknown_rig_lists_those_built_in():
    with pytest.raises(MontyError, match=r"handheld, house, .*so101"):
        Rig.load("so102")


def test_a_load_in_per_cent_is_refused_as_it_would_lift_the_limit(tmp_path):
    with pytest.raises(MontyError, match="a share, such as"):
        rig_from(tmp_path, SO101 + "limits: {load: 80}")


def test_a_rig_is_found_at_home_and_a_slip_in_it_is_given_its_line(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "arm.yaml").write_text("urdf: so101.urdf\njoints:\n\tshoulder_pan: 0")
    with pytest.raises(MontyError, match=r"arm.yaml: line 3: [^\n]*$"):
        Rig.load("~/arm.yaml")
