"""`monty run`, and the benchmarks of the hardware's drivers."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli import bench
from monty_ros.cli.interrupts import interruptible
from monty_ros.cli.options import Json, Seed
from monty_ros.cli.output import note, say_result, working
from monty_ros.errors import MontyError

app = Typer()


Rig = Annotated[
    str | None,
    Option(metavar="RIG", help="so101 (the default), so101_camera, camera, house or a rig file."),
]
Port = Annotated[str | None, Option(metavar="DEVICE", help="The real arm's serial port.")]
FingerPort = Annotated[str | None, Option(metavar="DEVICE", help="The fingertip's serial port.")]
Calibration = Annotated[
    str | None,
    Option(metavar="FILE", help="LeRobot's, or its id. By default, the one that the servos hold."),
]
Enable = Annotated[bool, Option("--enable", help="Let real motors move.")]


@app.command()
def run(
    mode: Annotated[
        str, Option(help="sim, hil (the real drivers on virtual devices) or hardware.")
    ] = "sim",
    robot: Rig = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The memory. By default the twin has its own.")
    ] = None,
    job: Annotated[str | None, Option(help="explore, identify, learn NAME or find NAME.")] = None,
    port: Port = None,
    finger_port: FingerPort = None,
    calibration: Calibration = None,
    enable: Enable = False,
    seconds: Annotated[float | None, Option(help="End after this much wall time.")] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write the readings to this new MCAP file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the robot, and save what it learns.

    Without a job it explores until --seconds have passed, or until a key, Ctrl-C or SIGTERM. Type :
    to give it a job. Hardware with no --port is a camera alone.

    Example: monty run --job "learn mug" --model desk.monty
    """
    from monty_ros import runner

    devices = runner.Devices(port, finger_port, calibration, enable)
    say = partial(say_result, as_json=as_json)
    with suppress(KeyboardInterrupt), interruptible(), working():
        runner.run(job, mode, robot, model, devices, seconds, record, say, note)


@bench.app.command()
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


@bench.app.command()
def control(
    seconds: Annotated[float, Option(min=0.1, help="For each protocol.")] = 10,
    as_json: Json = False,
) -> None:
    """Time the control loop on six virtual servos, behind a pseudo-terminal.

    Example: monty bench control --seconds 5
    """
    from monty_ros.evaluation.control_loop import bench_control

    bench.report(lambda _: bench_control(seconds), as_json)


@bench.app.command("sim-to-real")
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
