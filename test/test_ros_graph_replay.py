"""The graph records itself, and plays that recording back."""

from test_ros_graph import CAMERA, Launcher, assert_same, found, own_domain, until  # noqa: F401

# isort: split
import samples

from monty_ros import store
from monty_ros.bodies.recordings.bags.inspection import inspect
from monty_ros.evaluation.evaluate import evaluate
from monty_ros.nodes.outsider import outsider


def test_a_recorded_graph_is_scored_and_replayed_off_real_topics(tmp_path):
    store.save(model := tmp_path / "house.monty", samples.memory("apple", "mug", "soup_can"))
    common, bag = {"model": str(model)}, str(tmp_path / "run.mcap")
    live = common | {"robot": "so101_camera", "record": bag}
    with Launcher(live), outsider(CAMERA) as node:
        until(node, lambda: len(found(node)) == 3)
        expected = found(node)
    recorded = inspect(bag)
    assert not (recorded.partial or recorded.lacks) and recorded.topics["/monty/detections"].count
    summary = evaluate(bag, model).summary
    assert summary.labelled_frames and summary.found and not summary.false_names

    before = model.read_bytes()
    with Launcher(common | {"mode": "replay", "bag": bag}) as launcher, outsider(CAMERA) as node:
        until(node, lambda: len(found(node)) == 3)
        assert_same(found(node), expected)
        assert {*launcher.running} == {"replay", "vision", "learning"}
        for name in launcher.running:
            published = node.get_publisher_names_and_types_by_node(name, "/")
            outside = {t for t, _ in published if not t.startswith(("/replay/", "/monty/"))}
            assert outside == {"/diagnostics", "/parameter_events", "/rosout"}
    assert [child.returncode for child in launcher.running.values()] == [0] * 3
    assert model.read_bytes() == before
