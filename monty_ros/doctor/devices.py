"""Checks of the devices that are plugged into this computer."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from monty_ros.bodies.hardware import fingertip_frames as wire
from monty_ros.bodies.hardware import ports, saved
from monty_ros.bodies.hardware.arm import SerialArm, ServoInfo
from monty_ros.bodies.hardware.bus import Bus
from monty_ros.bodies.hardware.fingertip import PRESSED, Fingertip, conductances
from monty_ros.bodies.hardware.microphone import Microphone
from monty_ros.bodies.hardware.realsense import RealSense
from monty_ros.doctor.findings import Finding, check
from monty_ros.errors import MontyError
from monty_ros.motor.rig import CameraMount, Rig

PATIENCE = 0.2  # seconds for a servo's reply
LISTEN = 0.5  # seconds that a stream is followed for
MOST_LOST = 0.02  # of the fingertip's frames
SHORTED = 1.0  # a taxel's conductance at rest, in units of its column's resistor
SERVO_CURES = {
    "voltage": "Use a supply that suits it: an STS3215 is made for 7.4 V or for 12 V.",
    "temperature": "Switch it off, and let it cool.",
    "overload": "Free the joint, and switch the arm off and on.",
}


def search(rig: Rig) -> Generator[Finding, None, tuple[str | None, str | None]]:
    """Try each USB serial port, and return the arm's and the fingertip's."""
    found: dict[str, str] = {}
    for port, description in ports.list_ports().items():
        try:
            what = _identify(port, rig)
        except MontyError as error:
            yield Finding("warning", "port", str(error))
            continue
        if what and found.setdefault(what, port) == port:
            option = "--port" if what == "arm" else "--finger-port"
            yield Finding("ok", "port", f"The {what} is at {option} {port} ({description}).")
        else:
            has = f"a second {what}: name it to check it" if what else "nothing that answers"
            yield Finding("skipped", "port", f"{port} ({description}) has {has}.")
    if rig.servos and "arm" not in found:
        cure = (
            "Plug in its USB cable and its power. If its port is listed above, name that with "
            "--port. On Ubuntu, brltty takes CH340 ports away: sudo apt-get remove brltty"
        )
        yield Finding("fault", "arm", f"No arm was found. {cure}")
    if rig.finger and "fingertip" not in found:
        cure = "Plug it in. If its port is listed above, name that with --finger-port."
        yield Finding("warning", "fingertip", f"None was found, so there is no touch. {cure}")
    return found.get("arm"), found.get("fingertip")


@check("arm")
def check_arm(
    robot: str | Path, port: str | Path, calibration: str | Path | None
) -> Iterator[Finding]:
    rig = Rig.load(robot)
    with suppress(MontyError):  # `check_mount` reports it
        rig = saved.rig(robot)
    with SerialArm.open(port, rig, PATIENCE) as arm:
        infos = arm.describe()
        yield from (_servo(info, rig) for info in infos)
        if any(info.model == "STS3215" and info.firmware == "3.9" for info in infos):
            cure = "Update every servo with Feetech's FD program."
            yield Finding("warning", "firmware", f"Version 3.9 can garble replies. {cure}")
        elif len({i.model for i in infos}) < len({(i.model, i.firmware) for i in infos}):
            cure = "Update them all to one version, with their maker's program."
            yield Finding("warning", "firmware", f"The servos' versions differ. {cure}")
        yield from _check_joints(arm, infos, calibration or saved.joints(robot))
        with suppress(MontyError):  # `check_mount` reports it
            if rig.camera and arm.calibration and saved.is_stale(robot, arm.calibration):
                yield Finding("fault", "hand-eye", saved.STALE)


@check("fingertip")
def check_fingertip(robot: str | Path, port: str | Path) -> Iterator[Finding]:
    with Fingertip(port, Rig.load(robot).finger) as finger:
        finger.poll()
        frames, lost, start, events = finger.frames, finger.lost, finger.clock(), set()
        while (seconds := finger.clock() - start) < LISTEN:
            finger.sleep(0.01)
            events.add(finger.poll())
    frames, lost = finger.frames - frames, finger.lost - lost
    about = (
        f"Protocol {wire.VERSION}, {wire.TAXELS} taxels, {frames / seconds:.0f} frames a second."
    )
    if not frames or lost > MOST_LOST * frames or finger.restarts:
        cure = "Use a short USB cable with no hub, and give the solenoid a supply of its own."
        harm = f"Frames lost: {lost}. Restarts: {finger.restarts}."
        yield Finding("fault", "fingertip", f"{about} {harm} {cure}")
    else:
        yield Finding("ok", "fingertip", about)
    if PRESSED in events:
        cure = "Release it. It must be a normally closed one, from D2 to ground."
        yield Finding("fault", "button", f"{PRESSED.capitalize()}. {cure}")
    if len(shorted := np.flatnonzero(conductances(finger.frame.counts)[0] > SHORTED)):
        places = ", ".join(f"row {n // wire.COLUMNS} on A{n % wire.COLUMNS}" for n in shorted[:4])
        cure = "Keep the finger clear, and look for a short or a missing resistor."
        yield Finding("fault", "taxels", f"{len(shorted)} are pressed hard: {places}. {cure}")
    yield from _check_taxels(robot)


@check("hand-eye")
def check_mount(robot: str | Path) -> Iterator[Finding]:
    rig, file = saved.rig(robot), saved.file(robot, "hand-eye")
    joints, cure = saved.joints(robot), "Run `monty calibrate hand-eye`."
    if not (rig.camera and rig.joints):
        return
    if not file.exists():
        barred = "" if rig.camera.measured else ", so a serial arm may not move"
        yield Finding(
            "warning", "hand-eye", f"The camera's place is only the rig's{barred}. {cure}"
        )
    elif joints and joints.stat().st_mtime > file.stat().st_mtime:
        yield Finding("warning", "hand-eye", f"The joints have been calibrated since. {cure}")
    else:
        yield Finding("ok", "hand-eye", f"Calibrated, in {file}.")


@check("camera")
def check_camera(mount: CameraMount) -> Iterator[Finding]:
    try:
        camera = RealSense()
    except MontyError as error:
        raise MontyError(f"{error} For another camera, start its ROS driver.") from error
    with closing(camera):
        frame = camera.read(wait=3)
    if frame is None:
        raise MontyError(f"{camera.name} gives no frames. Use a USB 3 port and cable.")
    (height, width), seen = frame.depth.shape, np.mean(frame.depth > 0)
    about = f"{camera.name}, firmware {camera.firmware}, {width}x{height}, {seen:.0%} with depth."
    if camera.usb.startswith("2"):
        yield Finding("warning", "camera", f"{about} It is on USB 2. Use a USB 3 port and cable.")
    elif seen < 0.2:
        cure = f"Uncover it, and face it at something over {mount.min_range} m away."
        yield Finding("warning", "camera", f"{about} {cure}")
    else:
        yield Finding("ok", "camera", about)


@check("microphone", "warning")
def check_microphone() -> Iterator[Finding]:
    with closing(Microphone()) as microphone:
        time.sleep(LISTEN)
        sound = microphone.read()
    if sound is None or not sound.samples.any():
        raise MontyError(f"{microphone.name} is silent. Unmute it, or make another the default.")
    level = 20 * math.log10(np.abs(sound.samples).max())
    about = f"{microphone.name}, {microphone.rate} Hz, peaks at {level:.0f} dB."
    if level > -1:
        raise MontyError(f"{about} It clips: turn its gain down.")
    yield Finding("ok", "microphone", about)


def _identify(port: str, rig: Rig) -> str | None:
    ports.open_port(port, wire.BAUD).close()  # so that a port which cannot be had says why
    if rig.finger:
        with suppress(MontyError), Fingertip(port):
            return "fingertip"
    if servos := rig.servos:
        with Bus.open(port, servos.protocol, servos.baud, PATIENCE) as bus:
            return "arm" if bus.find({1, *servos.ids.values()}, tries=1) else None
    return None


def _servo(info: ServoInfo, rig: Rig) -> Finding:
    about = f"{info}. {info.model}, {info.temperature} °C, torque {'on' if info.torque else 'off'}."
    faults = {*info.faults, *["temperature"] * (info.temperature > rig.limits.temperature)}
    cures = {SERVO_CURES.get(fault, "Switch the arm off and on.") for fault in faults}
    return Finding("fault" if faults else "ok", "servo", " ".join([about, *sorted(cures)]))


@check("joints")
def _check_joints(
    arm: SerialArm, infos: list[ServoInfo], calibration: str | Path | None
) -> Iterator[Finding]:
    arm.load_calibration(calibration)
    yield Finding("ok", "joints", f"The servos agree with {arm.calibration_file or 'the rig'}.")
    for info in infos:
        if not info.range_min <= info.position <= info.range_max:
            cure = "Move it into its range by hand."
            yield Finding("fault", "joints", f"{info.joint} is outside its range. {cure}")
    rig, positions = arm.rig, arm.positions()
    pose = ", ".join(f"{name} {math.degrees(q):.0f}°" for name, q in positions.items())
    if sensor := "finger" if rig.finger else "camera" if rig.camera else None:
        x, y, z = 1000 * rig.pose(f":{sensor}", rig.ordered(positions))[:3, 3]
        pose += f". So the {sensor} is {x:.0f} mm ahead, {y:.0f} left and {z:.0f} up"
    cure = "If it is not so, set servos.signs and servos.offsets in the rig."
    yield Finding("ok", "pose", f"{pose}. {cure}")


@check("taxels")
def _check_taxels(robot: str | Path) -> Iterator[Finding]:
    if saved.taxels(robot):
        yield Finding("ok", "taxels", f"Calibrated, in {saved.file(robot, 'taxels')}.")
    else:
        cure = "Run `monty calibrate taxels`."
        yield Finding("warning", "taxels", f"Forces are a guess, and stiffness is not felt. {cure}")
