"""The sound node: audio in; a percept for each knock out."""

from itertools import product

from audio_common_msgs.msg import AudioDataStamped, AudioInfo
from sensor_msgs.msg import PointCloud2

from monty_ros.agents import sensor_modules
from monty_ros.codecs.audio import decode_audio
from monty_ros.codecs.headers import SECOND, Header, Message
from monty_ros.codecs.percepts import encode_contact
from monty_ros.cortex.percepts import Percepts
from monty_ros.nodes.inputs import fixed_frame
from monty_ros.nodes.node import Node


class SoundNode(Node):
    def __init__(self) -> None:
        super().__init__("sound")
        self.ears = sensor_modules("microphone")
        self.frame_id = fixed_frame(self)
        self.formats: list[Message] = []
        self.send = self.speak(PointCloud2, "monty/percepts")
        self.listen(AudioInfo, "microphone/audio_info", self._describe, 1)
        self.listen(AudioDataStamped, "microphone/audio", self._hear, 50, stream=True)

    def troubles(self) -> list[str]:
        return [] if self.formats else ["microphone/audio_info has not given the sound's format."]

    def _describe(self, info: Message) -> None:
        self.formats = [info]

    def _hear(self, message: Message) -> None:
        for info, ear in product(self.formats, self.ears):
            stamps, sounds = ear.sense(decode_audio(message, info))
            if len(sounds):
                header = Header(round(stamps[0] * SECOND), self.frame_id)
                self.send(header.fields | encode_contact(Percepts.of_sounds(sounds)))
