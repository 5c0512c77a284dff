"""The codecs, with no ROS: each message is written as CDR and read back by rosbags."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation, Slerp

from monty_ros.actions import Move
from monty_ros.codecs import audio, cameras, motion, percepts
from monty_ros.codecs.clouds import decode_cloud, encode_cloud
from monty_ros.codecs.headers import SECOND, Header
from monty_ros.codecs.images import decode_colour, decode_depth, encode_image
from monty_ros.codecs.lenses import Lens, encode_lens
from monty_ros.codecs.transforms import MissingTransform, Transforms, encode_transforms
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.pool import HYPOTHESIS
from monty_ros.cortex.timbre import SOUND_SIZE
from monty_ros.errors import MontyError
from monty_ros.geometry import invert, make_pose, transform
from monty_ros.motor.system import Outcome
from monty_ros.readings import CameraReading, Intrinsics, SoundReading, TouchReading
from monty_ros.senses.vision import VisionSensorModule

TYPES = get_typestore(Stores.ROS2_JAZZY)
for _name, _text in {
    "AudioData": "uint8[] data",
    "AudioDataStamped": "std_msgs/Header header\nAudioData audio",
    "AudioInfo": "uint8 channels\nuint32 sample_rate\nstring sample_format\nuint32 bitrate\n"
    "string coding_format",
}.items():
    TYPES.register(get_types_from_msg(_text, f"audio_common_msgs/msg/{_name}"))
PINHOLE = Intrinsics(100.0, 100.0, 39.5, 29.5)
RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def _filled(kind, value):
    node, detail = kind
    if node == Nodetype.NAME:
        fields = TYPES.fielddefs[detail][1]
        assert set(value or {}) <= {name for name, _ in fields}
        return TYPES.types[detail](*(_filled(k, (value or {}).get(name)) for name, k in fields))
    if node == Nodetype.BASE:
        return value or ("" if detail[0] == "string" else 0)
    item, length = detail
    if item[0] == Nodetype.NAME or item[1][0] == "string":
        return [_filled(item, each) for each in value or ()]
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    return np.array([0] * length if value is None else value, item[1][0])


def message(kind, fields):
    kind = (kind if "/" in kind else f"sensor_msgs/{kind}").replace("/", "/msg/")
    return TYPES.deserialize_cdr(
        TYPES.serialize_cdr(_filled((Nodetype.NAME, kind), fields), kind), kind
    )


def image(pixels, encoding, padding=0, **more):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), [(0, 0), (0, padding)], "edge")
    size = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return message("Image", size | {"encoding": encoding, "data": rows.tobytes()} | more)


def compressed(kind, data):
    return message("CompressedImage", {"format": kind, "data": bytes(data)})


def cloud(fields):
    return message("PointCloud2", fields)


def tf(seconds, parent, **poses):
    transforms = encode_transforms(Header(round(seconds * SECOND), parent), poses)
    return message("tf2_msgs/TFMessage", {"transforms": transforms})


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_colour_is_rgb_whatever_its_order_padding_or_byte_order(encoding, padding):
    pixels = np.dstack([RGB, RGB[..., 0]])[..., ["rgba".index(c) for c in encoding[:-1]]].copy()
    assert (decode_colour(image(pixels, encoding, padding, is_bigendian=1)) == RGB).all()


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv"])
def test_yuv(encoding):
    red = [90, 81, 240, 81] if encoding in ("yuv422", "uyvy") else [81, 90, 81, 240]
    rgb = decode_colour(image(np.array(red, np.uint8).reshape(1, 2, 2), encoding))
    assert np.abs(rgb - np.array([255, 0, 0])).max() <= 2


def test_compressed_and_grey_colour():
    png = cv2.imencode(".png", RGB[..., ::-1])[1]
    assert (decode_colour(compressed("rgb8; png compressed bgr8", png)) == RGB).all()
    assert decode_colour(image(RGB[..., 0].copy(), "mono8")) is None


@pytest.mark.parametrize("fault", [{"step": 0}, {"step": 8}, {"data": bytes(23)}, {"height": 0}])
def test_an_inconsistent_image_is_refused(fault):
    good = np.ascontiguousarray(RGB[:2, :3])
    assert (decode_colour(image(good, "rgb8", padding=3)) == good).all()
    with pytest.raises(MontyError, match="bytes in rows"):
        decode_colour(image(good, "rgb8", padding=3, **fault))


def test_every_depth_convention_gives_metres():
    millimetres, metres = (
        np.array([[500, 0, 0, 0]], "<u2"),
        np.array([[0.5, np.nan, np.inf, -np.inf]]),
    )
    a, b = 100 * 101, 1 - 100 * 101 / 10
    inverse = np.where(millimetres, round(a / 0.5 + b), 0).astype(np.uint16)
    header = struct.pack("<iff", 0, a, b)
    for each in [
        image(millimetres, "16UC1", padding=1),
        image(millimetres, "mono16"),
        image(millimetres.astype(">u2"), "16UC1", is_bigendian=1),
        image(metres.astype("<f4"), "32FC1"),
        image(metres.astype(">f4"), "32FC1", is_bigendian=1),
        message("Image", encode_image(millimetres / 1000)),
        message("Image", encode_image(millimetres / 1000, millimetres=True)),
        compressed("16UC1; compressedDepth", header + bytes(cv2.imencode(".png", millimetres)[1])),
        compressed("32FC1; compressedDepth png", header + bytes(cv2.imencode(".png", inverse)[1])),
    ]:
        depth = decode_depth(each)
        assert depth.dtype == np.float32
        np.testing.assert_allclose(depth, [[0.5, 0, 0, 0]], atol=1e-4)


def test_rvl_is_read_and_damage_to_it_is_refused():
    head = bytes(12) + struct.pack("<II", 6, 1)
    good = compressed("16UC1; compressedDepth rvl", head + bytes.fromhex("23F18D2300000010"))
    np.testing.assert_allclose(decode_depth(good), [[0, 0, 0.5, 0.501, 0.499, 0]], atol=1e-6)
    for bad in "23F18D23", "FFFFFFFF" * 3, "77777777", "":
        with pytest.raises(MontyError, match="RVL"):
            decode_depth(compressed("16UC1; compressedDepth rvl", head + bytes.fromhex(bad)))


def test_jpeg_depth_is_refused():
    jpeg = cv2.imencode(".jpg", RGB[..., 0])[1]
    with pytest.raises(MontyError, match="raw topic, or compressedDepth"):
        decode_depth(compressed("16UC1; jpeg compressed mono8", jpeg))


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.01, -0.01, 0.02]),
        ("plumb_bob", [0.5, 0.1, 0.01, -0.01, 0.02, 0.9, 0.1, 0.05]),
        ("rational_polynomial", [0.5, 0.1, 0.01, -0.01, 0.02, 0.9, 0.1, 0.05]),
        ("equidistant", [-0.1, 0.02, 0, 0]),
        ("equidistant", [0, 0, 0, 0, 0]),
    ],
)
def test_undistortion_puts_a_point_where_a_pinhole_would(model, d):
    x, y = 0.4, -0.3
    r = np.hypot(x, y)
    k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(d, (0, 8 - len(d)))
    if model == "equidistant":
        angle = np.arctan(r)
        seen = np.array([x, y]) / r * angle * (1 + k1 * angle**2 + k2 * angle**4)
    else:
        gain = (1 + k1 * r**2 + k2 * r**4 + k3 * r**6) / (1 + k4 * r**2 + k5 * r**4 + k6 * r**6)
        seen = np.array([x, y]) * gain + 2 * x * y * np.array([p1, p2])
        seen += p2 * (r**2 + 2 * x * x), p1 * (r**2 + 2 * y * y)
    depth = np.zeros((480, 640), np.float32)
    depth[tuple(np.round(500 * seen + (320, 240)).astype(int)[::-1])] = 1
    fields = encode_lens(Intrinsics(500, 500, 320, 240), depth.shape)
    info = message("CameraInfo", fields | {"distortion_model": model, "d": d})
    spot = np.argwhere(Lens.of(info).undistort(depth)).mean(axis=0)
    np.testing.assert_allclose(spot, (90, 520), atol=1)
    assert Lens.of(info, rectified=True).undistort(depth) is depth


def test_binning_and_cropping_alter_the_intrinsics():
    roi = {"x_offset": 20, "y_offset": 10, "width": 40, "height": 40}
    fields = encode_lens(PINHOLE, (60, 80)) | {"binning_x": 2, "binning_y": 2, "roi": roi}
    lens = Lens.of(message("CameraInfo", fields))
    assert lens[:2] == ((50, 50, 9.5, 9.5), (20, 20))
    with pytest.raises(MontyError, match="camera_info is for 20x20"):
        lens.undistort(np.zeros((60, 80)))
    with pytest.raises(MontyError, match="not calibrated"):
        Lens.of(message("CameraInfo", {}))


def show(stream, seconds, frame, pixels, intrinsics=PINHOLE):
    header = Header(round(seconds * SECOND), frame).fields
    stream.calibrate(message("CameraInfo", header | encode_lens(intrinsics, pixels.shape)))
    stream.add(message("Image", header | encode_image(pixels)))


def card(intrinsics, x):
    """Depth of a card 10 cm wide at 0.5 m, before a wall, from a camera `x` to the right."""
    across = (np.arange(80) - intrinsics.cx) / intrinsics.fx * 0.5 + x
    return np.tile(np.where(abs(across) < 0.05, 0.5, 1.0), (60, 1))


def test_depth_of_the_same_size_is_still_registered_to_colour():
    camera, wide = (
        cameras.Camera(cameras.PRESETS["realsense"], Transforms()),
        Intrinsics(70, 70, 41, 30),
    )
    red = (card(PINHOLE, 0)[..., None] < 1) * np.array([255, 0, 0], np.uint8)
    show(camera.colour, 1, "colour", red)
    show(camera.depth, 1, "depth", card(wide, 0.05), wide)
    assert camera.read() is None
    assert "aligned_depth_to_color" in camera.trouble
    camera.transforms.add(tf(0, "colour", depth=make_pose((0.05, 0, 0))), static=True)
    header, frame = camera.read()
    near, coloured = frame.depth[20] == 0.5, frame.rgb[20, :, 0] > 127
    assert header == (SECOND, "colour")
    assert near.sum() > 12 and (near != coloured).sum() <= 2
    assert (near == (abs(np.arange(56) - frame.intrinsics.cx) < 7)).mean() > 0.95


def test_the_newest_whole_frame_is_read_once_and_a_loop_starts_afresh():
    camera, black = (
        cameras.Camera(cameras.PRESETS["oak"], Transforms()),
        np.zeros((60, 80, 3), "u1"),
    )
    for seconds in np.arange(100, 130.5, 0.5):
        show(camera.colour, seconds + 0.004, "eye", black)
        show(camera.depth, seconds, "eye", card(PINHOLE, 0))
    show(camera.depth, 130.5, "eye", card(PINHOLE, 0))
    assert len(camera.depth.images) <= cameras.KEPT
    assert camera.read()[0].stamp == 130 * SECOND
    assert camera.read() is None
    show(camera.depth, 100, "eye", card(PINHOLE, 0))
    show(camera.colour, 100, "eye", black)
    assert len(camera.depth.images) == 1
    assert camera.read()[0].stamp == 100 * SECOND


def test_info_lies_beside_the_image():
    assert cameras.info_topic("/a/depth/image_raw/compressedDepth") == "/a/depth/camera_info"
    assert cameras.info_topic("depth/image_raw") == "depth/camera_info"


def test_quaternions_are_xyzw():
    turn = {"rotation": {"z": 0.7071, "w": 0.7071}}
    one = Header(0, "/a").fields | {"child_frame_id": "b", "transform": turn}
    transforms = Transforms()
    transforms.add(message("tf2_msgs/TFMessage", {"transforms": [one]}), static=True)
    pose = transforms.lookup("a", "b", 5)
    np.testing.assert_allclose(transform(pose, np.array([1, 0, 0])), (0, 1, 0), atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_transforms_interpolate_across_branches(seed):
    rng = np.random.default_rng(seed)
    turns, places, share = rng.normal(size=(3, 4)), rng.normal(size=(3, 3)), rng.random()
    first, second, fixed = map(make_pose, places, turns)
    transforms = Transforms()
    transforms.add(tf(1.25, "odom", hand=second))
    transforms.add(tf(1, "odom", hand=first))
    transforms.add(tf(0, "odom", table=fixed), static=True)
    turn = Slerp([0, 1], Rotation.from_quat(turns[:2]))(share).as_quat()
    hand = make_pose(places[0] + share * (places[1] - places[0]), turn)
    found = transforms.lookup("table", "hand", round((1 + share / 4) * SECOND))
    np.testing.assert_allclose(found, invert(fixed) @ hand, atol=1e-6)
    with pytest.raises(MissingTransform, match=r"'hand' to 'odom'.*not at 1\.300"):
        transforms.lookup("table", "hand", round(1.3 * SECOND))


def test_a_jump_back_clears_moving_transforms_and_keeps_static_ones():
    transforms = Transforms()
    transforms.add(tf(0, "base", eye=make_pose((0, 0, 1))), static=True)
    for seconds in range(100, 131):
        transforms.add(tf(seconds, "odom", base=make_pose((seconds, 0, 0)), other=np.eye(4)))
    transforms.add(tf(100, "odom", base=make_pose((7, 0, 0))))
    assert transforms.lookup("odom", "eye", 100 * SECOND)[:3, 3].tolist() == [7, 0, 1]
    for frame in "eye", "other":
        with pytest.raises(MissingTransform):
            transforms.lookup("odom", frame, 125 * SECOND)


def test_a_loop_or_a_nan_in_tf_is_refused():
    transforms = Transforms()
    transforms.add(tf(1, "a", b=np.eye(4)))
    for bad in tf(1, "b", a=np.eye(4)), tf(2, "a", b=make_pose((np.nan, 0, 0))):
        with pytest.raises(MontyError, match="no rigid pose"):
            transforms.add(bad)
    assert transforms.root("b") == "a"


def test_audio():
    def decode(sound, info):
        return audio.decode_audio(
            message("audio_common_msgs/AudioDataStamped", sound),
            message("audio_common_msgs/AudioInfo", info),
        )

    sent = SoundReading(samples=np.array([0.25, -0.5], np.float32), rate=16000, stamp=2.5)
    sound, info = audio.encode_audio(sent)
    got = decode(sound, info)
    assert (got.samples.tolist(), got.rate, got.stamp) == ([0.25, -0.5], 16000, 2.5)
    stereo = {"audio": {"data": struct.pack("<4h", 16384, 0, -16384, -16384)}}
    got = decode(stereo, info | {"channels": 2, "sample_format": "S16LE"})
    assert got.samples.tolist() == [0.25, -0.5]
    with pytest.raises(MontyError, match="format:=wave"):
        decode(sound, info | {"coding_format": "mp3"})


@pytest.fixture(scope="module")
def segments():
    depth = np.ones((120, 160), np.float32)
    depth[30:70, 30:70], depth[40:60, 100:130] = 0.9, 0.95
    frame = CameraReading(depth=depth, rgb=None, intrinsics=Intrinsics(200, 200, 80, 60))
    return VisionSensorModule().segment(frame)


def assert_same(one, other):
    for part in "surface", "knocks", "paths":
        assert getattr(one, part).tobytes() == getattr(other, part).tobytes()
    assert one.light_noise == other.light_noise
    for a, b in zip(one.empty or (), other.empty or (), strict=True):
        np.testing.assert_array_equal(a, b)


def test_a_view_arrives_whole_and_its_segments_unite_as_real_ones_do(segments):
    sent = [segment.percepts(256) for segment in segments]
    clouds = [cloud(fields) for fields in percepts.encode_view(np.eye(4), sent, 7)]
    assert [field.name for field in clouds[0].fields[:4]] == ["x", "y", "z", "normal"]
    first, second = percepts.decode_view(*map(decode_cloud, clouds)).segments
    for got, original in zip((first, second), sent, strict=True):
        assert_same(next(got.scan()), original)
    ours, real = first.union([second]).percepts(256), segments[0].union(segments[1:]).percepts(256)
    assert (np.sign(ours.empty.depth) == np.sign(real.empty.depth)).mean() > 0.99
    assert ours.empty.pixels == pytest.approx(real.empty.pixels, rel=0.05)
    np.testing.assert_allclose(
        *(p.surface["location"].mean(axis=0) for p in (ours, real)), atol=0.02
    )
    _, nothing = percepts.encode_view(np.eye(4), [], 7)
    assert percepts.decode_view(None, decode_cloud(cloud(nothing))).segments == []


def test_contacts_ballots_and_votes_arrive_whole(segments):
    seen, knock = segments[0].percepts(50), Percepts.of_sounds(np.ones((2, SOUND_SIZE)))
    touch, path = Percepts(seen.surface[:3]), Percepts.of_path(np.ones((2, 3)), 0.005, 0)
    for sent in touch, knock:
        assert_same(
            percepts.decode_contact(decode_cloud(cloud(percepts.encode_contact(sent)))), sent
        )
    ballot = percepts.encode_ballot(9, [seen, touch, path, knock])
    number, batches = percepts.decode_ballot(decode_cloud(cloud(ballot)))
    assert number == 9
    for got, sent in zip(batches, [seen, touch, replace(knock, paths=path.paths)], strict=True):
        assert_same(got, sent)
    for names in [], ["mug", "théière"]:
        vote = percepts.Vote(9, 2**32 - 1, names, np.ones(len(names), HYPOTHESIS))
        got = percepts.decode_vote(decode_cloud(cloud(percepts.encode_vote(vote))))
        np.testing.assert_equal(got, vote)


def test_a_damaged_cloud_raises_only_our_error(segments):
    points, spaces = percepts.encode_view(np.eye(4), [segments[0].percepts(20)], 0)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(200):
        clouds = [cloud(points), cloud(spaces)]
        victim = clouds[rng.integers(2)]
        field = victim.fields[rng.integers(len(victim.fields))]
        target, name = [
            (field, "offset"),
            (field, "count"),
            (field, "datatype"),
            (victim, "width"),
        ][rng.integers(4)]
        setattr(target, name, int(rng.integers(10)))
        try:
            with np.errstate(all="ignore"):
                percepts.decode_view(*map(decode_cloud, clouds))
        except MontyError:
            refused += 1
    assert refused > 100


def test_goals_and_the_motors_state_arrive_whole():
    goal = Goal("tap", np.array([0.5, 0, 0.25]), np.array([0.0, 0, 1]), 0.03)
    request = motion.decode_request(
        cloud(motion.encode_request(motion.Request(2**32 - 1, 3, [goal])))
    )
    assert request[:2] == (2**32 - 1, 3)
    np.testing.assert_equal(vars(request.goals[0]), vars(goal))
    outcome = Outcome(goal, "touched", contact=np.ones(3), swept=np.ones((2, 3)))
    sent = motion.MotorState(5, False, 1e9, np.eye(4), np.ones(3), 3, outcome, [goal, goal])
    got = motion.decode_state(cloud(motion.encode_state(sent)))
    np.testing.assert_equal(got[:6], sent[:6])
    np.testing.assert_equal(vars(got.outcome) | {"goal": 0}, vars(outcome) | {"goal": 0})
    assert len(got.frontiers) == 2
    assert (
        motion.decode_state(cloud(motion.encode_state(sent._replace(outcome=None)))).outcome is None
    )


def test_a_move_starts_now_and_takes_time():
    sent = message("trajectory_msgs/JointTrajectory", motion.encode_move(Move({"a": 1.0}, 2.0)))
    assert Header.of(sent).stamp == 0
    assert motion.decode_trajectory(sent, 5 * SECOND) == [(round(5.1 * SECOND), {"a": 1.0})]
    late = Header(5 * SECOND).fields | {"joint_names": ["a"], "points": [{"positions": [1.0]}]}
    with pytest.raises(MontyError, match="end in the future"):
        motion.decode_trajectory(message("trajectory_msgs/JointTrajectory", late), 5 * SECOND)


def test_taxels():
    sent = TouchReading(positions=np.eye(3), normals=np.eye(3), forces=np.arange(3.0), noise=0.5)
    got = motion.decode_taxels(cloud(motion.encode_taxels(sent)), sent.pose, "world")
    np.testing.assert_equal(vars(got), vars(sent))
    with pytest.raises(MontyError, match="no field 'force'"):
        motion.decode_taxels(cloud(encode_cloud({"location": np.eye(3)})), sent.pose, "world")
