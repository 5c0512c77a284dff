"""The compiled firmware in simavr, its driver, and the frames between them."""

import errno
import fcntl
import os
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
import serial
from boards import connect, need_toolchain, new_board

from monty_ros.bodies.hardware import fingertip_frames as wire
from monty_ros.bodies.hardware import ports
from monty_ros.bodies.hardware.fingertip import Fingertip, TaxelCalibration
from monty_ros.bodies.hardware.ports import open_port
from monty_ros.bodies.hil import board as boards
from monty_ros.bodies.twin.realism import IDEAL
from monty_ros.components.resources import FIRMWARE
from monty_ros.errors import MontyError
from monty_ros.evaluation.fingertip_faults import bench_link
from monty_ros.geometry import unit
from monty_ros.senses.touch import TouchSensorModule

HERE = np.eye(4)


@pytest.fixture
def board():
    with new_board() as board:
        yield board


@pytest.fixture
def finger(board):
    with connect(board) as finger:
        assert not any(run(board, finger, 0.3))  # by now the tapper may fire
        yield finger


def run(board, finger, seconds):
    reasons = []
    for _ in range(round(seconds * 100)):
        board.advance(0.01)
        reasons.append(finger.poll())
    return reasons


def send(finger, data):
    finger._link.write(data)


def encode(sequence, counts, version=wire.VERSION):
    """A slow reference for the firmware's packing."""
    packed = b""
    for a, b, c, d in np.reshape(counts, (-1, 4)).tolist():
        high = (a >> 8) * 64 + (b >> 8) * 16 + (c >> 8) * 4 + (d >> 8)
        packed += bytes([a % 256, b % 256, c % 256, d % 256, high])
    return wire.seal(struct.pack("<IBBB", sequence, 0, 0, 0) + packed, version)


def random_counts(rng):
    """Rich in the bytes that must be escaped."""
    awkward = rng.choice([0xC0, 0xDB, 0xDC, 0xDD, 0x3C0], wire.TAXELS)
    return np.where(rng.random(wire.TAXELS) < rng.random(), awkward, rng.integers(1024, size=128))


def in_chunks(data, rng):
    parser, cuts = wire.Parser(), np.sort(rng.integers(len(data), size=rng.integers(60)))
    pieces = (data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True))
    return [frame for piece in pieces for frame in parser.feed(piece)]


@pytest.mark.parametrize("seed", range(20))
def test_frames_survive_any_chunking_and_any_noise_between_them(seed):
    rng = np.random.default_rng(seed)
    sent = [(int(rng.integers(2**32)), random_counts(rng).tolist()) for _ in range(20)]
    data = b"".join(rng.bytes(rng.choice([0, 1, 9, 2000])) + encode(*frame) for frame in sent)
    assert [(f.sequence, f.counts.tolist()) for f in in_chunks(data, rng)] == sent


def test_damage_to_any_byte_gives_no_wrong_frame_and_spares_the_next():
    rng = np.random.default_rng(0)
    frame, after = encode(1, random_counts(rng)), encode(2, random_counts(rng))
    both = wire.Parser().feed(frame + after)
    for at in range(1, len(frame) - 1):
        flips = [bytes([frame[at] ^ 1 << bit]) for bit in range(8)]
        for part in b"", 2 * frame[at : at + 1], *flips:
            found = wire.Parser().feed(frame[:at] + part + frame[at + 1 :] + after)
            assert found in (both[1:], both)  # an escape that loses its second byte means the same


def test_noise_gives_no_frame_and_is_not_hoarded():
    parser, rng = wire.Parser(), np.random.default_rng(0)
    assert not any(parser.feed(rng.bytes(10_000)) for _ in range(100))
    assert not any(parser.feed(bytes(10_000)) for _ in range(100))
    assert len(parser._rest) < 1000
    assert len(parser.feed(encode(0, np.zeros(128, int)))) == 1


def test_the_firmware_sends_200_frames_a_second_even_if_every_byte_is_escaped(board, finger):
    board._millivolts = lambda _: np.full(128, 941, "<u2").tobytes()
    frames = finger.frames
    assert not any(run(board, finger, 1))
    assert (finger.frame.counts == 0xC0).all()
    assert (finger.frames - frames, finger.lost) == (200, 0)


def test_each_taxel_reads_its_own_input(board, finger):
    millivolts = np.random.default_rng(0).integers(5001, size=128)
    board._millivolts = lambda _: millivolts.astype("<u2").tobytes()
    run(board, finger, 0.02)
    assert finger.frame.counts.tolist() == (millivolts * 1023 // 5000).tolist()


@pytest.mark.parametrize("newtons", [0.012, 0.1, 2, 5])
def test_force_is_measured_from_a_graze_to_past_the_limit(board, finger, newtons):
    assert finger.force == 0
    for way in unit(np.random.default_rng(0).normal(size=(10, 3))):
        board.press([(0.005 * way, newtons, 0)], HERE)
        run(board, finger, 0.02)
        assert finger.force == pytest.approx(newtons, rel=0.05, abs=0.003)
        board.press([], HERE)
        run(board, finger, 0.1)


def test_a_touch_gives_its_place_its_normal_and_its_stiffness(board, finger):
    def touch(place, stiffness):
        module, felt = TouchSensorModule(), None
        for force in 0, 0.12:
            board.press([(place, force, force / stiffness)], HERE)
            run(board, finger, 0.02)
            felt = module.sense(finger.read(board.clock(), HERE)).surface
        return felt["weight"] @ felt["location"], felt["normal"][0], felt["stiffness"][0]

    ways = unit(np.random.default_rng(0).normal((0, 0, 1), 0.6, (20, 3)))
    soft, hard = ([touch(0.005 * way, stiffness) for way in ways] for stiffness in (300, 1e5))
    for way, (place, normal, _) in zip(ways, hard, strict=True):
        assert np.linalg.norm(place - 0.005 * way) < 3e-4
        assert normal @ way < -np.cos(np.radians(4))
    assert np.median([stiffness for *_, stiffness in soft]) == pytest.approx(300, rel=0.15)
    assert min(stiffness for *_, stiffness in hard) > 1200
    place, normal, stiffness = touch(np.array([0.002, 0, -0.02]), 300)
    assert np.linalg.norm(place - (0.002, 0, -0.02)) < 0.002
    assert normal[0] < -0.95 and np.isnan(stiffness)


def test_an_uncalibrated_finger_claims_no_stiffness():
    with new_board(realism=IDEAL) as board, connect(board, TaxelCalibration()) as finger:
        assert finger.read(0, HERE).blur is None


def test_a_tap_fires_once_though_its_first_commands_are_lost(board, finger):
    heard = []
    board.on_tap, board.mangle = lambda: heard.append(1), lambda data: data * (len(data) > 30)
    finger.tap()
    run(board, finger, 0.03)
    assert not heard
    board.mangle = bytes
    run(board, finger, 1)
    assert (heard, board.pulses) == ([1], 1)
    assert board.energised == pytest.approx(0.008, abs=1e-4)


def test_the_firmware_bounds_the_solenoid_whatever_the_host_asks(board, finger):
    send(finger, wire.tap_command(finger.frame.sequence, 255))
    run(board, finger, 0.3)
    assert 0.0195 < board.energised <= 0.02
    frames = finger.frames
    for _ in range(300):
        send(finger, 8 * wire.tap_command(finger.frame.sequence, 255))
        assert run(board, finger, 0.01) == [None]
    assert board.pulses == 13 and board.energised <= 13 * 0.02
    assert finger.frames - frames == 600


def test_no_other_command_fires_it(board, finger):
    rng = np.random.default_rng(0)
    wrong = [
        lambda now: wire.tap_command(now - 25, 8),
        lambda now: wire.tap_command(now + 25, 8),
        lambda now: wire.tap_command(now, 0),
        lambda now: wire.seal(struct.pack("<IB", now, 8), version=2),
        lambda now: wire.seal(struct.pack("<IBB", now, 8, 8)),
        lambda now: wire.tap_command(now, 8).replace(b"\x00\x08", b"\x00\x09"),
        *[lambda _: rng.bytes(50)] * 50,
    ]
    for command in wrong:
        send(finger, command(finger.frame.sequence))
        assert not any(run(board, finger, 0.02))
    assert board.pulses == 0
    while (finger.frame.sequence & 0xFE) != 0xC0:  # so that the command holds an escape
        run(board, finger, 0.01)
    send(finger, wire.tap_command(finger.frame.sequence & ~1, 8))
    run(board, finger, 0.02)
    assert board.pulses == 1


def test_the_watchdog_ends_a_hang_and_lets_go_of_the_solenoid(board, finger):
    send(finger, wire.tap_command(finger.frame.sequence, 20))
    run(board, finger, 0.01)
    board.hang()
    assert any("restarted" in reason for reason in filter(None, run(board, finger, 0.05)))
    assert not any(run(board, finger, 0.5))
    assert board.pulses == 1 and board.energised < 0.03


def test_the_button_stops_the_robot_and_the_solenoid(board, finger):
    send(finger, wire.tap_command(finger.frame.sequence, 20))
    run(board, finger, 0.01)
    board.button = True
    assert all("button" in reason for reason in run(board, finger, 0.5))
    assert 0 < board.energised < 0.011
    send(finger, wire.tap_command(finger.frame.sequence, 8))
    run(board, finger, 0.05)
    board.button = False
    assert run(board, finger, 0.2)[-1] is None and board.pulses == 1


def test_a_press_is_heard_though_every_frame_of_it_is_lost(board, finger):
    board.button, board.mangle = True, lambda _: b""
    board.advance(0.0005)
    board.button = False
    assert run(board, finger, 0.02) == [None, None]
    board.mangle = bytes
    first, *later = run(board, finger, 0.05)
    assert "button" in first and not any(later)


def test_report_25_nothing_is_sent_until_a_board_that_opening_restarted_speaks(board):
    """For two seconds a bootloader ignores all, and makes noise. Then the count starts again."""
    rng, written = np.random.default_rng(0), []

    def bootloader(data):
        if data is not board.said:
            written.append(data)
            return data
        return rng.bytes(7) if board.clock() <= 2.3 else data

    board.advance(0.3)
    board.mangle, advance = bootloader, board.advance

    def sleep(seconds):
        if board.clock() < 2.3:
            board.reset()
        advance(seconds)

    with Fingertip(board.port, clock=board.clock, sleep=sleep) as finger:
        assert board.clock() > 2.3 and finger.frame.sequence < 5
        assert not any(run(board, finger, 0.5))
        assert (written, board.pulses) == ([], 0)
        finger.tap()
        board.reset()
        first, *later = run(board, finger, 1)
        assert "restarted" in first and not any(later)
        assert board.pulses == 0
        finger.tap()
        run(board, finger, 0.05)
        assert board.pulses == 1


def test_it_is_found_again_when_plugged_back_in(board, finger):
    board.unplug()
    finger.tap()
    assert all("unplugged" in reason for reason in run(board, finger, 1))
    board.plug()
    assert run(board, finger, 1)[-1] is None and board.pulses == 0


def test_seeded_faults_give_no_wrong_frame_no_stray_tap_and_no_late_stop():
    need_toolchain()
    found = bench_link(500, seed=7)
    assert found.stops_due > 40 and found.taps > 15
    assert found.slowest_stop_ms < 100 and found.longest_tap_ms <= 8
    assert found.wrong_frames == found.unasked_taps == found.never_recovered == 0


def test_a_silent_board_and_another_version_are_told_apart(board):
    board.mangle = lambda _: b""
    with pytest.raises(MontyError, match=r"No fingertip answers.*flash PORT="):
        connect(board)
    board.mangle = lambda _: encode(0, np.zeros(128, int), version=2)
    with pytest.raises(MontyError, match=r"version 2.*Flash it again"):
        connect(board)


def test_a_port_that_cannot_be_opened_gets_its_cure(board, finger, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    cures = {
        board.port: "in use",
        tmp_path / "ttyUSB0": "Plug it in",
        tmp_path / "notes.txt": "as a",
    }
    for port, cure in cures.items():
        with pytest.raises(MontyError, match=cure):
            open_port(port, wire.BAUD)

    def forbidden(*_):  # file modes would not stop root
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(MontyError, match="usermod -aG dialout"):
        patch.setattr(serial.serialposix.os, "open", forbidden)
        open_port(board.port, wire.BAUD)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_port_is_not_shared_with_a_program_that_takes_no_lock(board, monkeypatch):
    monkeypatch.setattr(ports, "PSEUDO", "none")  # so that the board's passes for a real one
    with (
        serial.Serial(board.port) as theirs,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=theirs) as other,
        pytest.raises(MontyError, match=rf"in use by cat \(process {other.pid}\)"),
    ):
        open_port(board.port, wire.BAUD)
    with open_port(board.port, wire.BAUD) as ours:
        tiocgexcl = 0x80045440  # whether the kernel refuses it to all but root
        assert any(fcntl.ioctl(ours, tiocgexcl, bytes(4)))


def test_a_missing_toolchain_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MontyError, match=r"apt-get install .*gcc-avr"):
        boards.build()


def test_one_command_builds_it_with_no_warning_and_one_flashes_it(tmp_path):
    need_toolchain()
    source = shutil.copytree(FIRMWARE, tmp_path / "firmware", ignore=lambda *_: ["build"])
    (avrdude := tmp_path / "avrdude").write_text('#!/bin/sh\necho "$@"\n')
    avrdude.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def make(*words):
        return subprocess.run(["make", "-s", *words], cwd=source, env=env, capture_output=True)

    assert make().stderr == b""
    assert (source / "build/fingertip.hex").read_text().startswith(":")
    assert b"PORT=" in make("flash").stderr
    assert b"-P nano -b 115200 -D -U flash:w:build/" in make("flash", "PORT=nano").stdout
