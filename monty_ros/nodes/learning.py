"""The learning node: percepts and jobs in; goals and detections out."""

import logging
from contextlib import ExitStack
from pathlib import Path

from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from monty_ros.actions import Result
from monty_ros.agenda import Agenda
from monty_ros.agents import configured_agents, steered_senses
from monty_ros.codecs.detections import Detections
from monty_ros.codecs.headers import SECOND, Header, Message
from monty_ros.codecs.percepts import SentView
from monty_ros.components.container import container
from monty_ros.components.settings import model_file
from monty_ros.errors import MontyError
from monty_ros.jobs import Jobs
from monty_ros.keeper import Keeper
from monty_ros.nodes.inputs import is_simulated, rig_of
from monty_ros.nodes.node import Node
from monty_ros.nodes.remote import RemoteMotor, RemoteSenses
from monty_ros.nodes.voting import Leader
from monty_ros.observation import Observation
from monty_ros.pilot import Pilot


class Relay(logging.Handler):
    """Passes what the core logs to a node's own log."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.log

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._log.warning(record.getMessage())
        else:
            self._log.info(record.getMessage())


class LearningNode(Node):
    """With a motor that may move, it runs jobs. Otherwise it names what each frame shows."""

    def __init__(self) -> None:
        super().__init__("learning")
        logging.getLogger("monty_ros").addHandler(Relay(self))
        logging.getLogger("monty_ros").setLevel(logging.INFO)
        model = self.parameter("model", "", "The memory's file. The twin has its own by default.")
        self.path = Path(model or model_file(real=not is_simulated(self)))
        rig = rig_of(self)
        self.motor = RemoteMotor(self, rig) if rig and rig.urdf else None
        self.keeper, memory = Keeper(), container().make("memory")
        (self.keeper.open if self.motor else self.keeper.load)(memory, self.path)
        self.mind, self.senses = Leader(self, memory), RemoteSenses(self)
        self.agenda, self.detections = Agenda(self.mind), Detections(self.mind.memory)
        self._agents, self._policy = configured_agents(), container().make("policy")
        self._views: dict[float, tuple[Header, SentView]] = {}
        self._jobs: Jobs | None = None
        self._present: list[Result] = []  # as last published
        self._status = ""
        self._command(self.parameter("job", "explore", "The job to start with."))

        self.send_detections = self.speak(Detection3DArray, "monty/detections", 1, latched=True)
        self.send_markers = self.speak(MarkerArray, "monty/markers", 1, latched=True)
        self.send_status = self.speak(String, "monty/status", 1, latched=True)
        self.send_tf = self.speak(TFMessage, "/tf")
        self.listen(String, "monty/job", self._take_job)
        self._blind = bool(rig and not rig.camera)
        self.watch("vision")
        self.serve("monty/save", self.save)
        self._open = ExitStack()
        self._open.callback(super().close)
        if self.motor:
            self._open.enter_context(self.keeper.keeping(self.mind.memory))
        self.log.info(f"Ready, with {len(memory)} objects from {self.path}.")

    def save(self) -> str:
        if self.motor:
            self.keeper.save(self.mind.memory)
        return f"{self.path} holds all that has been learned."

    def close(self) -> None:
        self._open.close()

    def work(self) -> None:
        self.keeper.poll(self.mind.memory)
        if (status := self._describe()) != self._status:
            self._status = status
            self.send_status({"data": status})
        views, state = self.senses.views(), self.motor and self.motor.link.state
        if not (self.motor and state):
            self._jobs = None
            for header, view in views.values():
                results = self.mind.glance(Observation([view], frame_id=header.frame_id))
                self.detections.replace(results)
                self._publish(header)
            return
        if state.session != self.motor.session or not self._jobs:  # a new episode
            senses = steered_senses(self.motor.rig, self._agents)
            self._jobs, self._views = Jobs(self.mind, Pilot(self.motor, senses, self._policy)), {}
            self.agenda.restart()
            self.detections.replace([])
        self.motor.update(state)
        header = self.motor.link.header
        self._views |= {k: seen for k, seen in views.items() if seen[0].frame_id == header.frame_id}
        if not self.motor.busy:
            self._think(self._jobs, self.motor, header)
        if self.is_due("detections", 1.0):
            self._publish(header)

    def troubles(self) -> list[str]:
        waiting = [job for job in self.agenda.jobs if job.verb != "explore" and not self._jobs]
        return [
            f"The job {str(waiting[0])!r} waits for the motor." if waiting else "",
            "" if self.is_alive("vision") or self._blind else "The vision node is not running.",
            self.keeper.trouble and f"Not saved: {self.keeper.trouble}",
        ]

    def _describe(self) -> str:
        if not self.motor:
            return f"naming what it sees | {len(self.mind.memory)} known"
        return f"{self.agenda.describe(self._jobs)} | {self.keeper.state}"

    def _command(self, text: str) -> None:
        if self.motor:
            self.agenda.command(text)
        elif text.strip() not in ("explore", "identify"):
            raise MontyError(f"A camera alone names all that it sees. {text!r} needs a robot.")

    def _take_job(self, message: Message) -> None:
        self._command(message.data)

    def _think(self, jobs: Jobs, motor: RemoteMotor, header: Header) -> None:
        """Run the job up to its next goal, once the view from the last one has come."""
        views = [view for at, view in self._views.values() if at.stamp > motor.look]
        if motor.rig.camera and not views:
            return
        felt = [p for at, p in self.senses.contacts if at.stamp > motor.asked.stamp]
        self.senses.contacts.clear()
        jobs.pilot.observation = Observation([*views], felt, header.frame_id)
        jobs.pilot.now = header.stamp / SECOND
        try:
            while not motor.busy:
                self._answer(self.agenda.step(jobs), jobs.places.results, header)
                jobs.pilot.observation.contacts = []
                if self.agenda.between_jobs:
                    self._views = {}
                    break
        except Exception:
            self._jobs = None
            raise

    def _answer(self, result: Result | None, present: list[Result], header: Header) -> None:
        if not result and present == self._present:
            return
        if result:
            self.log.info(f"{result.object or 'Unknown'}, with confidence {result.confidence:.2f}.")
        self._present = present
        self.detections.replace([*present, result] if result else present)
        self._publish(header)

    def _publish(self, header: Header) -> None:
        self.send_detections(self.detections.array(header))
        self.send_tf(self.detections.frames(header))
        if self.is_due("markers", 0.2):
            self.send_markers(self.detections.markers(header))
