import re
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from bag_samples import COLOUR, DEPTH, EPOCH, FORMS, as_humble, camera, link, noise, write_bag

from monty_ros.bodies.recordings.bags.index import Index
from monty_ros.bodies.recordings.bags.inspection import inspect
from monty_ros.bodies.recordings.bags.player import Player
from monty_ros.bodies.recordings.bags.types import serialize
from monty_ros.bodies.recordings.bags.writer import BagWriter
from monty_ros.bodies.recordings.inputs import Kind, find_inputs
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.codecs.audio import encode_audio
from monty_ros.codecs.headers import SECOND, Header
from monty_ros.codecs.streams import AUDIO, AUDIO_INFO, COMPRESSED, IMAGE, encode_reading
from monty_ros.errors import MontyError
from monty_ros.geometry import make_pose
from monty_ros.readings import JointReading, SoundReading, TouchReading

# Those that TOPICS.md gives no counts for.
UNLISTED = {
    "ros2/mcap_split_no_metadata": {"/chatter": 3177},
    "ros2/sqlite_zstd_split_no_metadata": {"/rosout": 392, "/topic": 383},
    "ros2/v8_mcap_services": {
        **{f"/test_service{n}/_service_event": 4 for n in (1, 2)},
        **{f"/test_topic{n}": 1 for n in (1, 2)},
    },
}


def assert_same(frames, readings):
    for (_, _, ours, _), theirs in zip(frames, readings, strict=True):
        assert np.array_equal(ours.depth, theirs.depth) and np.array_equal(ours.rgb, theirs.rgb)
        assert ours.intrinsics == theirs.intrinsics


def storage_file(path):
    return path if path.is_file() else next(p for p in path.iterdir() if p.suffix != ".yaml")


def test_every_public_bag_has_its_true_counts(data):
    sections = (data / "bags/TOPICS.md").read_text().split("\n## ")[1:]
    assert len(sections) == 23
    for section in sections:
        name = section.split()[0]
        lines = re.findall(r"^- (.+) \S+ x([1-9]\d*)", section, re.MULTILINE)
        found = inspect(data / "bags" / name)
        counts = {topic: about.count for topic, about in found.topics.items() if about.count}
        assert counts == (UNLISTED.get(name) or {topic: int(n) for topic, n in lines}), name
        assert found.partial == name.endswith("no_metadata"), name
        assert bool(found.lacks) != ("realsense" in name), name


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["raw", "bgr", "float", "compressed"])
def test_every_form_gives_the_same_frames(tmp_path, form, encoding):
    frames = noise(3)
    path = write_bag(tmp_path / "bag", camera(frames, encoding=encoding), form)
    for given in path, storage_file(path):
        assert [found.kind for found in find_inputs([given])] == [Kind.BAG]
        recording = open_recording(given)
        assert_same(recording, frames)
        assert not (recording.posed or recording.faults)
        assert [(f.number, f.reading.frame_id) for f in recording] == [
            (n, "optical") for n in range(3)
        ]


def test_a_scene_and_its_bag_are_the_same_frames_at_the_same_poses(data, tmp_path):
    scene = open_recording(data / "real_rgbd/apc_shelf/000000")
    frames = [frame.reading for frame in scene.read(scene.numbers[:3])]
    poses = [link("world", "optical", frame.pose, frame.stamp) for frame in frames]
    bag = open_recording(write_bag(tmp_path / "bag", [*camera(frames, encoding="float"), *poses]))
    assert scene.posed and bag.posed
    assert_same(bag, frames)
    assert np.allclose([f.reading.pose for f in bag], [frame.pose for frame in frames])
    assert not open_recording(data / "real_rgbd/ycbv_no_pose/000903").posed


def test_the_order_of_the_file_does_not_matter_and_poses_are_interpolated(tmp_path):
    frames = noise(40)
    poses = [link("map", "optical", make_pose((t, 0, 0)), t) for t in np.arange(-0.25, 4.5, 0.5)]
    late = [(*m[:2], m[2] + SECOND * (m[0] == COLOUR), m[3]) for m in camera(frames)]
    recording = open_recording(
        write_bag(tmp_path / "b", [*sorted(late, key=lambda m: m[0]), *poses])
    )
    assert_same(recording, frames)
    assert np.allclose([f.reading.pose[0, 3] for f in recording], [f.stamp for f in frames])
    assert_same(recording.read([7, 33]), [frames[7], frames[33]])


@pytest.mark.parametrize("stamps", [[0] * 6, [10, 11, 12, 0, 1, 2]], ids=["none", "looped"])
def test_stamps_that_stand_still_or_begin_again(tmp_path, stamps):
    frames = noise(6)
    messages = [
        (topic, kind, time, fields | Header(stamps[n // 4] * SECOND // 10, "optical").fields)
        for n, (topic, kind, time, fields) in enumerate(camera(frames))
    ]
    assert_same(open_recording(write_bag(tmp_path / "bag", messages)), frames)


def test_report_18_static_transforms_come_from_the_whole_of_a_split_bag(tmp_path):
    frames = [replace(frame, stamp=10.0 * n) for n, frame in enumerate(noise(12))]
    static = link("base", "optical", make_pose((0, 0, 1)), topic="/tf_static")
    (folder := tmp_path / "split").mkdir()
    for n, frame in enumerate(frames):  # past ten, so that their names sort wrongly as text
        moving = link("odom", "base", make_pose((n, 0, 0)), frame.stamp)
        part = write_bag(tmp_path / f"part{n}", [*[static] * (n == 0), moving, *camera([frame])])
        storage_file(part).rename(folder / f"split_{n}.mcap")
    recording = open_recording(folder, start=60)
    assert_same(recording, frames[6:])
    for _, number, reading, _ in recording:
        assert reading.frame_id == "odom" and np.allclose(reading.pose[:3, 3], (number, 0, 1))


def test_report_18_a_missing_link_is_named(tmp_path):
    messages = [
        (topic, kind, time, fields | Header(time, topic.split("/")[2] + "_optical").fields)
        for topic, kind, time, fields in camera(noise(2))
    ]
    with pytest.raises(MontyError, match="no transform joins 'depth_optical' to 'color_optical'"):
        list(open_recording(write_bag(tmp_path / "bag", messages)))


@pytest.mark.parametrize("form", [form for form in FORMS if form != "ros1 bz2"])
@pytest.mark.parametrize("share", [0.5, 0.83])
def test_report_19_a_bag_cut_short_gives_what_is_intact(tmp_path, caplog, form, share):
    frames = noise(40, (96, 128))
    path = write_bag(tmp_path / "bag", camera(frames), form)
    file = storage_file(path)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    found = list(recording := open_recording(path))
    assert share * 40 - 4 <= len(found) <= share * 40 + 1
    assert_same(found, frames[: len(found)])
    assert recording.faults and inspect(file).partial
    assert "is partial" in caplog.text and "mcap recover" in caplog.text


@pytest.mark.parametrize("text", [None, "", "rosbag2_bagfile_information: [", "- 1"])
def test_report_19_metadata_may_be_missing_or_damaged(tmp_path, text):
    path = write_bag(tmp_path / "bag", camera(frames := noise(2)), "sqlite3")
    (path / "metadata.yaml").unlink()
    if text is not None:
        (path / "metadata.yaml").write_text(text)
    assert_same(open_recording(path), frames)
    assert "metadata.yaml" in inspect(path).faults[0]


def test_files_that_metadata_leaves_out_or_has_twice_are_read_once(tmp_path):
    frames = noise(4)
    path = write_bag(tmp_path / "bag", camera(frames[:2]), "mcap file")
    plain = storage_file(write_bag(tmp_path / "plain", camera(frames[:2])))
    plain.rename(storage_file(path).with_suffix(""))
    assert not inspect(path).partial
    storage_file(write_bag(tmp_path / "late", camera(frames[2:]))).rename(path / "bag_1.mcap")
    assert_same(recording := open_recording(path), frames)
    assert recording.faults == ["its metadata.yaml does not list 'bag_1.mcap'."]


def test_a_log_that_was_never_merged_is_read_and_left_as_it_is(tmp_path):
    path = storage_file(write_bag(tmp_path / "bag", camera(noise(2)), "sqlite3"))
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages SELECT id + 99, topic_id, timestamp, data FROM messages"
        )
        copy = shutil.copytree(path.parent, tmp_path / "died #1?")
    before = {file: file.read_bytes() for file in copy.iterdir()}
    assert inspect(copy).topics[DEPTH].count == 4
    assert before == {file: file.read_bytes() for file in copy.iterdir()}


def test_report_20_a_humble_bag_needs_no_definitions(tmp_path):
    sound, info = encode_audio(SoundReading(samples=np.float32([0, 0.5]), rate=8000))
    audio = [
        ("/audio/audio_stamped", AUDIO, EPOCH, sound),
        ("/audio/audio_info", AUDIO_INFO, EPOCH, info),
    ]
    as_humble(path := write_bag(tmp_path / "bag", [*camera(frames := noise(2)), *audio], "sqlite3"))
    assert_same(open_recording(path), frames)
    heard = [r.samples.tolist() for r in Player(path).readings() if isinstance(r, SoundReading)]
    assert heard == [[0, 0.5]]
    secret = inspect(path).topics["/secret"]
    assert (secret.type, secret.count, secret.use) == ("acme_msgs/msg/Secret", 1, None)


def test_the_spare_bytes_that_rclpy_leaves_after_a_message_are_passed_over(tmp_path):
    with BagWriter(path := tmp_path / "python.mcap") as bag:
        for spare in 8, 1000:
            ((topic, kind, fields),) = encode_reading(JointReading(positions={"elbow": spare}))
            bag.write(topic, kind, 0, bytes(serialize(kind, fields)) + b"?" * spare)
    assert [reading.positions for reading in Player(path).readings()] == [{"elbow": 8}]


def test_damage_anywhere_gives_frames_or_a_clear_error(tmp_path):
    rng, whole = np.random.default_rng(0), 0
    for form in "mcap", "mcap storage", "sqlite3", "ros1", "ros1 bz2":
        file = storage_file(
            write_bag(tmp_path / form.replace(" ", ""), camera(noise(3, (4, 6))), form)
        )
        good = np.frombuffer(file.read_bytes(), np.uint8)
        for _ in range(40):
            bad = good[: rng.integers(len(good)) if rng.random() < 0.3 else None].copy()
            bad[rng.random(len(bad)) < 3 / len(good)] = rng.integers(256)
            file.write_bytes(bad.tobytes())
            try:
                inspect(file)
                whole += bool(list(open_recording(file)))
            except MontyError as error:
                assert str(file) in str(error)
    assert whole > 40


def test_a_damaged_frame_is_left_out_and_the_rest_keep_their_numbers(tmp_path, caplog):
    messages = list(camera(noise(3)))
    messages[3][3]["data"] = b"short"
    recording = open_recording(write_bag(tmp_path / "bag", messages))
    assert [frame.number for frame in recording] == [1, 2]
    assert "1 of 3 messages" in caplog.text and recording.faults


def test_two_cameras_need_a_choice(tmp_path):
    left, right = noise(4)[:2], [replace(f, stamp=f.stamp - 0.2) for f in noise(4)[2:]]
    both = [*camera(left, "/left", frame_id="left"), *camera(right, "/right", frame_id="right")]
    path = write_bag(tmp_path / "bag", both)
    listing = "/left/depth/image_raw, /right/depth/image_raw. Choose one, as in --topic"
    with pytest.raises(MontyError, match=listing):
        open_recording(path)
    assert listing in inspect(path).lacks[0]
    assert_same(open_recording(path, topics=["right/depth/image_raw"]), right)
    assert_same(open_recording(path, topics=["/left/color/image_raw"]), left)
    for topic, why in ("/middle", "has no topic"), ("/left/color/camera_info", "no sensor's"):
        with pytest.raises(MontyError, match=why):
            open_recording(path, topics=[topic])


def test_one_camera_s_many_topics_need_none(tmp_path):
    frames, aligned = noise(2), "/camera/aligned_depth_to_color/image_raw"
    messages = [*camera(frames), *camera(frames, encoding="compressed")]
    messages = [(m[0].replace("/depth/", "/aligned_depth_to_color/"), *m[1:]) for m in messages]
    others = [m for m in camera(frames, frame_id="depth_optical") if "/depth/" in m[0]]
    others += [(m[0].replace("depth", "infra1"), *m[1:]) for m in others]
    uses = {
        t.use: name
        for name, t in inspect(write_bag(tmp_path / "b", messages + others)).topics.items()
    }
    assert (uses["depth"], uses["colour"]) == (aligned, COLOUR)


@pytest.mark.parametrize(
    ("without", "lack"),
    [("/depth/", "no depth images"), ("color/camera_info", "Record /camera/color/camera_info")],
)
def test_a_bag_says_what_it_lacks(tmp_path, without, lack):
    messages = [m for m in camera(noise(1)) if without not in m[0]]
    messages = [(*m[:3], m[3] | Header(m[2], m[0].split("/")[2]).fields) for m in messages]
    with pytest.raises(MontyError, match=lack):
        open_recording(write_bag(tmp_path / "bag", messages))


def test_depth_as_jpeg_is_refused_with_the_cure(tmp_path):
    colour = next(m for m in camera(noise(1), encoding="compressed") if m[1] == COMPRESSED)
    lossy = (f"{DEPTH}/compressed", *colour[1:3], colour[3] | {"format": "16UC1; jpeg compressed"})
    with pytest.raises(MontyError, match="compressedDepth"):
        open_recording(write_bag(tmp_path / "bag", [lossy]))


def test_colour_that_cannot_be_read_is_not_dropped_in_silence(tmp_path, caplog):
    messages = [
        (*m[:3], m[3] | {"encoding": "nv24"} if m[0] == COLOUR else m[3]) for m in camera(noise(1))
    ]
    (frame,) = open_recording(path := write_bag(tmp_path / "bag", messages))
    assert frame.reading.rgb is None and "not 'nv24'" in caplog.text
    assert "depth alone is used" in inspect(path).lacks[0]


@pytest.mark.parametrize("mosaic", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_mosaic_is_colour(tmp_path, mosaic):
    cell = np.uint8([{"r": 200, "g": 100, "b": 10}[letter] for letter in mosaic]).reshape(2, 2)
    raw = {"encoding": f"bayer_{mosaic}8", "step": 64, "data": np.tile(cell, (24, 32)).tobytes()}
    messages = [(*m[:3], m[3] | raw if m[0] == COLOUR else m[3]) for m in camera(noise(1))]
    (frame,) = open_recording(write_bag(tmp_path / "bag", messages))
    assert (frame.reading.rgb == (200, 100, 10)).all()


def test_what_is_no_bag_is_refused(tmp_path):
    for name, data in ("a.mcap", b""), ("b.db3", b"text" * 9), ("c.bag", b"#ROSBAG V2.0\nxx"):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(MontyError, match=name):
            inspect(tmp_path / name)
    with pytest.raises(MontyError, match="holds 3 bags"):
        inspect(tmp_path)


def test_realsense_s_own_recording_is_registered_by_its_extrinsics(data):
    (frame,) = open_recording(data / "bags/ros1/realsense_single_depth_color_640x480.bag")
    frame.reading.check()
    assert frame.reading.frame_id == "device_0/Color_0"
    assert (frame.reading.depth > 0).mean() > 0.5


def test_every_sensor_is_found_in_what_we_write(tmp_path):
    pose, pads = make_pose((1, 2, 3), (0, 1, 0, 1)), np.eye(3)
    readings = [
        JointReading(stamp=0.1, positions={"elbow": 0.5}, setpoints={"elbow": 0.6}),
        TouchReading(stamp=0.2, pose=pose, positions=pads, normals=pads, forces=pads[0], noise=0.5),
        SoundReading(stamp=0.3, samples=np.float32([0.25]), rate=8000),
        replace(noise(1)[0], stamp=0.4, pose=pose),
    ]
    with BagWriter(path := tmp_path / "run.mcap") as bag:
        for reading in readings:
            for topic, kind, fields in encode_reading(reading):
                bag.write(topic, kind, round(reading.stamp * SECOND), fields)
    joints, touch, sound, frame = Player(path).readings()
    assert joints.positions == {"elbow": 0.5} and sound.samples.tolist() == [0.25]
    assert np.allclose([touch.pose, frame.pose], pose) and touch.forces.tolist() == [1, 0, 0]
    with pytest.raises(MontyError, match="never written over"):
        BagWriter(path)


@pytest.mark.parametrize("form", ["mcap storage", "sqlite3 file", "ros1 lz4"])
def test_memory_does_not_grow_with_the_bag(tmp_path, form):
    (frame,) = noise(1, (240, 320))
    frame = replace(frame, depth=np.ones_like(frame.depth), rgb=0 * frame.rgb)
    path = write_bag(
        tmp_path / "bag", camera(replace(frame, stamp=n / 30) for n in range(200)), form
    )
    assert inspect(path).topics[DEPTH].type == IMAGE
    tracemalloc.start()
    try:
        assert sum(1 for _ in open_recording(path)) == 200
        assert tracemalloc.get_traced_memory()[1] < 30e6  # of 77 MB
    finally:
        tracemalloc.stop()


def test_a_long_topic_s_index_is_sorted_on_disk():
    times = np.random.default_rng(0).integers(0, 1000, 50_000) << 24
    index, listed = Index(), times.tolist()
    tracemalloc.start()
    try:
        for n, time in enumerate(listed):
            index.add(time, 0, (0, n, 0), 0)
        rows = index.close()
        assert tracemalloc.get_traced_memory()[1] < rows.nbytes / 3
    finally:
        tracemalloc.stop()
    order = np.argsort(times, kind="stable")
    assert np.array_equal(rows[:, [0, 3]].T, [times[order], order])


@pytest.mark.parametrize("spoilt", [b"\0", b"\5" + b"\x7f" * 8], ids=["zeros", "size"])
def test_damage_in_a_chunk_with_no_checksum_is_told_of(tmp_path, spoilt):
    file = storage_file(write_bag(tmp_path / "bag", camera(frames := noise(3))))
    data = bytearray(file.read_bytes())
    time = (EPOCH + SECOND // 5).to_bytes(8, "little")
    record = data.index(time * 2) - 15  # of the last frame's first message
    data[record : record + len(spoilt)] = spoilt
    file.write_bytes(data)
    assert_same(recording := open_recording(file), frames[:2])
    assert "a chunk of it is damaged" in recording.faults[0]


def test_a_bag_has_one_name_by_whichever_path(tmp_path):
    path = write_bag(tmp_path / "mug", camera(noise(1)), "mcap file")
    given = path, path / "metadata.yaml", storage_file(path).rename(path / "mug.mcap.zstd")
    assert [found.name for found in find_inputs(given)] == ["mug"] * 3
