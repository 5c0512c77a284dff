"""Learning nodes on several hosts. The first leads: it puts what it has sensed to the vote."""

import random
import time
import zlib
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from sensor_msgs.msg import PointCloud2

from monty_ros import store
from monty_ros.codecs.clouds import decode_cloud
from monty_ros.codecs.headers import Header, Message
from monty_ros.codecs.percepts import Vote, decode_ballot, decode_vote, encode_ballot, encode_vote
from monty_ros.components.container import learning
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Index, Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.errors import MontyError
from monty_ros.index_cache import use_cache
from monty_ros.mind import Mind
from monty_ros.nodes.graph import SENSORS, Share
from monty_ros.nodes.inputs import fixed_frame
from monty_ros.nodes.node import Node
from monty_ros.warmup import warm_mind

PATIENCE = 3.0  # seconds, for every vote to come in


def share_of(node: Node) -> Share:
    return Share.parse(
        node.parameter("share", "1/1", "K/N: this is learning node K of N. The first leads."),
        node.parameter("split", "objects", "What they divide: objects, or a sensor for each."),
    )


def _voter_id(share: Share, names: list[str]) -> int:
    """A voter that was started with other terms, or other objects, is not the one expected."""
    return zlib.crc32(repr((share, share.names(names))).encode())


class VoterNode(Node):
    def __init__(self) -> None:
        super().__init__("voter")
        self.share, self.mind = share_of(self), Mind(*learning())
        models = store.load(self.parameter("model", "", "A copy of the leader's memory."))
        self.mind.memory.update({name: models[name] for name in self.share.names([*models])})
        self.voter = _voter_id(self.share, [*models])
        use_cache(self.mind.memory, models)
        warm_mind(self.mind)
        self.send = self.speak(PointCloud2, "monty/votes")
        self.listen(PointCloud2, "monty/ballots", self._vote, 1)
        self.log.info(f"Voting on {len(self.mind.memory)} objects.")

    def _vote(self, message: Message) -> None:
        (ballot, batches), module = decode_ballot(decode_cloud(message)), self.mind.attend()
        for batch in batches:
            sensor = SENSORS[0 if batch.empty else 1 if len(batch.surface) else 2]
            if self.share.sensor in (None, sensor):
                module.step(batch)
        module.belief()
        names = [module.index.names[number] for number in module.living["object"]]
        vote = Vote(ballot, self.voter, names, module.living)
        self.send(Header.of(message).fields | encode_vote(vote))


class Electorate:
    """The voters, as the leader knows them."""

    def __init__(self, node: Node, share: Share, models: Mapping[str, ObjectModel]) -> None:
        self._node, self._frame_id = node, fixed_frame(node)
        self._voters = {_voter_id(other, [*models]): other for other in share.others()}
        self._names = {name for name, model in models.items() if len(model.points)}
        self._votes: dict[int, Vote] = {}
        self._ballot = random.randrange(2**31)
        self._send = node.speak(PointCloud2, "monty/ballots", 1)
        node.listen(PointCloud2, "monty/votes", self._take)

    def ask(self, batches: list[Percepts]) -> None:
        self._ballot, self._votes = self._ballot + 1, {}
        header = Header(self._node.get_clock().now().nanoseconds, self._frame_id)
        self._send(header.fields | encode_ballot(self._ballot, batches))

    def collect(self, index: Index) -> Array:
        """Every voter's hypotheses, or none: a silent voter might know the right object."""
        end = time.monotonic() + PATIENCE
        while silent := [
            share for voter, share in self._voters.items() if voter not in self._votes
        ]:
            if time.monotonic() > end:
                raise MontyError(
                    f"Learning node {silent[0].number} of {silent[0].total} has not voted. "
                    "Start it with the same model, split and N."
                )
            self._node.take_in(0.05)
        numbers = {name: k for k, name in enumerate(index.names) if len(index.models[k].points)}
        votes = [self._votes[voter] for voter in self._voters]
        rows = np.concatenate([vote.hypotheses for vote in votes])
        rows["object"] = [numbers.get(name, -1) for vote in votes for name in vote.names]
        return rows[rows["object"] >= 0]  # voters never hear that an object is forgotten

    def _take(self, message: Message) -> None:
        vote = decode_vote(decode_cloud(message))
        if vote.ballot == self._ballot and vote.voter in self._voters:
            if not self._names.issuperset(vote.names):
                raise MontyError("the vote is for an object that has no shape here.")
            self._votes[vote.voter] = vote


class Polled:
    """A learning module that hears the votes before it answers."""

    def __init__(self, module: LearningModule, electorate: Electorate) -> None:
        self._module, self._electorate = module, electorate
        self._batches: list[Percepts] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

    def step(self, percepts: Percepts) -> None:
        self._batches.append(percepts)
        self._module.step(percepts)

    def belief(self) -> Belief:
        self._electorate.ask(self._batches)
        own = self._module.belief()
        if not len(votes := self._electorate.collect(self._module.index)):
            return own
        self._module.think(votes)
        return self._module.belief()


class Leader(Mind):
    def __init__(self, node: Node, models: Memory) -> None:
        super().__init__(*learning())
        share = share_of(node)
        self.memory, self.electorate = models, None
        models.leave_to_others({*models} - {*share.names([*models])})
        warm_mind(self)
        if share.total > 1:
            self.electorate = Electorate(node, share, models)

    def attend(self) -> LearningModule:
        module = super().attend()
        return cast(LearningModule, Polled(module, self.electorate)) if self.electorate else module

    def ponder(self, percepts: Percepts, votes: Array) -> LearningModule:
        if not self.electorate:
            return super().ponder(percepts, votes)
        self.electorate.ask([percepts])
        module = super().ponder(percepts, votes)
        module.think(self.electorate.collect(module.index))
        return module
