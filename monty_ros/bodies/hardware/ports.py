"""Serial ports: finding them, and opening one or saying why that cannot be done."""

import errno
from pathlib import Path

import serial
from serial.tools.list_ports import comports

from monty_ros.errors import MontyError

BUSY = (
    "The port {port} is in use. Stop the program that has it (`fuser -v {port}` names it), "
    "such as another monty, LeRobot, a serial monitor or ModemManager."
)
FORBIDDEN = (
    "You may not open {port}. Join its group with `sudo usermod -aG dialout $USER`, "
    "then log out and in."
)
CURES: dict[int | None, str] = {
    errno.ENOENT: "There is no device at {port}. Plug it in, or find its port with `monty doctor`.",
    errno.EACCES: FORBIDDEN,
    errno.EPERM: FORBIDDEN,
    errno.EBUSY: BUSY,
    errno.EAGAIN: BUSY,
}


def list_ports() -> dict[str, str]:
    """The USB serial ports, each with its maker's description."""
    return {port.device: port.description for port in sorted(comports()) if port.vid is not None}


def open_port(port: str | Path, baud: int) -> serial.Serial:
    """A port that nobody else may lock, and whose reads never wait."""
    try:
        return serial.Serial(str(port), baud, timeout=0, exclusive=True)
    except (OSError, ValueError) as error:
        other = "Cannot use {port} as a serial port ({error}). `monty doctor` lists the ports."
        cure = CURES.get(getattr(error, "errno", None), other)
        raise MontyError(cure.format(port=port, error=error)) from error
