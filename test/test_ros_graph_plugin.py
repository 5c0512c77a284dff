"""A stranger's sensor module and policy, from the docs, in the graph."""

from projects import follow_the_docs
from test_ros_graph import CAMERA, Launcher, found, outsider, own_domain, until  # noqa: F401

from monty_ros import config, store
from monty_ros.components.settings import data_directory


def test_a_project_s_plug_in_runs_in_the_graph_with_ros_parameters_on_top(monty, monkeypatch):
    follow_the_docs(monty, monkeypatch)
    monkeypatch.setenv("MONTY_ENV", "dev")
    config("policy.views", 5)  # which reaches the nodes as a parameter
    with Launcher({}), outsider(CAMERA) as node:
        until(node, lambda: "mug" in found(node))
    logs = data_directory() / "logs/dev"
    assert "beyond 0.7 m" in (logs / "vision.log").read_text()
    assert "4 of 5 views are left" in (logs / "learning.log").read_text()
    assert store.names("twin.monty") == ["mug"]
