"""Packets, the bus, calibrations and the arm, against virtual servos and the makers' SDKs."""

import errno
import json
import math
import os
import random
from dataclasses import replace

import pytest
import serial

from monty_ros.actions import Move
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.bus import Bus, BusError
from monty_ros.bodies.hardware.calibration import RADIANS, lerobot_folder, read_calibration
from monty_ros.bodies.hardware.control import PERIOD, Controller
from monty_ros.bodies.hardware.packets import Packet
from monty_ros.bodies.hardware.registers import DYNAMIXEL, FEETECH, TABLES
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.hil.servos import SERVOS, Sts3215
from monty_ros.bodies.hil.wire import Wire
from monty_ros.errors import MontyError
from monty_ros.evaluation.faults import rig_with

both = pytest.mark.parametrize("protocol", [*TABLES])
RIG = rig_with("feetech")


class Overheard(VirtualBus):
    def __init__(self, servos):
        super().__init__(servos)
        self.heard = b""

    def receive(self, data):
        self.heard += data
        return super().receive(data)


def wired(bus, rig=RIG, calibrated=True):
    arm = SerialArm(Bus(Wire(bus), TABLES[rig.servos.protocol]), rig)
    if calibrated:
        arm.use(bus.calibration(rig), arm.describe(), "of the test")
    return arm, arm.bus.port


def save(path, bus, joint="elbow_flex", **changes):
    joints = {name: each._asdict() for name, each in bus.calibration(RIG).items()}
    joints[joint] |= changes
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(joints))
    return path


def random_packets(rng, count):
    """They are rich in the bytes of headers."""
    alphabet = [0xFF, 0xFF, 0xFD, 0, *rng.randbytes(4)]
    return [
        Packet(rng.randrange(253), rng.randrange(256), bytes(rng.choices(alphabet, k=size)))
        for size in rng.choices(range(30), k=count)
    ]


@pytest.mark.parametrize(
    ("table", "packet", "frame"),
    [
        (FEETECH, Packet(1, 1, b""), "FF FF 01 02 01 FB"),
        (
            FEETECH,
            Packet(1, 3, b"\x1f" + FEETECH["homing_offset"].encode(-100)),
            "FF FF 01 05 03 1F 64 08 6B",
        ),
        (DYNAMIXEL, Packet(1, 1, b""), "FF FF FD 00 01 03 00 01 19 4E"),
        (
            DYNAMIXEL,
            Packet(1, 3, b"\x74\0" + DYNAMIXEL["goal"].encode(2048)),
            "FF FF FD 00 01 09 00 03 74 00 00 08 00 00 42 89",
        ),
    ],
)
def test_known_packets(table, packet, frame):
    assert table.framing.request(packet) == bytes.fromhex(frame)


@both
def test_packets_survive_being_cut_anywhere(protocol):
    framing, rng = TABLES[protocol].framing, random.Random(0)
    for _ in range(200):
        sent, got, rest = random_packets(rng, 4), [], b""
        stream = b"".join(map(framing.request, sent))
        while stream:
            cut = rng.randint(1, 20)
            packets, torn, rest = framing.scan(rest + stream[:cut])
            got, stream = got + packets, stream[cut:]
            assert not torn
        assert (got, rest) == (sent, b"")


@both
def test_a_packet_with_one_wrong_byte_never_passes_whole(protocol):
    framing, rng = TABLES[protocol].framing, random.Random(1)
    for packet in random_packets(rng, 300):
        frame = framing.request(packet)
        for at in range(len(frame)):
            spoiled = frame[:at] + bytes([frame[at] ^ rng.randrange(1, 256)]) + frame[at + 1 :]
            assert all(len(framing.request(p)) < len(frame) for p in framing.scan(spoiled).packets)


@both
def test_noise_breaks_neither_the_parser_nor_a_servo(protocol):
    bus, rng = VirtualBus.of(rig_with(protocol)), random.Random(2)
    for _ in range(1000):
        noise = b"".join(rng.choice([bus.framing.header, rng.randbytes(3)]) for _ in range(12))
        packets, _, rest = bus.framing.scan(noise)
        assert noise.endswith(rest) and all(bus.framing.request(p) in noise for p in packets)
        code, data = rng.choice([1, 2, 3, 4, 5, 0x82, 0x83, 9]), rng.randbytes(rng.randrange(9))
        bus.fall_silent()
        bus.receive(bus.framing.request(Packet(rng.choice([1, 0xFE]), code, data)) + noise)


@both
def test_no_lost_or_doubled_byte_gives_a_wrong_position(protocol):
    rig, rng = rig_with(protocol), random.Random(3)
    arm, wire = wired(bus := VirtualBus.of(rig), rig)
    for _ in range(1500):
        for servo in bus.servos:  # with 0xFF in it, a slipped packet is likeliest to pass
            servo.move_by_hand(rng.randrange(4096) | rng.choice([0, 0xFF]))
        place, copies = rng.random(), rng.choice([0, 2])

        def slip(data, place=place, copies=copies):
            at = int(place * len(data))
            return data[:at] + copies * data[at : at + 1] + data[at + 1 :]

        wire.inward.append(slip)
        for name, state in arm.read().items():
            assert state.position == arm.radians(name, bus.servos[arm.ids[name] - 1].position)


@both
def test_neither_an_echo_nor_a_late_reply_is_taken_for_an_answer(protocol):
    virtual = VirtualBus([servo := SERVOS[protocol](1, 1234)], echo=True)
    bus = Bus(wire := Wire(virtual), TABLES[protocol])
    assert bus.read(1, "position") == {"position": 1234}
    assert bus.find([1, 2]) == [1]
    virtual.echo, wire.delays = False, [0.03]
    assert bus.read_all([1], "position") == {}
    servo.move_by_hand(2000)
    assert bus.read(1, "position") == {"position": 2000}


def ours(protocol):
    """A write, a read, a sync write and a sync read."""
    virtual = Overheard([SERVOS[protocol](id) for id in (1, 2)])
    with virtual.terminal() as port, Bus.open(port, protocol, patience=10) as bus:
        bus.write(1, "homing_offset", -100)  # which it reads back
        bus.write(2, "torque", 1)
        bus.write_all("goal", {1: 2048, 2: 1023})
        answers = bus.read_all([1, 2], "position")
    return virtual.heard, [answer.values["position"] for answer in answers.values()]


def test_feetechs_sdk_drives_the_virtual_servos_with_our_bytes(monkeypatch):
    sdk = pytest.importorskip("scservo_sdk")
    monkeypatch.setattr(sdk.port_handler, "LATENCY_TIMER", 10_000)
    virtual = Overheard([Sts3215(1), Sts3215(2)])
    with virtual.terminal() as path:
        port = sdk.PortHandler(path)
        assert port.openPort()
        servos = sdk.sms_sts(port)
        assert servos.write2ByteTxRx(1, 31, servos.scs_toscs(-100, 11)) == (0, 0)
        assert servos.scs_tohost(servos.read2ByteTxRx(1, 31)[0], 11) == -100
        assert servos.write1ByteTxRx(2, 40, 1) == (0, 0)
        assert servos.read1ByteTxRx(2, 40) == (1, 0, 0)
        writer, reader = sdk.GroupSyncWrite(servos, 42, 2), sdk.GroupSyncRead(servos, 56, 2)
        for id, goal in (1, 2048), (2, 1023):
            writer.addParam(id, [*goal.to_bytes(2, "little")])
            reader.addParam(id)
        assert writer.txPacket() == reader.txRxPacket() == 0
        assert (virtual.heard, [reader.getData(id, 56, 2) for id in (1, 2)]) == ours("feetech")

        assert servos.ping(1) == (777, 0, 0)
        assert servos.RegWritePosEx(1, 3000, 500, 50) == (0, 0)
        assert servos.RegAction() == 0 == servos.ping(1)[1]
        virtual.servos[0].turn(1)
        assert servos.ReadPos(1) == (2148 + 500, 0, 0)
        virtual.servos[0]["faults"] = 0x20
        assert "Overload" in servos.getRxPacketError(servos.ReadPos(1)[2])
        port.closePort()


def test_robotis_sdk_drives_the_virtual_servos_with_our_bytes(monkeypatch):
    sdk = pytest.importorskip("dynamixel_sdk")
    monkeypatch.setattr(sdk.port_handler, "LATENCY_TIMER", 10_000)
    virtual, servos = Overheard([SERVOS["dynamixel"](id) for id in (1, 2)]), sdk.PacketHandler(2.0)
    with virtual.terminal() as path:
        port = sdk.PortHandler(path)
        assert port.openPort()
        assert servos.write4ByteTxRx(port, 1, 20, -100) == (0, 0)
        assert servos.read4ByteTxRx(port, 1, 20) == (2**32 - 100, 0, 0)
        assert servos.write1ByteTxRx(port, 2, 64, 1) == (0, 0)
        assert servos.read1ByteTxRx(port, 2, 64) == (1, 0, 0)
        writer = sdk.GroupSyncWrite(port, servos, 116, 4)
        reader = sdk.GroupSyncRead(port, servos, 132, 4)
        for id, goal in (1, 2048), (2, 1023):
            writer.addParam(id, [*goal.to_bytes(4, "little")])
            reader.addParam(id)
        assert writer.txPacket() == reader.txRxPacket() == 0
        assert (virtual.heard, [reader.getData(id, 132, 4) for id in (1, 2)]) == ours("dynamixel")

        assert servos.ping(port, 2) == (1060, 0, 0)
        virtual.servos[1].turn(1)
        assert servos.read4ByteTxRx(port, 2, 132) == (1023, 0, 0)
        assert servos.write4ByteTxRx(port, 2, 20, 5)[1] == sdk.ERRNUM_ACCESS
        assert servos.write4ByteTxRx(port, 2, 116, 5000)[1] == sdk.ERRNUM_DATA_LIMIT
        assert servos.write1ByteTxRx(port, 2, 98, 5) == (0, 0)
        virtual.servos[1].turn(0.2)  # in silence, so its watchdog trips
        assert servos.write4ByteTxRx(port, 2, 116, 900)[1] == sdk.ERRNUM_DATA_RANGE
        port.closePort()


def test_report_1_a_joint_outside_its_range_gets_no_goal():
    bus = VirtualBus.of(RIG)
    elbow = bus.servos[2]
    elbow["range_min"], elbow["range_max"] = 900, 3100
    elbow.move_by_hand(700)
    arm, wire = wired(bus)
    with pytest.raises(MontyError, match=r"elbow_flex is at 700.*Move it into its range"):
        Controller(arm, clock=wire.clock).enable()
    assert not any(servo["torque"] or servo["goal"] for servo in bus.servos)
    arm.bus.write(3, "goal", 700)  # what that has saved it from
    wire.wait(1)
    assert (elbow["torque"], elbow.position) == (1, 900)


@both
def test_report_2_an_enable_starts_from_where_the_arm_is(protocol):
    rig = rig_with(protocol)
    arm, wire = wired(bus := VirtualBus.of(rig), rig)
    controller, pan = Controller(arm, clock=wire.clock), bus.servos[0]
    pan.move_by_hand(1000)
    controller.enable()
    controller.command(Move({"shoulder_pan": -2}, 1))
    controller.stop("a test")
    arm.relax()
    pan.move_by_hand(2500)
    controller.enable()
    for _ in range(30):
        controller.cycle()
        wire.wait(PERIOD)
        assert (pan["torque"], pan.position, controller.stopped) == (1, 2500, "")


@pytest.mark.parametrize("position", [4368, -5])
def test_report_3_a_position_beyond_one_turn_is_refused(position):
    arm, _ = wired(bus := VirtualBus.of(RIG))
    bus.servos[1]["phase"] |= 0x10
    bus.servos[1].move_by_hand(position)
    assert FEETECH["position"].decode(b"\x05\x80", 56) == -5
    assert str(position) in arm.read()["shoulder_lift"].faults[0]
    with pytest.raises(MontyError, match=f"shoulder_lift reads {position}.*multi-turn"):
        arm.engage()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"homing_offset": 2114}, "shoulder_lift has a homing_offset of 2114.*multi-turn"),
        ({"range_min": 2, "range_max": 4094}, "shoulder_lift has a range of 4092.*4095/0"),
        ({"range_min": 1900, "range_max": 2100}, "both its ends"),
        ({"range_max": 4368}, "not in one turn"),
        ({"range_max": "3000"}, "whole number for its range_max"),
        ({"id": 3}, "is servo 3"),
    ],
)
def test_reports_3_and_4_an_unsound_calibration_is_refused(tmp_path, changes, cause):
    bus = VirtualBus.of(RIG)
    assert read_calibration(save(tmp_path / "a.json", bus), RIG)["wrist_roll"][3:] == (0, 4095)
    with pytest.raises(MontyError, match=cause):
        read_calibration(save(tmp_path / "b.json", bus, "shoulder_lift", **changes), RIG)


def test_report_5_a_wrong_supply_is_named_servo_by_servo():
    arm, _ = wired(bus := VirtualBus.of(RIG))
    for servo in bus.servos:
        servo["voltage"], servo["faults"] = 121, 1
    bus.servos[3]["firmware_minor"] = 9
    with pytest.raises(MontyError) as refusal:
        arm.engage()
    assert "wrist_flex (servo 4): 12.1 V, firmware 3.9, voltage fault" in str(refusal.value)
    assert str(refusal.value).count("firmware 3.10, voltage fault") == 5
    assert not any(servo["torque"] for servo in bus.servos)


@pytest.mark.parametrize("reply", [None, "FF 60 18 FB EF"])
def test_report_6_servos_that_share_an_id_are_suspected(reply):
    arm, wire = wired(VirtualBus([Sts3215(1) for _ in range(6)]), calibrated=False)
    wire.inward = [lambda _: bytes.fromhex(reply)] * 9 if reply else []
    with pytest.raises(BusError, match=r"1 \(shoulder_pan\), 2 .*6 \(gripper\).*duplicate IDs"):
        arm.describe()
    assert wire.now < 1


def test_report_7_an_overload_stops_the_arm_and_the_rest_are_still_held():
    arm, wire = wired(bus := VirtualBus.of(RIG))
    controller, (pan, *_, gripper) = Controller(arm, clock=wire.clock), bus.servos
    controller.enable()
    controller.command(Move({"shoulder_pan": 1}, 1))
    for _ in range(4):
        controller.cycle()
        wire.wait(PERIOD)
    gripper["faults"] = 0x20
    wire.inward.append(lambda replies: setattr(gripper, "answers", False) or replies)
    wire.outward += [bytes, bytes, lambda hold: pan.__setitem__("goal", 0) or hold]
    controller.cycle()
    assert controller.stopped == "gripper reports overload."
    held = pan["goal"]
    for _ in range(20):
        controller.command(Move({"shoulder_pan": 1}, 1))
        controller.cycle()
        wire.wait(PERIOD)
    assert 0 < arm.radians("shoulder_pan", held) < 0.1 and pan.position == held
    assert all(servo["torque"] for servo in bus.servos)


def test_report_9_zero_is_mid_range_unless_the_rig_says_otherwise():
    bus = VirtualBus.of(RIG)
    for servo in bus.servos:
        servo.move_by_hand((servo["range_min"] + servo["range_max"]) // 2 + 100)
    other = replace(RIG.servos, signs={"elbow_flex": -1}, offsets={"elbow_flex": math.pi / 2})
    usual, turned = (wired(bus, rig)[0].positions() for rig in (RIG, replace(RIG, servos=other)))
    assert usual["elbow_flex"] == pytest.approx(math.radians(100 * 360 / 4095))
    assert turned["elbow_flex"] == pytest.approx(math.pi / 2 - 100 * RADIANS)
    assert turned["wrist_flex"] == usual["wrist_flex"]
    assert not any(servo["torque"] for servo in bus.servos)


def test_the_calibration_that_the_servos_hold_is_found_where_lerobot_keeps_it(
    tmp_path, monkeypatch
):
    for name in "HF_LEROBOT_HOME", "HF_LEROBOT_CALIBRATION":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    arm, _ = wired(bus := VirtualBus.of(RIG), calibrated=False)
    with pytest.raises(MontyError, match=r"no calibration in .*monty calibrate joints"):
        arm.load_calibration()
    folder = tmp_path / "lerobot/calibration/robots"
    save(folder / "so101_follower/another.json", bus, homing_offset=5)
    (folder / "so101_follower/broken.json").write_text("{")
    own = save(folder / "so_follower/mine.json", bus)
    assert arm.load_calibration().calibration_file == own
    assert arm.load_calibration("mine").calibration_file == own
    with pytest.raises(MontyError, match="homing_offset of elbow_flex is 5 there"):
        arm.load_calibration("another")
    monkeypatch.setenv("HF_LEROBOT_HOME", "/a")
    assert str(lerobot_folder()) == "/a/calibration/robots"
    monkeypatch.setenv("HF_LEROBOT_CALIBRATION", "/b")
    assert str(lerobot_folder()) == "/b/robots"


def test_a_missing_busy_forbidden_or_unplugged_port_has_its_cure(tmp_path, monkeypatch):
    with pytest.raises(MontyError, match="Plug it in"):
        SerialArm.open(tmp_path / "ttyACM0", RIG)
    with VirtualBus.of(RIG).terminal() as port:
        arm = SerialArm.open(port, RIG)
        with pytest.raises(MontyError, match=r"in use.*fuser"):
            SerialArm.open(port, RIG)
    with arm, pytest.raises(BusError, match="USB cable"):
        arm.describe()

    def forbid(*_, **__):  # root, as in CI, may open any file
        raise serial.SerialException(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr(serial, "Serial", forbid)
    with pytest.raises(MontyError, match="dialout"):
        SerialArm.open(port, RIG)
