"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from monty_ros.errors import MontyError


def pairs(words: list[str] | None, flag: str) -> dict[str, str]:
    if bad := [word for word in words or () if "=" not in word]:
        raise MontyError(f"{flag} takes KEY=VALUE, not {bad[0]!r}.")
    split = (word.split("=", 1) for word in words or ())
    return {key.strip(): value.strip() for key, value in split}


def _setting(flag: str, key: str = "", **option: Any) -> Any:
    """An option that only changes the settings, so that a command need do nothing with it."""

    def apply(value: Any) -> Any:
        if value not in (None, [], ()):
            from monty_ros.components.settings import override

            override({key: value} if key else pairs(value, flag), flag)
        return value

    return Option(flag, callback=apply, **option)


Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="A mesh (OBJ, PLY, STL, GLB), a folder of meshes, a percept file (.npz), "
        "a WAV of knocks or, to recognise, a BOP scene folder.",
    ),
]
Model = Annotated[
    Path | None,
    Option(metavar="FILE", help="The memory. By default, memory.monty in the data directory."),
]
Units = Annotated[str | None, Option(help="Of meshes that are not in metres, such as mm.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same trial.")]
Set = Annotated[
    list[str] | None, _setting("--set", metavar="KEY=VALUE", help="Change a setting. Repeat.")
]
Profile = Annotated[
    str | None,
    _setting("--profile", "monty_env", metavar="NAME", help="In place of MONTY_ENV."),
]
Workers = Annotated[
    int | None,
    _setting("--workers", "cluster.workers", min=1, help="Local processes. By default, the cores."),
]
Cluster = Annotated[
    str | None,
    _setting("--cluster", "cluster.address", metavar="ADDRESS", help="Use this Dask scheduler."),
]
RIG = Option(metavar="RIG", help="A built-in rig, such as so101, house or camera, or a rig file.")
Robot = Annotated[str, RIG]
Port = Annotated[str | None, Option(metavar="DEVICE", help="The real arm's serial port.")]
FingerPort = Annotated[str | None, Option(metavar="DEVICE", help="The fingertip's serial port.")]
Calibration = Annotated[
    str | None,
    Option(metavar="FILE", help="The joints', or a LeRobot id. By default, the one that fits."),
]
