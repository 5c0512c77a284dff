"""The report and the gallery, in a real browser, and the scoring behind a twin's report."""

import csv
import json

import cv2
import numpy as np
import pytest
import samples
from typer.testing import CliRunner

from monty_ros import AI, Insights, MontyError, store
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cli.main import app
from monty_ros.components.settings import data_directory
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.evaluation.scorekeeper import Scorekeeper
from monty_ros.geometry import invert, look_at
from monty_ros.insights.portraits import coverage
from monty_ros.store.lineage import lineage

HOSTILE = SCRIPT, FORMULA, PATH = "<script>alert(1)</script>", "=1+1", "../x"
NO_NAME = "(no name given)"


def monty(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def knowing(**names):
    ai = AI()
    ai.memory = Memory({name: samples.model(shape) for shape, name in names.items()})
    return ai


def show(page, path):
    page.goto(path.as_uri())
    assert not page.locator("script").count()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def confusions(page):
    cells = (row.locator("th, td") for row in page.locator("#confusion tr").all())
    (_, *answers), *rows = (each.all_text_contents() for each in cells)
    return {
        (truth, answer): int(count)
        for truth, *counts in rows
        for answer, count in zip(answers, counts, strict=True)
        if count
    }


def verdicts(scores):
    return [(o.verdict, o.truth and o.truth.name) for _, o in scores.evaluation().outcomes()]


def write_scene(folder, shapes):
    """One labelled frame of the default scene, in BOP's layout."""
    with default_scene(ai := AI(), "handheld") as env:
        truth = env.truth()
        middle = truth["mug"][:3, 3]
        frame = ai.body.camera.read(look_at(np.add(middle, (-0.45, 0, 0.4)), middle))
    for kind, image in ("rgb", frame.rgb[..., ::-1]), ("depth", (1000 * frame.depth).astype("u2")):
        (folder / kind).mkdir(parents=True)
        cv2.imwrite(str(folder / kind / "000000.png"), image)
    fx, fy, cx, cy = frame.intrinsics
    camera = {"cam_K": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "depth_scale": 1}
    poses = {name: invert(frame.pose) @ truth[shape] for name, shape in shapes.items()}
    labels = [
        {"obj_name": name, "obj_id": number, "cam_R_m2c": pose[:3, :3].ravel().tolist()}
        | {"cam_t_m2c": (1000 * pose[:3, 3]).tolist()}
        for number, (name, pose) in enumerate(poses.items(), 1)
    ]
    (folder / "scene_camera.json").write_text(json.dumps({0: camera}))
    (folder / "scene_gt.json").write_text(json.dumps({0: labels}))


def test_evaluate_reports_failures_beside_an_earlier_run(tmp_path, page):
    shapes = {SCRIPT: "mug", FORMULA: "apple", PATH: "soup_can"}
    write_scene(scene := tmp_path / "scene", shapes)
    right = {name: samples.model(shape) for name, shape in shapes.items()}
    store.save(tmp_path / "right.monty", right)
    wrong = {SCRIPT: samples.model("banana"), "cup": right[SCRIPT], PATH: samples.model("box")}
    store.save(tmp_path / "mixed.monty", right | wrong)
    report = tmp_path / "out" / "r.html"
    monty("evaluate", scene, "--model", tmp_path / "right.monty", "--report", report)
    show(page, report)
    assert confusions(page) == {(name, name): 1 for name in HOSTILE}
    assert "100.0%" in page.inner_text("#headlines") and "was" not in page.inner_text("#headlines")

    mixed = "--model", tmp_path / "mixed.monty", "--set", "viewer.port=0"
    said = monty(*mixed[2:], "evaluate", scene, *mixed[:2], "--report", report, "--view")
    assert "http://127.0.0.1:" in said.stderr
    show(page, report)
    assert "worse: was 100.0%" in page.inner_text("#headlines")
    assert confusions(page) == {(FORMULA, FORMULA): 1, (SCRIPT, "cup"): 1, (PATH, NO_NAME): 1}
    assert page.locator("#histograms svg").count() == 3
    failures = page.locator("#failures figure").all()
    assert len(failures) == 2
    for failure in failures:
        assert failure.locator("img.frame").count() == 1 and "Runner-up" in failure.inner_text()
    assert SCRIPT in page.inner_text("#failures") and PATH in page.inner_text("#failures")

    files = sorted(path.name for path in tmp_path.rglob("r.*"))
    assert files == ["r.html", "r.outcomes.csv", "r.outcomes.json"]
    with (report.parent / "r.outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["truth"] for row in csv.DictReader(file)} - {""} == {SCRIPT, "'=1+1", PATH}
    data = json.loads((report.parent / "r.outcomes.json").read_text())
    assert data["found"] == 1 and {o["truth"] for o in data["outcomes"]} - {None} == {*HOSTILE}
    monty("evaluate", scene, *mixed[:2], "--baseline", report.parent / "r.outcomes.json")


def test_show_benchmarks_scores_a_twin_under_the_ais_own_names(tmp_path, page):
    with default_scene(ai := AI(), "handheld") as env, Insights(tmp_path) as insights:
        insights.show_benchmarks(ai)
        show(page, report := tmp_path / "benchmarks.html")
        assert "Nothing has been judged" in page.inner_text("body")
        ai.run(f"learn {SCRIPT}")
        env.move_object("mug", env.truth()["mug"][:3, 3] * (1, 1, 0), (0, 0, 0.6, 0.8))
        ai.run("identify")
        ai.memory[SCRIPT] = samples.model("banana")  # so that it fails to know the mug
        ai.run("identify")
    show(page, report)
    assert confusions(page) == {(SCRIPT, SCRIPT): 1, (SCRIPT, NO_NAME): 1}
    assert f"{SCRIPT} is the mug" in page.inner_text("body")
    assert page.locator("#failures img.frame").count() == 1
    data = json.loads((tmp_path / "benchmarks.outcomes.json").read_text())
    assert data["accuracy"] == 0.5 and data["mean_adds_mm"] < 3 and data["within_10_degrees"] == 1
    assert not ai.publisher.watchers


@pytest.mark.parametrize(
    ("names", "job", "expected"),
    [
        ({"mug": "mug"}, "identify", [("found", "mug")]),
        ({"mug": "old mug"}, "identify", [("found", "old mug")]),  # by its shape
        ({"mug": "apple"}, "identify", [("stranger", "mug"), ("false", None)]),
        ({"apple": "apple"}, "identify", [("stranger", "mug"), ("unknown", None)]),
        ({"banana": "mug"}, "find mug", [("missed", "mug"), ("unknown", None)]),
        ({"banana": "banana"}, "find banana", [("unknown", None)]),
        ({}, "learn mug", [("unlabelled", None)]),
    ],
)
def test_a_twins_results_are_judged(names, job, expected):
    scores = Scorekeeper(ai := knowing(**names))
    with default_scene(ai, "handheld"):
        ai.run(job)
    assert verdicts(scores) == expected


def test_the_gallery_shows_coverage_symmetry_and_history(tmp_path, page):
    box, model = samples.surface("box"), tmp_path / "house.monty"
    lid = ObjectModel.learn(box[box.surface["normal"][:, 2] > -0.5])
    store.save(model, {"first": lid, FORMULA: samples.model("cylinder"), PATH: lid})
    store.rename(model, "first", SCRIPT)
    store.save(model, {SCRIPT: samples.model("box"), "bell": ObjectModel()})
    store.tag(model, "<i>monday")
    before = model.read_bytes()
    said = monty("view", model).stdout
    (path,) = data_directory().rglob("*.html")
    assert str(path) in said and model.read_bytes() == before
    show(page, path)
    cards = {card.locator("h3").inner_text(): card for card in page.locator("article").all()}
    assert {*cards} == {*HOSTILE, "bell"}
    assert cards[FORMULA].locator(".symmetry").inner_text() == "axial"
    assert cards[SCRIPT].locator(".coverage").inner_text() in ("99%", "100%")
    assert cards[PATH].locator(".coverage").inner_text() == f"{coverage(lid):.0%}"
    history = cards[SCRIPT].locator("li").all_inner_texts()
    starts = "changed in version 3 @<i>monday", "renamed from first in version 2", "learned in"
    assert all(line.startswith(start) for line, start in zip(history, starts, strict=True))
    assert [change.what for change in lineage(f"{model}@1")["first"]] == ["learned"]


def test_coverage_is_the_share_of_a_ball_that_was_seen():
    ball = samples.surface("sphere")
    for lowest, share in (-2, 1), (-0.5, 0.75), (0, 0.5):
        seen = ObjectModel.learn(ball[ball.surface["normal"][:, 2] > lowest])
        # What shows of an open bowl is its outside and its mouth.
        mouth = (1 - max(lowest, -1) ** 2) / 4
        assert coverage(seen) == pytest.approx(share / (share + mouth), abs=0.09)
    assert np.isfinite(coverage(ObjectModel()))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("view absent.monty", "absent.monty"),
        ("view m.monty --out m.monty", r"\.html"),
        ("view m.monty --out m.monty/page.html", "Cannot write"),
        ("run --model m.monty --report m.monty", r"\.html"),
        ("demo --report m.monty/page.html", "Cannot write"),
    ],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    store.save("m.monty", {"bell": ObjectModel()})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(MontyError, match=cause):
        monty(*arguments.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
