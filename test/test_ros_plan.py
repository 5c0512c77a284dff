"""Which nodes the launch arguments ask for. None of this needs ROS."""

import pytest

from monty_ros.errors import MontyError
from monty_ros.nodes.graph import Share, plan


def kinds(**arguments):
    return [node.name for node in plan(arguments).nodes]


def test_each_mode_has_the_nodes_that_it_needs():
    robot = ["vision", "touch", "sound", "motor", "learning"]
    assert kinds() == ["twin", *robot]
    assert kinds(mode="hardware", robot="so101") == robot
    assert kinds(mode="hil") == ["twin", *robot]
    assert kinds(mode="hil", robot="so101_camera") == ["twin", "vision", "motor", "learning"]
    assert kinds(mode="hil", robot="camera") == ["twin", "vision", "learning"]
    assert kinds(mode="hardware", port=__file__) == ["arm", "vision", "motor", "learning"]
    assert kinds(mode="hardware", port=__file__, finger_port=__file__) == ["arm", *robot]
    assert kinds(mode="hardware", robot="so101", finger_port=__file__) == ["finger", *robot]
    assert kinds(mode="hardware", record="a.mcap") == ["vision", "learning", "recorder"]
    assert kinds(mode="replay", bag=__file__) == ["replay", "vision", "learning"]
    assert kinds(mode="hardware") == ["vision", "learning"]
    assert kinds(share="2/2", model="a.monty") == ["voter"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"mode": "hil", "robot": "house"}, "no serial servos"),
        ({"mode": "hil", "port": __file__}, "no use for port"),
        ({"mode": "replay"}, "needs bag"),
        ({"mode": "real"}, "A mode is"),
        ({"mode": "hardware", "port": "missing/ttyACM0"}, "Plug it in"),
        ({"trajectory_topic": "arm/joint_trajectory"}, "That is for mode:=hardware"),
        ({"mode": "hardware", "trajectory_topic": "my arm"}, "is like"),
        ({"mode": "hardware", "robot": "so101", "cmd_vel_topic": "a"}, "that arm or base"),
        ({"modle": "a.monty"}, "no argument 'modle'"),
        ({"camera": "zed"}, "mode:=hardware"),
        ({"enable": "no"}, "true or false"),
        ({"share": "3/2"}, "K/N"),
        ({"share": "1/2"}, "model:=FILE"),
        ({"share": "1/2", "split": "camera"}, "for each node"),
        ({"discovery": "all"}, "localhost or subnet"),
        ({"namespace": "my robot"}, "A namespace"),
        ({"params_file": "missing.yaml"}, "no params_file"),
    ],
)
def test_what_cannot_work_fails_at_once(arguments, cause):
    with pytest.raises(MontyError, match=cause):
        plan(arguments)


def test_discovery_stays_on_this_host_until_it_is_opened(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    closed, opened = plan({}).environment, plan({"discovery": "subnet"}).environment
    assert (closed["ROS_AUTOMATIC_DISCOVERY_RANGE"], closed["ROS_LOCALHOST_ONLY"]) == (
        "LOCALHOST",
        "1",
    )
    assert (opened["ROS_AUTOMATIC_DISCOVERY_RANGE"], opened["ROS_LOCALHOST_ONLY"]) == (
        "SUBNET",
        "0",
    )


def test_real_motors_never_come_back_enabled():
    def motor(**arguments):
        return plan({"mode": "hardware", "robot": "so101"} | arguments).nodes[-2]

    assert "enable:=false" in motor().arguments
    assert "enable:=true" in motor(enable="true").arguments
    assert not motor(enable="true").respawn


def test_shares_divide_the_objects_among_them():
    names, first = list("edcba"), Share.parse("1/2", "objects")
    assert [share.names(names) for share in (first, *first.others())] == [[*"ace"], [*"bd"]]
