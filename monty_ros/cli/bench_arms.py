"""The benchmarks of the drivers, and of calibration."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from monty_ros.cli import bench
from monty_ros.cli.options import Calibration, FingerPort, Json, Port, Robot, Seed
from monty_ros.cli.output import note
from monty_ros.errors import MontyError

if TYPE_CHECKING:
    from monty_ros.progress import Progress

app = Typer()


@app.command()
def faults(
    count: Annotated[int, Option(min=1, help="Faults, over both protocols.")] = 10_000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Spoil a moving arm's wire and servos, and see that it stays safe.

    Example: monty bench faults --count 1000 --seed 1
    """
    from monty_ros.evaluation.faults import bench_faults

    bench.report(lambda progress: bench_faults(count, seed, progress), as_json)


@app.command()
def control(
    seconds: Annotated[float, Option(min=0.1, help="For each protocol.")] = 10,
    as_json: Json = False,
) -> None:
    """Time the control loop on six virtual servos, behind a pseudo-terminal.

    Example: monty bench control --seconds 5
    """
    from monty_ros.evaluation.control_loop import bench_control

    bench.report(lambda _: bench_control(seconds), as_json)


@app.command("hand-eye")
def hand_eye(
    robot: Robot = "so101",
    trials: Annotated[int, Option(min=1, max=1000, help="Calibrations, of 15 poses each.")] = 10,
    zero_error: Annotated[
        float,
        Option(min=0, max=10, metavar="DEGREES", help="Of all joints but the first and last."),
    ] = 2,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure hand-eye calibration against the twin's true mount.

    Example: monty bench hand-eye --trials 20 --seed 1
    """
    from monty_ros.evaluation.hand_eye import bench_mount

    bench.report(lambda progress: bench_mount(robot, trials, zero_error, seed, progress), as_json)


@app.command()
def fingertip(
    faults: Annotated[int, Option(min=1, max=1_000_000, help="How many to inject.")] = 10_000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Inject faults between the fingertip's firmware and its driver.

    Example: monty bench fingertip --faults 1000 --seed 1
    """
    from monty_ros.evaluation.fingertip_faults import bench_link

    bench.report(lambda progress: bench_link(faults, seed, progress), as_json)


@app.command("sim-to-real")
def sim_to_real(
    meshes: bench.Meshes = None,
    robot: Annotated[str, Option(metavar="RIG", help="so101, so101_camera, camera...")] = "so101",
    episodes: bench.Episodes = 2,
    only: bench.Only = None,
    sweep: Annotated[bool, Option(help="Also worsen noise, backlash and calibration.")] = True,
    port: Port = None,
    finger_port: FingerPort = None,
    calibration: Calibration = None,
    enable: Annotated[bool, Option("--enable", help="Let real motors move.")] = False,
    real: Annotated[
        list[str] | None, Option(metavar="NAME", help="An object that you will show the hardware.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Do the same jobs in sim, in hil and, with --real, on hardware.

    Example: monty bench sim-to-real --only mug --only apple --no-sweep
    """
    from monty_ros.bodies.modes import RealRobot
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.sim_to_real import Study

    if (port or finger_port or calibration or enable) and not real:
        raise MontyError("Name each object that you will show the hardware, with --real NAME.")
    if port and not enable:
        raise MontyError("The arm must move for this, and real motors wait for --enable.")
    hardware = RealRobot(port or "", finger_port or "", calibration or "")
    study = Study(find_meshes(meshes, (), only or ()), robot, seed, episodes)

    def ask(request: str) -> None:
        note(f"{request} Then press Enter.")
        if not sys.stdin.readline():
            raise MontyError("--real needs somebody to set the objects down, and press Enter.")

    def measure(progress: "Progress") -> object:
        # The person's part comes first, so that they need not wait for the twin.
        shown = {"hardware": study.on_hardware(hardware, real, enable, ask)} if real else {}
        return study.compare(progress) | shown | (study.sweep(progress) if sweep else {})

    bench.report(measure, as_json)
