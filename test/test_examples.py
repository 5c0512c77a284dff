import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from monty_ros import store
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.components.settings import data_directory

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("example", ["house.py", "subclassing.py"])
def test_the_example_robot_learns_the_cup_and_the_chair(tmp_path, example):
    command = [sys.executable, EXAMPLES / example]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    models = store.load(tmp_path / "house.monty").values()
    heights = sorted(np.ptp(model.points["location"][:, 2]) for model in models)
    true = [np.ptp(read_mesh(mesh_path(name)).vertices[:, 2]) for name in ("cup", "chair")]
    assert heights == pytest.approx(true, abs=0.03)
    report = data_directory() / "insights" / "benchmarks.html"
    assert str(report) in done.stderr and "is the chair" in report.read_text()
    assert "The live view is at http://127.0.0.1:" in done.stderr
