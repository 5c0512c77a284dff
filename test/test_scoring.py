import json
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

from monty_ros.actions import Result
from monty_ros.errors import MontyError
from monty_ros.evaluation.peer import Peer
from monty_ros.evaluation.scoring import score_scenes, score_walks


@pytest.fixture
def walks(tmp_path):
    (tmp_path / "learn").mkdir()
    sheet = np.random.default_rng(0).uniform(-0.1, 0.1, (700, 3)) * (1, 1, 0)
    np.savez(tmp_path / "learn/sheet.npz", location=sheet)
    label = {"object": "sheet", "position": [1, 2, 3], "orientation": [0, 0, 0, 1]}
    (tmp_path / "truth.json").write_text(json.dumps({f"{n}.npz": label for n in range(3)}))
    return tmp_path


def test_walks_are_correct_wrong_or_unknown(walks):
    pose = (1, 2, 3.004), (0, 0, 0, 1)
    results = [
        Result("sheet", 1, *pose, source="test/0.npz", steps=10, cpu_seconds=0.003),
        Result("plate", 1, *pose, source="test/1.npz", steps=20),
        Result(None, 1, source="test/2.npz", steps=60),
    ]
    score = score_walks(results, walks)
    assert (score.episodes, score.correct, score.wrong, score.unknown) == (3, 1, 1, 1)
    assert (score.mean_steps, score.median_steps) == (30, 20)
    assert (score.mean_adds_mm, score.mean_cpu_ms) == pytest.approx((4, 1))


def test_what_is_less_than_half_visible_is_neither_found_nor_false(tmp_path):
    trimesh.creation.box((0.1, 0.06, 0.04)).export(mesh := tmp_path / "box.ply")
    turn = np.eye(3).ravel().tolist()
    truth = [{"obj_name": "box", "cam_R_m2c": turn, "cam_t_m2c": [x, 0, 0]} for x in (0, 500)]
    (tmp_path / "scene_gt.json").write_text(json.dumps({1: truth}))
    shares = [{"visib_fract": share} for share in (0.5, 0.49)]
    (tmp_path / "scene_gt_info.json").write_text(json.dumps({1: shares}))

    def score(*places):
        where = {"source": str(tmp_path), "frame": 1}
        results = [Result("box", 1, (x, 0, 0), (0, 0, 0, 1), **where) for x in places]
        score = score_scenes(results, [tmp_path], {"box": mesh})
        return score.objects, score.found, score.precision

    assert score(0) == score(0, 0.5) == score(0, 0.53) == (1, 1, 1)
    assert score(0.5) == (1, 0, None)
    assert score(0, 0.25) == score(0, 0.5, 0.5) == (1, 1, 0.5)


def test_a_result_for_another_file_is_refused(walks):
    with pytest.raises(MontyError, match=r"9\.npz"):
        score_walks([Result(None, 1, source="9.npz")], walks)


@pytest.mark.parametrize(
    ("python", "message"), [("no/such/python", "Cannot run"), (sys.executable, "tbp.monty")]
)
def test_a_python_without_the_peer_is_refused(tmp_path, python, message):
    with pytest.raises(MontyError, match=message):
        list(Peer(Path(python), tmp_path).learn([tmp_path / "cup.npz"]))
