"""The robot as a ROS 2 graph. `monty_ros.nodes.graph` says which nodes each mode needs."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node

from monty_ros.nodes.graph import ARGUMENTS, plan


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def start(context):
    graph = plan({name: context.launch_configurations[name] for name in ARGUMENTS})

    def run(package, executable, process):
        return Node(
            package=package,
            executable=executable,
            exec_name=process.name,
            arguments=process.arguments,
            additional_env=graph.environment,
            respawn=process.respawn,
            respawn_delay=1.0,
            sigterm_timeout="30",
            output="screen",
        )

    nodes = [run("monty_ros", "monty_node", process) for process in graph.nodes]
    handlers = [RegisterEventHandler(OnProcessExit(target_action=n, on_exit=ended)) for n in nodes]
    return [*handlers, *nodes, *([run("rviz2", "rviz2", graph.rviz)] if graph.rviz else [])]


def ended(event, context):
    """A node that is killed comes back. One that ends with an error would only do so again."""
    if event.returncode > 0 and not context.is_shutdown:
        return Shutdown(reason=f"{event.process_name} has failed")
    return None
