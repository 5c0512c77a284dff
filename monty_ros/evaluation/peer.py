"""tbp.monty, run on our percept files by a Python of its own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from monty_ros.actions import Result
from monty_ros.errors import MontyError

SCRIPT = Path(__file__).with_name("peer_script.py")
ENVIRONMENT = {
    "WANDB_MODE": "disabled",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


class Lesson(NamedTuple):
    object: str
    cpu_seconds: float


class Episode(NamedTuple):
    result: Result  # its confidence is NaN, as the peer states none
    slowest_step: float  # CPU seconds
    peak_memory: int  # bytes resident in its process, up to the end of this episode


@dataclass(frozen=True)
class Peer:
    """`memory` is a folder of the peer's pickles, which run code: use only one that you made."""

    python: Path
    memory: Path

    def learn(self, files: Sequence[Path]) -> Iterator[Lesson]:
        """Add each file's object to the memory, under the file's stem."""
        for report in self._run("learn", files):
            yield Lesson(**report)

    def recognize(self, files: Sequence[Path]) -> Iterator[Episode]:
        for report in self._run("recognize", files):
            fields: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in report["result"].items()
            }
            yield Episode(Result(**fields), report["slowest_step"], report["peak_memory"])

    def _run(self, verb: str, files: Sequence[Path]) -> Iterator[dict[str, Any]]:
        return run_script([self.python, SCRIPT, verb, self.memory, *files], "tbp.monty 0.55.0")


def run_script(command: Sequence[str | Path], needs: str) -> Iterator[Any]:
    """The JSON lines that a script prints, in a peer's Python, on one thread."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                list(map(str, command)),
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | ENVIRONMENT,
            )
        except OSError as error:
            raise MontyError(f"Cannot run {command[0]}: {error.strerror}.") from error
        with process:
            try:
                yield from map(json.loads, process.stdout or ())
                process.wait()
            finally:
                process.kill()  # if the caller gave up early
        if process.returncode:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2] or f"status {process.returncode}"
            raise MontyError(f"The peer failed ({cause}). It needs {needs}.")
