"""The register tables of Feetech's STS3215 and of Dynamixel's X series."""

from dataclasses import dataclass
from typing import NamedTuple

from monty_ros.bodies.hardware.packets import Dynamixel, Feetech, Framing

TICKS = 4096  # a turn


class Register(NamedTuple):
    address: int
    size: int = 1
    sign_bit: int = 0  # of a sign and a magnitude
    complement: bool = False  # two's

    def encode(self, value: int) -> bytes:
        if self.sign_bit:
            if abs(value) >> self.sign_bit:
                raise OverflowError(f"{value} does not fit in {self.sign_bit} bits and a sign")
            value = abs(value) | (value < 0) << self.sign_bit
        return value.to_bytes(self.size, "little", signed=self.complement)

    def decode(self, block: bytes | bytearray, start: int = 0) -> int:
        """From a block of registers that begins at the address `start`."""
        at = self.address - start
        value = int.from_bytes(block[at : at + self.size], "little", signed=self.complement)
        if self.sign_bit and value >> self.sign_bit & 1:
            return -(value ^ 1 << self.sign_bit)
        return value


@dataclass(frozen=True, eq=False)
class Table:
    """A family of servos. Voltage is in 0.1 V, load in 0.1%, and temperature in °C."""

    framing: Framing
    registers: dict[str, Register]
    models: dict[int, str]
    faults: dict[int, str]  # by bit of the register `faults`
    position_modes: tuple[int, ...]
    speed_unit: float  # ticks a second
    acceleration: int  # about 38 rad/s², in its own unit; 0 would be no limit
    offset_sign: int  # with which the homing offset enters a position
    largest_offset: int

    def __getitem__(self, name: str) -> Register:
        return self.registers[name]

    def name_faults(self, bits: int) -> tuple[str, ...]:
        return tuple(self.faults.get(1 << n, f"bit {n}") for n in range(8) if bits >> n & 1)


FEETECH = Table(
    Feetech(),
    {
        "firmware": Register(0),
        "firmware_minor": Register(1),
        "model": Register(3, 2),
        "id": Register(5),
        "baud": Register(6),
        "reply_level": Register(8),
        "range_min": Register(9, 2),
        "range_max": Register(11, 2),
        "max_temperature": Register(13),
        "max_voltage": Register(14),
        "min_voltage": Register(15),
        "phase": Register(18),
        "homing_offset": Register(31, 2, sign_bit=11),
        "mode": Register(33),
        "torque": Register(40),
        "acceleration": Register(41),
        "goal": Register(42, 2, sign_bit=15),
        "speed_limit": Register(46, 2, sign_bit=15),
        "lock": Register(55),
        "position": Register(56, 2, sign_bit=15),
        "load": Register(60, 2, sign_bit=10),
        "voltage": Register(62),
        "temperature": Register(63),
        "faults": Register(65),
    },
    models={777: "STS3215"},
    faults={1: "voltage", 2: "encoder", 4: "temperature", 8: "current", 0x20: "overload"},
    position_modes=(0,),
    speed_unit=1.0,
    acceleration=254,
    offset_sign=-1,
    largest_offset=2047,
)

DYNAMIXEL = Table(
    Dynamixel(),
    {
        "model": Register(0, 2),
        "firmware": Register(6),
        "id": Register(7),
        "baud": Register(8),
        "drive_mode": Register(10),
        "mode": Register(11),
        "homing_offset": Register(20, 4, complement=True),
        "max_temperature": Register(31),
        "max_voltage": Register(32, 2),
        "min_voltage": Register(34, 2),
        "range_max": Register(48, 4),
        "range_min": Register(52, 4),
        "torque": Register(64),
        "reply_level": Register(68),
        "faults": Register(70),
        "watchdog": Register(98, complement=True),
        "acceleration": Register(108, 4),
        "speed_limit": Register(112, 4),
        "goal": Register(116, 4, complement=True),
        "load": Register(126, 2, complement=True),  # current, on models that sense it
        "position": Register(132, 4, complement=True),
        "voltage": Register(144, 2),
        "temperature": Register(146),
    },
    models={1060: "XL430-W250", 1020: "XM430-W350", 1190: "XL330-M077", 1200: "XL330-M288"},
    faults={1: "voltage", 4: "temperature", 8: "encoder", 0x10: "current", 0x20: "overload"},
    position_modes=(3, 4, 5),
    speed_unit=0.229 * TICKS / 60,
    acceleration=100,
    offset_sign=1,
    largest_offset=1_044_479,
)

TABLES = {"feetech": FEETECH, "dynamixel": DYNAMIXEL}
