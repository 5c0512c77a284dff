"""The learning node: percepts and jobs in; goals and detections out."""

from pathlib import Path

from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.agents import EarAgent, EyeAgent, FingerAgent, steered_senses
from monty_ros.codecs.detections import Detections
from monty_ros.codecs.headers import Header, Message
from monty_ros.codecs.percepts import SentView
from monty_ros.cortex.policy import Policy
from monty_ros.errors import MontyError
from monty_ros.files import default_memory
from monty_ros.jobs import Jobs
from monty_ros.nodes.inputs import is_simulated, rig_of
from monty_ros.nodes.node import Node
from monty_ros.nodes.remote import RemoteMotor, RemoteSenses
from monty_ros.nodes.voting import Leader
from monty_ros.observation import Observation
from monty_ros.pilot import Pilot, Routine
from monty_ros.runner import twin_memory


class LearningNode(Node):
    """With a motor that may move, it runs jobs. Otherwise it names what each frame shows."""

    def __init__(self) -> None:
        super().__init__("learning")
        model = self.parameter("model", "", "The memory's file. The twin has its own by default.")
        self.path = Path(model or (twin_memory() if is_simulated(self) else default_memory()))
        rig = rig_of(self)
        self.motor = RemoteMotor(self, rig) if rig and rig.urdf else None
        if self.motor:
            store.check_writable(self.path)
        begun = self.path.exists() and self.path.stat().st_size
        self._saved = store.load(self.path) if begun or not self.motor else {}
        self.mind, self.senses = Leader(self, self._saved), RemoteSenses(self)
        self.detections = Detections(self.mind.memory)
        self._views: dict[float, tuple[Header, SentView]] = {}
        self._jobs: Jobs | None = None
        self._routine: Routine[Result | None] | None = None
        self._job = self._checked(self.parameter("job", "explore", "The job to start with."))

        self.send_detections = self.speak(Detection3DArray, "monty/detections", 1, latched=True)
        self.send_markers = self.speak(MarkerArray, "monty/markers", 1, latched=True)
        self.send_tf = self.speak(TFMessage, "/tf")
        self.listen(String, "monty/job", self._take_job)
        self._blind = bool(rig and not rig.camera)
        self.watch("vision")
        self.serve("monty/save", self.save)
        self.log.info(f"Ready, with {len(self._saved)} objects from {self.path}.")

    def save(self) -> str:
        memory = self.mind.memory
        if new := {
            name: memory[name] for name in memory if memory[name] is not self._saved.get(name)
        }:
            store.save(self.path, new, self._job, taught=self._job != "explore")
            self._saved |= new
            self.log.info(f"Learned {', '.join(new)}. Saved to {self.path}.")
        return f"{self.path} holds all that has been learned."

    def close(self) -> None:
        self.save()
        super().close()

    def work(self) -> None:
        views, state = self.senses.views(), self.motor and self.motor.link.state
        if not (self.motor and state):
            self._jobs = None
            for header, view in views.values():
                results = self.mind.glance(Observation([view], frame_id=header.frame_id))
                self.detections.replace(results)
                self._publish(header)
            return
        if state.session != self.motor.session or not self._jobs:  # a new episode
            senses = steered_senses(
                self.motor.rig, [EyeAgent(), FingerAgent().add_actuator(), EarAgent()]
            )
            self._jobs = Jobs(self.mind, Pilot(self.motor, senses, Policy()))
            self._routine, self._views = None, {}
            self.detections.replace([])
        self.motor.update(state)
        header = self.motor.link.header
        self._views |= {k: seen for k, seen in views.items() if seen[0].frame_id == header.frame_id}
        if not self.motor.busy:
            self._think(self._jobs, self.motor, header)
        if self.is_due("detections", 1.0):
            self._publish(header)

    def troubles(self) -> list[str]:
        waiting = self._job != "explore" and not self._jobs
        return [
            f"The job {self._job!r} waits for the motor." if waiting else "",
            "" if self.is_alive("vision") or self._blind else "The vision node is not running.",
        ]

    def _checked(self, job: str) -> str:
        if self.motor:
            Jobs(self.mind, Pilot(self.motor, set(), Policy())).start(job)
        elif job.strip() not in ("explore", "identify"):
            raise MontyError(f"A camera alone names all that it sees. {job!r} needs a robot.")
        return job.strip() if self.motor else "explore"

    def _take_job(self, message: Message) -> None:
        self._job, self._routine = self._checked(message.data), None

    def _think(self, jobs: Jobs, motor: RemoteMotor, header: Header) -> None:
        """Run the job up to its next goal, once the view from the last one has come."""
        views = [view for at, view in self._views.values() if at.stamp > motor.look]
        if motor.rig.camera and not views:
            return
        felt = [p for at, p in self.senses.contacts if at.stamp > motor.asked.stamp]
        self.senses.contacts.clear()
        jobs.pilot.observation = Observation([*views], felt, header.frame_id)
        routine = self._routine = self._routine or jobs.start(self._job)
        try:
            while not motor.busy:
                self._answer(next(routine), header)
                jobs.pilot.observation.contacts = []
        except StopIteration as end:
            self._answer(end.value, header)
            if self._routine is routine:  # no new job came in while it waited for votes
                self._job, self._routine, self._views = "explore", None, {}
        except Exception:
            self._jobs = None
            raise

    def _answer(self, result: Result | None, header: Header) -> None:
        if result:
            self.log.info(f"{result.object or 'Unknown'}, with confidence {result.confidence:.2f}.")
            self.detections.add(result)
            self._publish(header)
            with self.guard("Not saved"):
                self.save()

    def _publish(self, header: Header) -> None:
        self.send_detections(self.detections.array(header))
        self.send_tf(self.detections.frames(header))
        if self.is_due("markers", 0.2):
            self.send_markers(self.detections.markers(header))
