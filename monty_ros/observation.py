"""What the agents sensed in one tick."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from monty_ros.agents import Agent
from monty_ros.cortex.percepts import Percepts
from monty_ros.readings import CameraReading, Reading, SoundReading, TouchReading
from monty_ros.senses.sound import SoundSensorModule
from monty_ros.senses.touch import TouchSensorModule
from monty_ros.senses.vision import Segment, VisionSensorModule


class Observation:
    """Touch and sound are streams, so are read at once. A frame is read only if it is wanted."""

    def __init__(self, agents: Sequence[Agent] = (), readings: Iterable[Reading] = ()) -> None:
        self.frames: list[tuple[VisionSensorModule, CameraReading]] = []
        self.contacts: list[Percepts] = []  # touches and knocks
        self.frame_id = "world"
        for reading in readings:
            self.frame_id = reading.frame_id
            for agent in agents:
                if agent.sensor == reading.sensor:
                    for module in agent.modules:
                        self._read(module, reading)

    @cached_property
    def segments(self) -> list[list[Segment]]:
        """For each frame, the things in view."""
        return [module.segment(frame) for module, frame in self.frames]

    def _read(self, module: object, reading: Reading) -> None:
        percepts = Percepts()
        match module, reading:
            case VisionSensorModule() as eye, CameraReading() as frame:
                self.frames.append((eye, frame))
            case TouchSensorModule() as finger, TouchReading() as taxels:
                percepts = finger.sense(taxels)
            case SoundSensorModule() as ear, SoundReading() as sound:
                percepts = Percepts.of_sounds(ear.sense(sound)[1])
        if len(percepts):
            self.contacts.append(percepts)
