"""Agents: sensors that move together, and their actuator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeVar

from monty_ros.components.container import container
from monty_ros.components.roles import Ear, Eye, Feeler, protocol_of
from monty_ros.cortex.goals import Sense
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.motor.system import MotorSystem
from monty_ros.senses.sound import SoundSensorModule
from monty_ros.senses.touch import TouchSensorModule
from monty_ros.senses.vision import MAX_PATCHES, VisionSensorModule

SensorModule = Eye | Feeler | Ear
SENSORS: dict[type, str] = {Eye: "camera", Feeler: "finger", Ear: "microphone"}  # of our bodies
Self = TypeVar("Self", bound="Agent")


@dataclass(frozen=True)
class MotorAgent:
    """An actuator. `speed` is the share of the rig's speed limits that it uses."""

    speed: float = 1.0

    def __post_init__(self) -> None:
        _check_numbers(speed=self.speed)
        if not 0 < self.speed <= 1:
            raise MontyError(f"speed must be over 0 and at most 1, not {self.speed!r}.")

    def limit(self, rig: Rig) -> Rig:
        limits, base = rig.limits, rig.base
        names = "joint_speed", "unseen_speed", "touch_speed"
        limits = replace(limits, **{name: self.speed * getattr(limits, name) for name in names})
        if base:
            base = replace(
                base, speed=self.speed * base.speed, turn_speed=self.speed * base.turn_speed
            )
        return replace(rig, limits=limits, base=base)


class Agent:
    """`sensor` names the body's sensor that this agent reads."""

    usual_sensor = usual_slot = ""
    interface: type = Feeler  # that its sensor modules follow

    def __init__(
        self,
        sensor: str = "",
        modules: Sequence[SensorModule] = (),
        actuator: MotorAgent | None = None,
    ) -> None:
        self.sensor = sensor or self.usual_sensor
        self.actuator: MotorAgent | None = None
        self._modules: list[SensorModule] = []
        for module in modules:
            self.add_module(module)
        if actuator is not None:
            self.add_actuator(actuator)

    @property
    def modules(self) -> list[SensorModule]:
        """Its sensor modules. An agent that was given none has those that the settings give."""
        if not self._modules:
            for module in container().each(f"{self.usual_slot}.modules"):
                self.add_module(module)
        if not self._modules:
            self._add_default()
        return self._modules

    def add_module(self: Self, module: SensorModule) -> Self:
        """Add any sensor module that can read this agent's sensor."""
        if protocol_of(module) is not self.interface:
            raise MontyError(
                f"{type(module).__name__} cannot read a {self.sensor}: the modules of "
                f"{type(self).__name__} follow the protocol {self.interface.__name__}."
            )
        self._modules.append(module)
        return self

    def add_actuator(self: Self, actuator: MotorAgent | None = None) -> Self:
        if not isinstance(actuator, MotorAgent | None):
            raise MontyError(f"An actuator is such as MotorAgent(), not {actuator!r}.")
        self.actuator = actuator or MotorAgent()
        return self

    def _add_default(self) -> object:
        raise MontyError(f"{type(self).__name__} has no sensor module. Give it `modules`.")


class EyeAgent(Agent):
    """An RGB-D camera. It is pointed wherever the body can point it."""

    usual_sensor, usual_slot, interface = "camera", "agents.eye", Eye

    def add_vision_sensor(
        self, num_patches: int = MAX_PATCHES, patch_resolution: float = 1.0
    ) -> "EyeAgent":
        """Each patch gives one percept a tick, at this fraction of the camera's resolution."""
        _check_numbers(patch_resolution=patch_resolution)
        return self.add_module(VisionSensorModule(num_patches, patch_resolution))

    _add_default = add_vision_sensor


class FingerAgent(Agent):
    """A fingertip. It reaches out to touch and tap only if it has an actuator."""

    usual_sensor, usual_slot, interface = "finger", "agents.finger", Feeler

    def add_touch_sensor(
        self, num_patches: int = 20, patch_area: float = 0.05, pressure_threshold: float = 0.1
    ) -> "FingerAgent":
        """Patches of `patch_area` cm² each, which feel `pressure_threshold` newtons or more."""
        _check_numbers(
            num_patches=num_patches, patch_area=patch_area, pressure_threshold=pressure_threshold
        )
        return self.add_module(TouchSensorModule(num_patches, patch_area, pressure_threshold))

    _add_default = add_touch_sensor


class EarAgent(Agent):
    """A microphone, which hears what the finger taps."""

    usual_sensor, usual_slot, interface = "microphone", "agents.ear", Ear

    def add_sound_sensor(
        self,
        num_patches: int = 15,
        frequency_range: tuple[float, float] = (20, 20000),
        sensitivity: float = 0.8,
    ) -> "EarAgent":
        """Patches are frequency bands within a range in Hz. `sensitivity` is from 0 to 1."""
        _check_numbers(num_patches=num_patches, sensitivity=sensitivity)
        return self.add_module(SoundSensorModule(num_patches, frequency_range, sensitivity))

    _add_default = add_sound_sensor


def configured_agents() -> list[Agent]:
    """New ones, as the settings describe them."""
    return container().each("agents")


def sensor_modules(sensor: str) -> list[Any]:
    """New ones, of every agent in the settings that reads this sensor."""
    return [m for agent in configured_agents() if agent.sensor == sensor for m in agent.modules]


def check_agents(rig: Rig, agents: Sequence[Agent]) -> None:
    """Refuse those that could sense nothing on one of our own bodies."""
    for agent in agents:
        if agent.sensor != (usual := SENSORS[agent.interface]):
            name = type(agent).__name__
            raise MontyError(f"In this body {name} can read only {usual!r}, not {agent.sensor!r}.")
    if not steered_senses(rig, agents):
        raise MontyError(
            "These agents can sense nothing on this rig. It takes an eye and a camera, or a "
            "finger with an actuator and a fingertip. Change `agents`, or the rig."
        )


def steered_senses(rig: Rig, agents: Sequence[Agent]) -> set[Sense]:
    """The kinds of goal that these agents can pursue on a rig."""
    eye = rig.camera and any(agent.interface is Eye for agent in agents)
    ear = rig.microphone and any(agent.interface is Ear for agent in agents)
    finger = rig.finger and any(agent.interface is Feeler and agent.actuator for agent in agents)
    able: dict[Sense, object] = {"look": eye, "touch": finger, "tap": finger and ear}
    return {sense for sense in able if able[sense]}


def motor_system(rig: Rig, agents: Sequence[Agent]) -> MotorSystem:
    """It moves as the slowest actuator allows, and presses as hard as the dullest pad needs."""
    if actuators := [agent.actuator for agent in agents if agent.actuator]:
        rig = min(actuators, key=lambda actuator: actuator.speed).limit(rig)
    needs = (getattr(m, "pressure_threshold", 0.0) for agent in agents for m in agent.modules)
    threshold = max(needs, default=0.0) or 0.1
    return MotorSystem(rig, "look" in steered_senses(rig, agents), threshold)


def _check_numbers(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Real):
            raise MontyError(f"{name} must be a number, not {value!r}.")
