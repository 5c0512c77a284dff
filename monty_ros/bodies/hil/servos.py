"""Virtual servos, register by register, with the bad habits of real ones."""

import math

from monty_ros.bodies.hardware.registers import DYNAMIXEL, FEETECH, TICKS, Table

FASTEST = 3000.0  # ticks a second, which a speed limit of 0 allows
RESPONSE = 0.012  # seconds in which it closes all but 1/e of a small gap to its goal
RANGE_ERROR, LIMIT_ERROR, ACCESS_ERROR, ALERT = 4, 6, 7, 0x80  # in a Dynamixel's error byte


class VirtualServo:
    """`motor` and `shaft` are in raw ticks, on either side of the gears. The encoder reads `shaft`.

    Set a register, as in `servo["temperature"] = 75`, to give it a fault.
    """

    table: Table
    factory: tuple[tuple[str, int], ...]

    def __init__(self, id: int, shaft: float = TICKS / 2) -> None:
        self.memory = bytearray(256)
        self.motor = self.shaft = shaft
        self.sag = 0.0  # ticks by which a load keeps it short of its goal
        self.answers = True
        self._aim: tuple[float, float] | None = None  # while it has torque: its goal and speed
        for name, value in (*self.factory, ("id", id), ("range_max", TICKS - 1)):
            self[name] = value
        self["temperature"] = 30

    def __getitem__(self, name: str) -> int:
        return self.table[name].decode(self.memory)

    def __setitem__(self, name: str, value: int) -> None:
        register = self.table[name]
        self.memory[register.address : register.address + register.size] = register.encode(value)
        self._take_aim()

    @property
    def offset(self) -> int:
        return self.table.offset_sign * self["homing_offset"]

    @property
    def position(self) -> int:
        return (round(self.shaft) + self.offset) % TICKS

    @property
    def error(self) -> int:
        """For the error byte of its replies."""
        return self["faults"]

    @property
    def pace(self) -> float:
        """Ticks a second at which its motor is turning."""
        if not self._aim:
            return 0.0
        gap, speed = self._aim[0] - self.sag - self.motor, self._aim[1]
        return max(-speed, min(gap / RESPONSE, speed)) if abs(gap) > 0.01 else 0.0

    def read(self, address: int, count: int) -> bytes:
        register = self.table["position"]
        at = register.address
        self.memory[at : at + register.size] = register.encode(self.position)
        return bytes(self.memory[address : address + count]).ljust(count, b"\0")

    def write(self, address: int, data: bytes) -> int:
        """Returns the error, if it refuses."""
        raise NotImplementedError

    def hear(self) -> None:
        """Any sound packet has come by."""

    def turn(self, seconds: float) -> None:
        """Run the motor. With no model of the gears, the shaft follows it."""
        if self._aim and self.pace:
            gap, most = self._aim[0] - self.sag - self.motor, self._aim[1] * seconds
            self.motor += max(-most, min(gap * -math.expm1(-seconds / RESPONSE), most))
            self.shaft = self.motor

    def move_by_hand(self, position: int) -> None:
        self.motor = self.shaft = position - self.offset

    def restart(self) -> None:
        """As when its power dips: all but its EEPROM is lost."""
        for name in "torque", "acceleration", "speed_limit", "goal", "faults":
            self[name] = 0

    def _store(self, address: int, data: bytes) -> None:
        self.memory[address : address + len(data)] = data[: max(len(self.memory) - address, 0)]

    def _covers(self, name: str, address: int, data: bytes) -> bool:
        return address <= self.table[name].address < address + len(data)

    def _take_aim(self) -> None:
        self._aim = None
        if self["torque"] == 1:
            goal = min(max(self["goal"], self["range_min"]), self["range_max"])
            speed = abs(self["speed_limit"]) * self.table.speed_unit
            self._aim = goal - self.offset, min(speed or FASTEST, FASTEST)


class Sts3215(VirtualServo):
    """A goal switches its torque on, and is clamped to its range without a word. Switched on, it
    chases whatever goal it has, which at first is 0. It has no watchdog.
    """

    table = FEETECH
    factory = (
        *(("model", 777), ("firmware", 3), ("firmware_minor", 10), ("reply_level", 1)),
        *(("max_temperature", 70), ("min_voltage", 40), ("max_voltage", 80), ("voltage", 74)),
        *(("phase", 0x0C), ("lock", 1)),
    )

    @property
    def position(self) -> int:
        return round(self.shaft) + self.offset if self["phase"] & 0x10 else super().position

    def write(self, address: int, data: bytes) -> int:
        self._store(address, data[: max(self.table["position"].address - address, 0)])
        if self._covers("goal", address, data):
            self.memory[self.table["torque"].address] = 1
        elif self["torque"] == 128:
            self["homing_offset"] = max(-2047, min(round(self.shaft) - TICKS // 2, 2047))
            self["torque"] = 0
        self._take_aim()
        return 0


class Xl430(VirtualServo):
    """Torque locks its EEPROM, and it refuses a goal out of range or after its watchdog trips."""

    table = DYNAMIXEL
    factory = (
        *(("model", 1060), ("firmware", 45), ("baud", 3), ("mode", 3), ("reply_level", 2)),
        *(("max_temperature", 72), ("min_voltage", 60), ("max_voltage", 140), ("voltage", 120)),
    )
    _silence = 0.0  # seconds

    @property
    def error(self) -> int:
        return ALERT if self["faults"] else 0

    def write(self, address: int, data: bytes) -> int:
        end = address + len(data)
        if (address < self.table["torque"].address and self["torque"]) or end > 120:
            return ACCESS_ERROR
        before = self.memory[:]
        self._store(address, data)
        if self._covers("goal", address, data):
            allowed = self["range_min"] <= self["goal"] <= self["range_max"]
            if self["watchdog"] < 0 or not allowed:
                self.memory = before
                return LIMIT_ERROR if self["watchdog"] >= 0 else RANGE_ERROR
        if self["faults"]:  # it has shut down, until it is restarted
            self["torque"] = 0
        self._take_aim()
        return 0

    def hear(self) -> None:
        self._silence = 0.0

    def turn(self, seconds: float) -> None:
        self._silence += seconds
        if self._silence > 0.02 and self._aim and 0 < 0.02 * self["watchdog"] < self._silence:
            self["watchdog"], self["goal"] = -1, self.position
        super().turn(seconds)


SERVOS = {"feetech": Sts3215, "dynamixel": Xl430}
