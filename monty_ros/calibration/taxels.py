"""Finding each taxel's gain, the pad's noise and its blur, from a weight rolled over the finger."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.fingertip import Fingertip, TaxelCalibration, conductances
from monty_ros.calibration.person import Person, Terminal, wait_for
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.rig import Rig
from monty_ros.senses.taxels import LOADED, PRESSED, Pad

GRAVITY = 9.81
REST, LEAST = 100, 200  # samples at rest, and the fewest under the weight
RUN = 25  # samples in a row, which are held out together as they are much alike
SPREAD, STEADY = 0.3, 0.1  # deviations, as shares: of gains about their mean, and of a sample
COVERED = 0.15  # the share of the weight that a taxel must once have borne to count as measured
FEWEST_COVERED, WORST = 32, 20.0  # taxels, and per cent of error, past which nothing is saved


@dataclass(frozen=True)
class TaxelFit:
    taxels_measured: int  # the rest are given the mean gain
    error_before_percent: float  # RMS, of the force
    residual_percent: float  # likewise, on samples that were left out of the fit
    noise_counts: float
    blur_mm: float
    file: str


def calibrate_taxels(
    robot: str | Path, port: str | Path | Fingertip, grams: float = 20, person: Person | None = None
) -> TaxelFit:
    """`grams` is what a flat, hard weight bears on the finger with."""
    if not 2 <= grams <= 200:
        raise MontyError(f"The weight must be 2 to 200 grams, not {grams}.")
    if not (mount := Rig.load(robot).finger):
        raise MontyError(f"The rig {robot} has no finger.")
    person, force = person or Terminal(), grams / 1000 * GRAVITY
    with port if isinstance(port, Fingertip) else Fingertip(port, mount) as finger:
        wait_for(person, "Keep everything clear of the finger.")
        rest = _at_rest(finger)
        task = f"Rest {grams:g} g on the finger, and slowly turn all of the tip and stalk under it."
        samples = [_sample(finger) for _ in person.ask(task)]
    baseline, steps = conductances(rest.mean(axis=0))
    noise = max(float(np.quantile(rest.std(axis=0), 0.9)), TaxelCalibration.noise)
    floor = noise * float(steps.max())
    rises = np.reshape([conductances(counts)[0] for counts in samples], (-1, len(steps))) - baseline
    rises = rises[rises.max(axis=1) > 2 * PRESSED * floor]
    if len(rises) < LEAST:
        raise MontyError("The finger hardly felt the weight. Take longer, or use a heavier one.")
    rises *= rises > LOADED * floor
    rises = rises[rises.sum(axis=1) > 0.3 * np.median(rises.sum(axis=1))]  # not coming or going
    held_out = np.arange(len(rises)) // RUN % 4 == 3
    residual = _percent(rises[held_out] @ _gains(rises[~held_out], force), force)
    gains = _gains(rises, force)
    measured = int(((rises * gains).max(axis=0) > COVERED * force).sum())
    blur = _blur(finger, rises * gains, floor * float(gains.max()))
    if measured < FEWEST_COVERED or not blur:
        raise MontyError(f"Only {measured} taxels bore the weight. Turn all of the tip under it.")
    if residual > WORST:
        raise MontyError(
            f"The force is off by {residual:.0f}%, so nothing was saved. Let the weight rest "
            "freely, and turn the finger more slowly."
        )
    file = saved.save(robot, "taxels", {"noise": noise, "blur": blur, "gains": gains.tolist()})
    before = _percent(rises @ TaxelCalibration().gains, force)
    return TaxelFit(measured, before, residual, noise, 1000 * blur, str(file))


def _at_rest(finger: Fingertip) -> Array:
    for _ in range(REST // 10):  # what came while the person got ready, and any fault in it
        finger.sleep(0.01)
        finger.poll()
    samples = []
    for _ in range(REST):
        finger.sleep(0.01)
        samples.append(_sample(finger))
    return np.array(samples)


def _sample(finger: Fingertip) -> Array:
    finger.poll()
    if not finger.is_heard:
        raise MontyError(f"The fingertip at {finger.port} has gone quiet. Check its cable.")
    return finger.frame.counts


def _gains(rises: Array, force: float) -> Array:
    """Each sample's loads add up to the weight. Samples that are far off count for less."""
    mean = force / np.median(rises.sum(axis=1))
    rows, shares = rises * mean / force, np.ones(rises.shape[1])
    for _ in range(5):
        trust = 1 / (STEADY**2 + (rows @ shares - 1) ** 2)
        normal = rows.T @ (trust[:, None] * rows) + np.eye(len(shares)) / SPREAD**2
        shares = np.linalg.solve(normal, rows.T @ trust + 1 / SPREAD**2)
    return mean * np.maximum(shares, 0.1)


def _blur(finger: Fingertip, loads: Array, noise: float) -> float | None:
    """A hard weight touches the tip at a point, so any spread of its load is the pad's own."""
    pad, reading = Pad(), finger.read(0, np.eye(4))
    contacts = [
        pad.feel(replace(reading, forces=forces, noise=noise))
        for forces in (0 * loads[0], *loads[:: len(loads) // 1000 + 1])
    ]
    spreads = [contact.spread for contact in contacts if contact and contact.is_round]
    return math.sqrt(np.median(spreads)) if spreads else None


def _percent(measured: Array, force: float) -> float:
    return 100 * math.sqrt(np.mean((measured / force - 1) ** 2))
