"""Setting DDS up, before rclpy starts it. What the user has chosen stays."""

import os
from importlib.metadata import version
from pathlib import Path

import rclpy

from monty_ros.components.resources import CONFIG

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
OLD_PROFILE, PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
KILTED = 9  # its version of rclpy; the first with Fast DDS 3, which renamed that variable
UDP_LIMIT, UDP_BUFFER = Path("/proc/sys/net/core/rmem_max"), 4 * 2**20  # bytes


def configure() -> None:
    """Sockets on loopback alone, and buffers that hold whole frames."""
    local = os.environ.setdefault(RANGE, "LOCALHOST") == "LOCALHOST"
    if local and os.environ.get("ROS_DISTRO") == "humble":  # which ignores the range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    fast_dds = "fastrtps" in rclpy.get_rmw_implementation_identifier()
    if not fast_dds or os.environ.keys() & {OLD_PROFILE, PROFILE}:
        return
    profile = "fastdds.xml"
    if local and not os.environ.get("ROS_STATIC_PEERS"):
        roomy = UDP_LIMIT.exists() and int(UDP_LIMIT.read_text()) >= UDP_BUFFER
        profile = "fastdds-udp.xml" if roomy else "fastdds-local.xml"
        os.environ[RANGE] = "SYSTEM_DEFAULT"  # any other would add a socket on every interface
    name = PROFILE if int(version("rclpy").split(".")[0]) >= KILTED else OLD_PROFILE
    os.environ[name] = str(CONFIG / "ros" / profile)
