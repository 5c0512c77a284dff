"""Serial ports: finding them, and opening one or saying why that cannot be done."""

import errno
import fcntl
import os
import termios
from contextlib import suppress
from glob import glob
from pathlib import Path

import serial
from serial.tools.list_ports import comports

from monty_ros.errors import MontyError

PSEUDO = "/dev/pts/"  # whoever makes a pseudo-terminal keeps it open, without using it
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
    """A port that nobody else has, or can open from now on. Its reads never wait.

    A lock would not do: LeRobot and most serial monitors neither take one nor heed it.
    """
    device = os.path.realpath(port)
    real = not device.startswith(PSEUDO)
    if real and (holder := _holder(device)):
        raise MontyError(f"The port {port} is in use by {holder}. Stop that program first.")
    try:
        link = serial.Serial(str(port), baud, timeout=0, exclusive=True)
        if real:
            fcntl.ioctl(link.fileno(), termios.TIOCEXCL)
    except (OSError, ValueError, termios.error) as error:
        other = "Cannot use {port} as a serial port ({error}). `monty doctor` lists the ports."
        cure = CURES.get(getattr(error, "errno", None), other)
        raise MontyError(cure.format(port=port, error=error)) from error
    return link


def _holder(device: str) -> str | None:
    """Another process that has it open, among those that this user may look into."""
    # Unlike pathlib's, this glob goes on when a process ends under it.
    for file in map(Path, glob("/proc/[0-9]*/fd/*") if os.access(device, os.F_OK) else ()):  # noqa: PTH207
        process = file.parents[1]
        with suppress(OSError):  # it has been closed since
            if str(file.readlink()) == device and process.name != str(os.getpid()):
                return f"{(process / 'comm').read_text().strip()} (process {process.name})"
    return None
