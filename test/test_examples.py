import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from monty_ros import AI, Environment, Insights, store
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
    chart, room = (
        data_directory() / "insights" / f"{n}.png" for n in ("benchmarks", "environment")
    )
    assert done.stderr.count(str(chart)) == 2  # at once, and again at the end
    assert str(room) in done.stderr and chart.exists() and room.exists()


def test_insights_follow_the_room_and_the_ai(tmp_path, monkeypatch):
    def picture(name):
        return np.array(Image.open(tmp_path / f"{name}.png"))

    monkeypatch.setattr("atexit.register", lambda _: None)
    ai, insights = AI(), Insights(tmp_path)
    with Environment().add_AI(ai, robot="handheld") as env:
        assert insights.show_environment(env).show_benchmarks(ai) is insights
        room, chart = picture("environment"), picture("benchmarks")
        insights.show_environment(env.add_object("mug", name=r"$\mug$"))
        ai.run(r"learn $\mug$")  # not to be read as mathematics
    insights.save()
    assert (picture("environment") != room).any() and (picture("benchmarks") != chart).any()
