"""The graph, left running: jobs and names by topic, and a memory that outlives its node."""

from test_ros_graph import CAMERA, Launcher, found, kill, own_domain, record, until  # noqa: F401

# isort: split
import samples
from std_msgs.msg import String

from monty_ros import store
from monty_ros.nodes.outsider import outsider


def test_it_is_told_things_as_it_runs_and_a_killed_node_has_lost_nothing(tmp_path):
    store.save(path := tmp_path / "house.monty", samples.memory("apple", "soup_can"))
    arguments = {"model": str(path), "robot": "so101_camera", "job": "identify"}
    with Launcher(arguments) as launcher, outsider(CAMERA) as node:
        lines = record(node, String, "monty/status")
        send = node.speak(String, "monty/job")

        def tell(command, words):
            send({"data": command})
            until(node, lambda: words in lines[-1].data)

        until(node, lambda: lines and node.count_subscribers("monty/job"))
        tell("learn cup", "learn cup")
        tell("then find apple", "then find apple")
        tell("cancel all", "explore")
        until(node, lambda: "object-1" in found(node) and "3 known | saved" in lines[-1].data)
        send({"data": "rename object-1 to mug"})
        until(node, lambda: "mug" in store.names(path))
        process = kill(launcher, "learning")
        node.answers.clear()
        launcher.start(process)
        until(node, lambda: "mug" in found(node))
    assert store.names(path) == ["apple", "mug", "soup_can"] and store.last_seen(path)["mug"]
