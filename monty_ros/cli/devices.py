"""`monty doctor` and `monty calibrate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from monty_ros.cli.options import Calibration, FingerPort, Json, Port, Robot
from monty_ros.cli.output import say, say_figures, say_json, working
from monty_ros.errors import MontyError

Camera = Annotated[
    str | None, Option(metavar="NAME", help="Its ROS driver: default, realsense, orbbec, oak, zed.")
]
Square = Annotated[float, Option(metavar="MM", help="The side of one of the board's squares.")]

app = Typer()
calibrate = Typer(
    help="Calibrate the joints, the camera's mount or the taxels.\n\nExample: monty calibrate board"
)
app.add_typer(calibrate, name="calibrate", no_args_is_help=True)


@app.command()
def doctor(
    robot: Robot = "so101",
    port: Port = None,
    finger_port: FingerPort = None,
    calibration: Calibration = None,
    camera: Camera = None,
    namespace: Annotated[str, Option(help="Of the ROS graph.")] = "",
    as_json: Json = False,
) -> None:
    """Check the robot's devices, and give each fault's cure.

    It moves nothing. With no port named, it tries each free USB serial port. Where a ROS graph is
    running, it checks its topics and TF. The exit status is 2 if there is a fault.

    Example: monty doctor --port /dev/ttyACM0
    """
    from monty_ros.doctor import examine

    findings = []
    with working():
        for finding in examine(robot, port, finger_port, calibration, camera, namespace):
            findings.append(finding)
            if not as_json:
                say(f"{finding.status:8}{finding.check:13}{finding.message}")
    if as_json:
        say_json([finding._asdict() for finding in findings])
    if any(finding.status == "fault" for finding in findings):
        raise Exit(2)


@app.command()
def relax(robot: Robot = "so101", port: Port = None) -> None:
    """Switch the arm's torque off, once you are holding it.

    Example: monty relax --port /dev/ttyACM0
    """
    from monty_ros import calibration

    calibration.relax(robot, _needed(port, "--port"))
    say("The torque is off.")


@calibrate.command()
def joints(robot: Robot = "so101", port: Port = None, as_json: Json = False) -> None:
    """Find each joint's range and zero, as you move the arm by hand.

    Example: monty calibrate joints --port /dev/ttyACM0
    """
    from monty_ros.calibration import calibrate_joints

    found = asdict(calibrate_joints(robot, _needed(port, "--port")))
    _report(found if as_json else found.pop("joints") | found, as_json)


@calibrate.command()
def board(
    out: Annotated[Path, Argument(metavar="[FILE]")] = Path("board.pdf"), square: Square = 30
) -> None:
    """Write the board for hand-eye, to print.

    Example: monty calibrate board board.pdf
    """
    from monty_ros.calibration import Board

    say(f"Print {Board(square / 1000).write(out)} at 100%. Its squares should be {square:g} mm.")


@calibrate.command("hand-eye")
def hand_eye(
    robot: Robot = "so101",
    port: Port = None,
    camera: Camera = None,
    calibration: Calibration = None,
    square: Square = 30,
    as_json: Json = False,
) -> None:
    """Find where the camera sits, as you show it the board.

    With --port it reads the arm itself, and corrects its zeros; without, it reads joint_states.
    With --camera it reads a ROS driver's images; without, a RealSense.

    Example: monty calibrate hand-eye --port /dev/ttyACM0
    """
    from monty_ros.calibration import Board, calibrate_hand_eye

    if not (port or camera):
        raise MontyError("Give --port for a serial arm, --camera for a ROS camera driver, or both.")
    found = calibrate_hand_eye(robot, port, Board(square / 1000), None, calibration, camera)
    _report(asdict(found), as_json)


@calibrate.command()
def taxels(
    robot: Robot = "so101",
    finger_port: FingerPort = None,
    grams: Annotated[float, Option(help="What the weight bears on the finger with.")] = 20,
    as_json: Json = False,
) -> None:
    """Find each taxel's gain, as you turn the finger under a weight.

    Example: monty calibrate taxels --finger-port /dev/ttyUSB0 --grams 20
    """
    from monty_ros.calibration import calibrate_taxels

    _report(asdict(calibrate_taxels(robot, _needed(finger_port, "--finger-port"), grams)), as_json)


def _needed(port: str | None, option: str) -> str:
    if port is None:
        raise MontyError(f"Name the port with {option}. `monty doctor` shows which is which.")
    return port


def _report(figures: dict[str, Any], as_json: bool) -> None:
    (say_json if as_json else say_figures)(figures)
