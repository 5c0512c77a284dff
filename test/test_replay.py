"""Recording a run, replaying it, and evaluating recordings."""

import csv
import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
import samples
from bag_samples import camera, link, write_bag
from rosbags.highlevel import AnyReader
from typer.testing import CliRunner

from monty_ros import AI, Environment, FingerAgent, Result, config, learn, store
from monty_ros.actions import Tap
from monty_ros.bodies.recordings.bags.inspection import inspect
from monty_ros.bodies.recordings.bags.player import Player
from monty_ros.bodies.recordings.bags.writer import BagWriter
from monty_ros.bodies.recordings.recorder import record_run
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cli.main import app
from monty_ros.errors import MontyError
from monty_ros.evaluation.evaluate import evaluate
from monty_ros.evaluation.labels import Label
from monty_ros.evaluation.scoring import PoseError, judge
from monty_ros.evaluation.truth_files import read_truth
from monty_ros.files import recognize
from monty_ros.geometry import invert, look_at, make_pose, orientation_of
from monty_ros.readings import TouchReading
from monty_ros.replay import replay

NAMES = "mug", "soup_can"
ODD = "<b>can</b> & co"


def monty(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def answers(results):
    return [replace(result, cpu_seconds=0, source=None) for result in results]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    store.save(path := tmp_path_factory.mktemp("model") / "m.monty", samples.memory(*NAMES))
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory, model):
    """The twin learns its mug over again, which changes the memory that the run began with."""
    folder, results, taps = tmp_path_factory.mktemp("run"), [], 0
    ai = AI().load(shutil.copy(model, folder))
    job = "learn mug"
    with default_scene(ai) as env, record_run(folder / "run.mcap", ai, "so101", job, env):
        ai.subscribe(results.append).start(job)
        while not results:
            taps += sum(isinstance(action, Tap) for action in ai.tick())
    assert taps and results[0].object == "mug"
    return folder / "run.mcap", ai.save().keeper.path, results


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A BOP scene of the two known objects and an apple, from a camera that moves a little."""
    import cv2

    folder, cameras, labels = tmp_path_factory.mktemp("scene") / "000007", {}, {}
    for kind in "rgb", "depth":
        (folder / kind).mkdir(parents=True)
    with Environment(width=4, depth=4).add_AI(ai := AI(), robot="handheld") as env:
        for n, name in enumerate([*NAMES, "apple"]):
            env.add_object(name, (2, 1.85 + 0.15 * n, 0), (0, 0, 1, 2))
        for n in range(3):
            eye = look_at((1.6, 2 + 0.01 * n, 0.35), (2, 2, 0.04))
            frame, view = ai.body.camera.read(eye), invert(eye)
            cv2.imwrite(str(folder / f"rgb/{n:06d}.png"), frame.rgb[..., ::-1])
            depth = np.round(1000 * frame.depth).astype(np.uint16)
            cv2.imwrite(str(folder / f"depth/{n:06d}.png"), depth)
            fx, fy, cx, cy = frame.intrinsics
            cameras[n] = {"cam_K": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "depth_scale": 1}
            cameras[n] |= bop_pose("w2c", view)
            labels[n] = [
                {"obj_id": i, "obj_name": name} | bop_pose("m2c", view @ pose)
                for i, (name, pose) in enumerate(env.truth().items(), 1)
            ]
    (folder / "scene_camera.json").write_text(json.dumps(cameras))
    (folder / "scene_gt.json").write_text(json.dumps(labels))
    return folder


def bop_pose(name, pose):
    turn, shift = pose[:3, :3].ravel().tolist(), (1000 * pose[:3, 3]).tolist()
    return {f"cam_R_{name}": turn, f"cam_t_{name}": shift}


def bag_of(scene, folder, form="mcap", encoding="raw"):
    frames = [frame.reading for frame in open_recording(scene)]
    poses = [link("world", "optical", frame.pose, frame.stamp) for frame in frames]
    return write_bag(folder, [*poses, *camera(frames, encoding=encoding)], form)


def test_a_replay_gives_the_run_s_results_again_and_writes_nothing(run):
    bag, model, results = run
    before = model.read_bytes()
    assert answers(replay(bag)) == answers(results)
    assert model.read_bytes() == before


def test_a_run_is_standard_mcap_with_every_sense(run):
    with AnyReader([run[0]]) as reader:
        decoded = {c.topic for c, _, raw in reader.messages() if reader.deserialize(raw, c.msgtype)}
    found = inspect(run[0])
    assert decoded == found.topics.keys() and not (found.partial or found.lacks)
    assert found.topics["/monty/detections"].count == len(run[2])
    uses = {topic.use for topic in found.topics.values()}
    assert uses >= {"depth", "colour", "touch", "sound", "joints", "transforms"}
    assert (
        max(r.forces.sum() for r in Player(run[0]).readings() if isinstance(r, TouchReading)) > 0.1
    )


def test_a_replay_stops_where_the_ai_would_move_otherwise(run, tmp_path):
    with pytest.raises(MontyError, match="would move otherwise"):
        list(replay(*run[:2], robot="house"))
    store.save(other := tmp_path / "other.monty", samples.memory("mug"))
    with pytest.raises(MontyError, match="lacks 'soup_can'"):
        list(replay(run[0], other))


def test_a_replay_takes_other_settings_only_if_they_are_asked_for(run, monkeypatch):
    monkeypatch.setenv("MONTY_POLICY_PATIENCE_LOOK", "2")
    with pytest.raises(MontyError, match=r"policy\.patience\.look was 6, and is 2"):
        next(replay(run[0]))
    config("policy.patience.look", 2)
    with pytest.raises(MontyError, match="would move otherwise"):  # so it has begun
        next(replay(run[0], robot="house"))


def test_the_twin_s_truth_scores_its_recording(run, model):
    evaluation = evaluate(run[0], model)
    assert evaluation.summary.labelled_frames == evaluation.summary.frames
    mugs = [o for _, o in evaluation.outcomes() if o.truth and o.truth.name == "mug"]
    assert any(o.verdict == "found" and o.error.adds_mm < 3 for o in mugs)
    assert {o.verdict for _, o in evaluation.outcomes()} >= {"hidden", "stranger"}


def without(bag, path, *words):
    with AnyReader([bag]) as reader, BagWriter(path) as kept:
        for connection, time, raw in reader.messages():
            if not any(word in connection.topic for word in ("monty/", *words)):
                kept.write(connection.topic, connection.msgtype, time, raw)
    return path


def test_a_bag_of_knocks_alone_teaches_and_names_a_sound(run, model, tmp_path):
    bag = without(run[0], tmp_path / "ear.mcap", "camera", "finger")
    assert not inspect(bag).lacks and next(recognize(bag, model)).object is None
    learn(bag, heard := tmp_path / "heard.monty", "mug")
    first, again = answers(recognize([bag, bag], heard))
    assert (first.object, first.position) == ("mug", None) and first == again
    (truth := tmp_path / "truth.csv").write_text("object\nmug")
    assert evaluate(bag, heard, truth).summary.accuracy == 1
    for more in (), ("--preview", tmp_path / "p.png"):
        with pytest.raises(MontyError, match="depth images"):
            monty("learn", bag, "--model", heard, "--frame", 0, *more)


def test_a_bag_of_touches_alone_names_and_places_an_object(model, tmp_path):
    ai = AI().load(model).add_agents(FingerAgent().add_actuator())
    with default_scene(ai) as env, record_run(tmp_path / "run.mcap", ai, "so101"):
        assert ai.run("identify").object == "mug"
        true = env.truth()["mug"]
    (result,) = recognize(without(tmp_path / "run.mcap", tmp_path / "a.mcap", "camera"), model)
    assert result.object == "mug" and np.allclose(result.position, true[:3, 3], atol=0.02)
    bag = without(tmp_path / "run.mcap", tmp_path / "b.mcap", "camera", "tf", "microphone")
    assert inspect(bag).lacks[0] == "it has no TF to place /finger/taxels by."


def test_a_scene_and_its_bags_give_the_same_answers(scene, model, tmp_path):
    expected = list(recognize(scene, model))
    eyes = [frame.reading.pose for frame in open_recording(scene)]
    assert {result.object for result in expected} >= {*NAMES}
    for form, encoding in ("sqlite3 file", "bgr"), ("ros1 lz4", "compressed"):
        results = list(recognize(bag_of(scene, tmp_path / encoding, form, encoding), model))
        assert [(r.frame, r.object) for r in results] == [(r.frame, r.object) for r in expected]
        for ours, theirs in zip(results, expected, strict=True):
            if ours.object:
                assert (ours.frame_id, theirs.frame_id) == ("world", "camera")
                assert np.allclose(ours.pose, eyes[ours.frame] @ theirs.pose, atol=1e-6)


def test_bop_labels_score_a_scene_and_its_bag_alike(scene, model, tmp_path):
    ours = evaluate(scene, model)
    theirs = evaluate(bag_of(scene, tmp_path / "bag"), model, scene / "scene_gt.json")
    for summary in ours.summary, theirs.summary:
        assert (summary.objects, summary.found, summary.strangers) == (6, 6, 3)
        assert summary.precision == 1 and 0 < summary.mean_adds_mm < 3
        assert 0 < summary.median_latency_ms <= summary.p95_latency_ms
    assert ours.frame(ours.trials[2]).number == 2
    assert "apple" in ours.doubts[0]


def test_a_truth_file_s_objects_count_only_where_they_are_in_view(scene, model, tmp_path):
    eye = next(iter(open_recording(scene))).reading.pose
    mug = eye @ read_truth(scene / "scene_gt.json")[None][0][0].pose
    place = {"position": mug[:3, 3].tolist(), "orientation": orientation_of(mug).tolist()}
    lines = [
        {"object": "mug"} | place,
        {"object": "mug"} | place | {"position": [2, 9, 0]},
        {"object": "soup_can", "frame": 1},
    ]
    text = "\r\n".join(map(json.dumps, lines)) + "\r\n\r\n"
    (truth := tmp_path / "truth.jsonl").write_text(text, "utf-8-sig")
    evaluation = evaluate(bag_of(scene, tmp_path / "bag"), model, truth)
    summary = evaluation.summary
    assert (summary.objects, summary.found, summary.false_names) == (4, 4, 2)


def test_a_scene_s_results_are_truth_for_its_bag_but_another_frame_is_not(scene, model, tmp_path):
    lines = monty("recognize", scene, "--model", model, "--json").stdout.splitlines()
    entries = [json.loads(line) | {"source": None} for line in lines]
    (truth := tmp_path / "t.json").write_text(json.dumps([*entries, {"frame": 9, "object": None}]))
    evaluation = evaluate(bag := bag_of(scene, tmp_path / "bag"), model, truth)
    assert (evaluation.summary.found, evaluation.summary.precision) == (6, 1)
    assert evaluation.doubts == ["Labelled frames that the inputs do not have: 1."]
    truth.write_text(truth.read_text().replace('"camera"', '"odom"'))
    with pytest.raises(MontyError, match=r"answers are in 'world', but .* in 'odom'"):
        evaluate(bag, model, truth)


def test_a_false_name_is_confused_with_what_is_at_its_place(scene, tmp_path):
    renamed = {"mug": samples.model("mug"), "tin": samples.model("soup_can")}
    store.save(model := tmp_path / "m.monty", renamed)
    expected = {("mug", "mug"): 3, ("soup_can", "tin"): 3, ("apple", None): 3}
    assert evaluate(scene, model).confusions() == expected
    store.save(model, {"mug": renamed["tin"], "soup_can": renamed["mug"]}, forgotten=["tin"])
    expected = {("mug", "soup_can"): 3, ("soup_can", "mug"): 3, ("apple", None): 3}
    assert evaluate(scene, model).confusions() == expected


def test_single_objects_are_scored_by_their_files(model, tmp_path):
    pose, rng = make_pose((1, 2, 3)), np.random.default_rng(0)
    for file, name in enumerate(NAMES):
        walk = samples.walk(name, pose, rng).surface
        np.savez(tmp_path / f"{file}.npz", location=walk["location"], normal=walk["normal"])
    rows = "source,object,x,y,z,qx,qy,qz,qw", "0.npz,mug,1,2,3,0,0,0,1", "1.npz,mug"
    (truth := tmp_path / "truth.csv").write_text("\n".join(rows))
    evaluation = evaluate(sorted(tmp_path.glob("*.npz")), model, truth)
    assert evaluation.confusions() == {("mug", "mug"): 1, ("mug", "soup_can"): 1}
    assert evaluation.summary.accuracy == 0.5 and evaluation.summary.mean_adds_mm < 3
    with pytest.raises(MontyError, match="is not BOP's results"):
        monty("evaluate", tmp_path / "0.npz", "--model", model, "--truth", truth, "--csv", truth)

    (tmp_path / "more").mkdir()
    namesake = shutil.copy(tmp_path / "1.npz", tmp_path / "more/0.npz")
    with pytest.raises(MontyError, match=r"'0\.npz' could be"):
        evaluate([tmp_path / "0.npz", namesake], model, truth)
    truth.write_text("source,object\n0.npz,mug\nl.npz,mug")
    doubts = evaluate(sorted(tmp_path.glob("*.npz")), model, truth).doubts
    assert doubts == [f"Inputs that have no truth, so not scored: {tmp_path / '1.npz'}."]


def test_each_result_finds_one_label_at_most_and_the_nearest():
    def at(x):
        return Result("can", 1, (x, 0, 0), (0, 0, 0, 1))

    def measure(_, true, reported):
        return PoseError(1000 * abs(true[0, 3] - reported[0, 3]), 0)

    cans = [Label("can", make_pose((x, 0, 0)), share) for x, share in enumerate([1, 1, 1, 0.2])]
    labels = [*cans, Label("mug"), Label("cat", known=False)]
    results = [at(1.001), at(0.002), at(2.1), at(3), at(0.003), Result(None, 0)]
    assert [outcome.verdict for outcome in judge(results, labels, measure)] == [
        *("found", "found", "misplaced", "hidden", "missed", "stranger", "false", "unknown")
    ]


def test_the_command_reports_exports_and_gates(scene, model, tmp_path):
    report, table, baseline = tmp_path / "out/r.html", tmp_path / "r.csv", tmp_path / "base.json"
    first = monty("evaluate", scene, "--model", model, "--csv", table, "--json")
    assert first.exit_code == 0 and json.loads(first.stdout)["accuracy"] == 1
    baseline.write_text(first.stdout)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    labels = json.loads((scene / "scene_gt.json").read_text())
    assert len(rows) == 6 and {row["scene_id"] for row in rows} == {"7"}
    for row in rows:
        true = labels[row["im_id"]][int(row["obj_id"]) - 1]["cam_t_m2c"]
        assert np.allclose(np.array(row["t"].split(), float), true, atol=10)
    assert monty("evaluate", scene, "--model", model, "--baseline", baseline).exit_code == 0

    renamed = {"mug": samples.model("mug"), ODD: samples.model("soup_can")}
    store.save(worse := tmp_path / "worse.monty", renamed)
    second = monty("evaluate", scene, "--model", worse, "--baseline", baseline, "--report", report)
    assert second.exit_code == 1 and "found fell from 6 to 3" in second.stderr
    texts, tags, parser = [], [], HTMLParser()
    parser.handle_data, parser.handle_starttag = texts.append, lambda tag, _: tags.append(tag)
    parser.feed(report.read_text())
    assert ODD in texts and "50.0%" in texts and not {"b", "script", "link"} & {*tags}
    gate = "--baseline", report.with_suffix(".outcomes.json"), "--report", report
    with pytest.raises(MontyError, match="would write over"):
        monty("evaluate", scene, "--model", worse, *gate)
    with pytest.raises(MontyError, match=r"ends in \.html"):
        monty("evaluate", scene, "--model", model, "--report", model)


def test_inspect_prints_only_json(data):
    topics = json.loads(monty("inspect", data / "bags/ros2/v4_mcap_talker", "--json").stdout)[
        "topics"
    ]
    assert topics["/topic"] == {"type": "std_msgs/msg/String", "count": 10, "use": None}
