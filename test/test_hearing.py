from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import resample_poly

from monty_ros.bodies.recordings.wav import read_wav
from monty_ros.bodies.twin.materials import MATERIALS
from monty_ros.bodies.twin.sound import Acoustics, Microphone
from monty_ros.cortex import timbre
from monty_ros.cortex.timbre import BANDS, FLOOR, GRID, LEVELS, SOUND_SIZE, Timbres
from monty_ros.errors import MontyError
from monty_ros.evaluation.knocks import MUG, bench_knocks, twin_knock
from monty_ros.readings import SoundReading
from monty_ros.senses.sound import SoundSensorModule

NAMED = np.log(9)  # nats over the unknown at which belief passes 0.9
SILENT = np.empty((0, SOUND_SIZE))


def knocks(stamps=(0.3,), material="ceramic", force=1.0, **acoustics):
    microphone = Microphone(1, acoustics=Acoustics(**acoustics))
    for stamp in stamps:
        microphone.tap(material, MUG, (0.04, 0, 0.02), force, stamp=stamp)
    return microphone.read(0, max(stamps) + 0.7)


def hear(reading, **settings):
    return SoundSensorModule(**settings).hear(reading)


def sounds(material, count, seed, size=MUG):
    rng = np.random.default_rng(seed)
    return np.concatenate([hear(twin_knock(rng, material, size))[1] for _ in range(count)])


def at_rate(reading, rate):
    return SoundReading(samples=resample_poly(reading.samples, rate, reading.rate), rate=rate)


def test_the_microphone_streams_without_a_seam():
    microphone = Microphone(1)
    microphone.tap("ceramic", MUG, (0.04, 0, 0.02), stamp=0.3)
    chunks = [microphone.read(i / 10).samples for i in range(10)]
    np.testing.assert_array_equal(np.concatenate(chunks), knocks().samples)


def test_an_unknown_material_lists_the_known_ones():
    with pytest.raises(MontyError, match="ceramic"):
        Microphone().tap("cheese", MUG)


@pytest.mark.parametrize("material", MATERIALS)
def test_each_knock_is_found_at_its_onset(material):
    stamps = [0.0, 0.6, 0.8, 1.0, 2.5]
    np.testing.assert_allclose(hear(knocks(stamps, material))[0], stamps, atol=0.01)


def test_chunks_of_any_size_give_the_same_knocks():
    whole, ear = knocks([0.3, 0.5, 1.7, 2.4]), SoundSensorModule()
    cuts = [0, 1, 1, *sorted(np.random.default_rng(0).integers(1, 140_000, 200)), None]
    heard = [
        ear.sense(replace(whole, samples=whole.samples[a:b], stamp=a / whole.rate))
        for a, b in pairwise(cuts)
    ]
    for parts, expected in zip(zip(*heard, ear.flush(), strict=True), hear(whole), strict=True):
        np.testing.assert_allclose(np.concatenate(parts), expected, atol=1e-3)


def test_a_break_in_the_stream_keeps_the_stamps_right():
    ear, reading = SoundSensorModule(), knocks()
    assert not len(ear.sense(replace(reading, samples=reading.samples[:24000]))[0])
    np.testing.assert_allclose(ear.sense(replace(reading, stamp=9))[0], [0.3, 9.3], atol=0.002)


def test_noise_motors_and_silence_are_no_knocks():
    rng, microphone, ear = np.random.default_rng(0), Microphone(), SoundSensorModule()
    for i in range(200):
        assert not len(ear.sense(microphone.read(i / 10, 0.1, rng.choice([0, 0, 0.3, 1])))[0])
    beep = np.pad(np.sin(np.arange(16000) / 5), 8000)
    for samples in (beep, np.zeros(0), np.zeros(9000), np.ones(9000), rng.normal(size=90_000)):
        assert hear(SoundReading(samples=samples, rate=16000))[1].shape == (0, SOUND_SIZE)


def test_loudness_changes_nothing():
    loud = knocks()
    quiet = replace(loud, samples=loud.samples / 1000)
    np.testing.assert_allclose(hear(quiet)[1], hear(loud)[1], atol=0.01)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 96000])
@pytest.mark.parametrize("material", ["ceramic", "wood"])
def test_a_knock_is_known_at_another_rate(rate, material):
    learned = [hear(knocks(material=m))[1] for m in (material, "plastic")]
    (sound,) = hear(at_rate(knocks(material=material), rate))[1]
    assert np.isnan(sound[LEVELS].reshape(GRID)[:, BANDS[1:] > rate / 2]).all()
    right, wrong = Timbres(learned).evidence(sound)
    assert right > max(wrong, 0) + NAMED
    assert Timbres([sound[None]]).evidence(learned[0][0])[0] > NAMED


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: x[14400:],
        lambda x: x[14400:21000],
        lambda x: np.pad(x[14400:30000], 48000),
        lambda x: np.pad(x, 48000),
        lambda x: x + 0.2,
        lambda x: np.round(x / abs(x).max() * 127) / 128,
    ],
    ids=["trimmed", "short", "gated", "padded", "offset", "8-bit"],
)
def test_an_edited_knock_is_still_one_known_knock(edit):
    reading = knocks()
    (sound,) = hear(replace(reading, samples=edit(reading.samples)))[1]
    assert Timbres([hear(reading)[1]]).evidence(sound)[0] > NAMED


def test_every_setting_has_an_effect():
    faint = knocks(force=0.02)
    assert [len(hear(faint, sensitivity=s)[0]) for s in (0.1, 0.8)] == [0, 1]
    hum = 0.3 * np.sin(np.arange(48000) * 2 * np.pi * 400 / 48000)
    drowned = replace(faint, samples=knocks(force=0.5).samples + hum)
    assert [len(hear(drowned, num_patches=n)[0]) for n in (1, 15)] == [0, 1]
    levels = hear(knocks(), frequency_range=(500, 4000))[1][0, LEVELS].reshape(GRID)
    heard = ~np.isnan(levels).all(0)
    assert heard.any() and not heard[(BANDS[:-1] < 500) | (BANDS[1:] > 4000)].any()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("num_patches", [0, 2.5, 1000]),
        ("sensitivity", [-1, 2, np.nan, "high"]),
        ("frequency_range", [5, (900, 100), (1, 2, 3), (30000, 40000), (np.nan, 5000)]),
    ],
)
def test_bad_settings_are_named(name, values):
    for value in values:
        with pytest.raises(MontyError, match=name):
            SoundSensorModule(**{name: value})


def test_two_knocks_teach_one_object_and_strangers_stay_unknown():
    timbres = Timbres([SILENT, sounds("ceramic", 2, 0)])
    own = np.array([timbres.evidence(sound) for sound in sounds("ceramic", 10, 1)])
    assert (own[:, 0] == 0).all() and (own[:, 1] > NAMED).mean() >= 0.8
    for material in MATERIALS.keys() - {"ceramic"}:
        for sound in sounds(material, 3, 2):
            assert FLOOR <= timbres.evidence(sound)[1] < NAMED
    # Another ceramic thing passes for this one only where their loudest modes happen to meet.
    others = [sounds("ceramic", 1, 3, MUG * scale)[0] for scale in np.geomspace(1.1, 3, 20)]
    assert sum(timbres.evidence(sound)[1] > NAMED for sound in others) <= 2


def test_no_information_is_no_evidence():
    sound = sounds("wood", 1, 0)
    assert Timbres([]).evidence(sound[0]).shape == (0,)
    assert Timbres([sound]).evidence(np.full(SOUND_SIZE, np.nan)) == 0


def test_a_tap_is_worth_most_between_objects_that_sound_unlike():
    timbres = Timbres([sounds("glass", 5, 0), sounds("glass", 5, 1), sounds("wood", 5, 2), SILENT])
    assert timbres.contrast(0, 1) < 3 < 8 < timbres.contrast(0, 2) == timbres.contrast(2, 0)
    assert timbres.contrast(0, 3) == timbres.contrast(0, 0) == 0


def test_leaving_each_knock_out_matches_doing_so_one_by_one():
    points = np.random.default_rng(0).normal(size=(7, 12))
    slow = [timbre._distances(np.roll(points[1:], -i, axis=0), 0.3)[0] for i in range(6)]
    np.testing.assert_allclose(timbre._distances(points, 0.3)[1:], slow)


def test_the_benchmark_beats_its_baseline():
    scores = bench_knocks(seed=1, rounds=1)
    assert scores.mugs_named >= 0.9
    assert scores.many_objects.errors < scores.many_objects.baseline_errors


def test_every_sound_effect_is_heard_and_finds_itself(data):
    heard = [hear(read_wav(path)) for path in sorted((data / "audio").glob("*/*.wav"))]
    assert len(heard) == 85 and all(0 <= stamps[0] < 0.02 for stamps, _ in heard)
    timbres = Timbres([found[:1] for _, found in heard[::5]])
    for number, (_, found) in enumerate(heard[::5]):
        assert timbres.evidence(found[0]).argmax() == number
