"""The TF frames, and so the ids, of what is detected."""

import samples

from monty_ros.actions import Result
from monty_ros.codecs.detections import Detections
from monty_ros.codecs.headers import Header


def test_a_frame_follows_its_track_in_any_order_and_after_it_was_hidden():
    detections = Detections(samples.memory("mug"))

    def frames(*tracks):
        """Each track's mug is as many metres along x as its number."""
        detections.replace(Result("mug", 1.0, (n, 0, 0), (0, 0, 0, 1), track=n) for n in tracks)
        ids = [each["id"] for each in detections.array(Header(0))["detections"]]
        sent = detections.frames(Header(0))["transforms"]
        found = {each["transform"]["translation"]["x"]: each["child_frame_id"] for each in sent}
        assert ids == [*found.values()]
        return found

    both = {1: "monty/mug", 2: "monty/mug_2"}
    assert frames(1, 2) == frames(2, 1) == both
    assert frames() == {} and frames(2) == {2: "monty/mug_2"} and frames(2, 1) == both
    assert frames(3, 2) == {3: "monty/mug", 2: "monty/mug_2"}
    assert frames(1, 2, 3) == {1: "monty/mug_3", 2: "monty/mug_2", 3: "monty/mug"}
