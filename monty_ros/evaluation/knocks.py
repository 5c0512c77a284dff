"""The ear's benchmark, on synthetic knocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from monty_ros.bodies.twin.materials import MATERIALS
from monty_ros.bodies.twin.sound import Acoustics, Microphone
from monty_ros.cortex.timbre import Timbres
from monty_ros.geometry import Array
from monty_ros.readings import SoundReading
from monty_ros.senses.sound import SoundSensorModule

MUG = np.array([0.08, 0.095, 0.11])  # metres
LOOK_ALIKES = ("ceramic", "glass", "metal", "plastic")
LESSONS = 10  # knocks learned for each material
CONFIDENCE = 0.9  # at which a recording is named
LEAD = 8.0  # nats at which the twin stops tapping
UNKNOWN = -1


@dataclass(frozen=True)
class Errors:
    """Shares of single knocks, after ten of each material were learned."""

    knocks: int
    errors: float  # unknowns among them
    wrong_names: float
    forced_errors: float  # had the leading object always been named, as the baseline must
    baseline_errors: float
    strangers_named: float  # had the knock's own material been left out of the memory


@dataclass(frozen=True)
class KnockScores:
    mugs_named: float  # the share of episodes that named the right mug within three taps
    mugs_misnamed: float
    mug_taps: float  # mean
    one_object: Errors  # each material is one object, in any room and on any phone
    many_objects: Errors  # and each knock is also on an object of a new size


def bench_knocks(seed: int = 1000, rounds: int = 10) -> KnockScores:
    """Score `rounds` new memories of each kind. Tuning used only seeds under 1000."""
    rng = np.random.default_rng(seed)
    right, wrong, taps = np.concatenate([_mugs(rng) for _ in range(rounds)]).mean(0).tolist()
    return KnockScores(right, wrong, taps, _materials(rng, rounds, 0), _materials(rng, rounds, 0.3))


def twin_knock(rng: np.random.Generator, material: str, size: Array = MUG) -> SoundReading:
    """A tap of the robot's finger, with its motors running."""
    microphone = Microphone(int(rng.integers(1 << 32)))
    spot = size * rng.uniform(-0.5, 0.5, 3)
    microphone.tap(material, size, spot, rng.uniform(0.5, 2), stamp=0.2)
    return microphone.read(0, 0.7, rng.uniform(0, 0.5))


def phone_knock(rng: np.random.Generator, material: str, size: Array = MUG) -> SoundReading:
    """Anyone's knock, anywhere on the object, in any room and on any phone."""
    microphone = Microphone(int(rng.integers(1 << 32)), 44100, Acoustics.random(rng))
    microphone.tap(
        material,
        size,
        spot=size * rng.uniform(-0.5, 0.5, 3),
        force=2 ** rng.uniform(-1, 2),
        stamp=0.2,
        hardness=2 ** rng.uniform(-1.3, 1.5),
        grip=rng.choice([0, rng.random()]),
        distance=rng.uniform(0.15, 0.8),
    )
    return microphone.read(0, 0.7)


def log_spectrum(recording: SoundReading) -> Array:
    """For the baseline: 0.3 s from the attack, over a range of 60 dB, with its level taken out."""
    loudness = np.abs(recording.samples)
    start = max(int(np.argmax(loudness > 0.3 * loudness.max())) - recording.rate // 200, 0)
    size = round(0.3 * recording.rate)
    power = np.abs(np.fft.rfft(recording.samples[start : start + size], size)) ** 2
    edges = np.round(0.3 * (np.geomspace(260, 14200, 129) - 200)).astype(int)
    bands = np.add.reduceat(power, edges)[:-1] / np.diff(edges)
    level = np.log(bands + 1e-6 * bands.max())
    return np.asarray(level - level.mean())


def _mugs(rng: np.random.Generator) -> Array:
    """For each of twenty episodes: whether it ended right, whether wrong, and its taps."""
    timbres = Timbres([_hear([twin_knock(rng, m) for _ in range(5)]) for m in LOOK_ALIKES])
    episodes = []
    for truth, material in 5 * list(enumerate(LOOK_ALIKES)):
        evidence, taps, name = np.zeros(len(LOOK_ALIKES)), 0, UNKNOWN
        while taps < 3 and name == UNKNOWN:
            evidence += sum(map(timbres.evidence, _hear([twin_knock(rng, material)])))
            second, first = np.sort(np.r_[evidence, 0])[-2:]
            if first > 0 and first - second >= LEAD:
                name = int(evidence.argmax())
            taps += 1
        episodes.append((name == truth, name not in (truth, UNKNOWN), taps))
    return np.array(episodes)


def _materials(rng: np.random.Generator, rounds: int, spread: float) -> Errors:
    """`spread` is the deviation of the log of each side of an object, from knock to knock."""
    rows = []
    for _ in range(rounds):
        recordings = [
            [phone_knock(rng, m, MUG * rng.lognormal(0, spread, 3)) for _ in range(2 * LESSONS)]
            for m in MATERIALS
        ]
        learned = [_hear(knocks[:LESSONS]) for knocks in recordings]
        spectra = np.array([[log_spectrum(k) for k in knocks[:LESSONS]] for knocks in recordings])
        timbres = Timbres(learned)
        for truth, knocks in enumerate(recordings):
            others = Timbres(learned[:truth] + learned[truth + 1 :])
            for knock in knocks[LESSONS:]:
                sounds = _hear([knock])
                evidence = sum(map(timbres.evidence, sounds), np.zeros(len(learned)))
                stranger = sum(map(others.evidence, sounds), np.zeros(len(learned) - 1))
                nearest = np.square(spectra - log_spectrum(knock)).sum(2).min(1).argmin()
                rows.append(
                    (
                        _name(evidence) != truth,
                        _name(evidence) not in (truth, UNKNOWN),
                        not len(sounds) or evidence.argmax() != truth,
                        nearest != truth,
                        _name(stranger) != UNKNOWN,
                    )
                )
    return Errors(len(rows), *np.mean(rows, axis=0).tolist())


def _hear(recordings: Sequence[SoundReading]) -> Array:
    return np.concatenate([SoundSensorModule().hear(recording)[1] for recording in recordings])


def _name(evidence: Array) -> int:
    belief = softmax(np.r_[evidence, 0])[:-1]
    return int(belief.argmax()) if belief.max() > CONFIDENCE else UNKNOWN
