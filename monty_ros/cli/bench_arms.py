"""The benchmarks of the arm's drivers."""

import sys
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli import bench
from monty_ros.cli.options import Json, Seed
from monty_ros.cli.output import note
from monty_ros.cli.robot import Calibration, Enable, FingerPort, Port
from monty_ros.errors import MontyError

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
    enable: Enable = False,
    real: Annotated[
        list[str] | None, Option(metavar="NAME", help="An object that you will show the hardware.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Do the same jobs in sim, in hil and, with --real, on hardware.

    Example: monty bench sim-to-real --only mug --only apple --no-sweep
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.sim_to_real import Study
    from monty_ros.runner import Devices

    devices = Devices(port, finger_port, calibration, enable)
    study = Study(find_meshes(meshes, (), only or ()), robot, seed, episodes)

    def ask(request: str) -> None:
        note(f"{request} Then press Enter.")
        if not sys.stdin.readline():
            raise MontyError("--real needs somebody to set the objects down, and press Enter.")

    bench.report(lambda progress: study.run(sweep, real or (), devices, ask, progress), as_json)
