import numpy as np
import pytest
from samples import apart, memory, surface

from monty_ros import AI, EarAgent, Environment, EyeAgent, FingerAgent, MotorAgent, store
from monty_ros.actions import Move, Place, Result
from monty_ros.bodies.twin.fingertip import Fingertip
from monty_ros.bodies.twin.realism import Realism
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import look_at
from monty_ros.motor.rig import FingerMount
from monty_ros.observation import observe
from monty_ros.readings import SoundReading

SCENE = "mug", "apple", "soup_can"


def knowing(*names, **settings):
    ai = AI(**settings)
    ai.memory.update(memory(*names))
    return ai


def results(ai, job, count=1):
    """The first Results of a job, within a bound on ticks."""
    found = []
    ai.start(job)
    for _ in range(1000):
        found += [action for action in ai.tick() if isinstance(action, Result)]
        if len(found) >= count:
            return found
    pytest.fail(f"{job} gave only {found}")


@pytest.fixture(scope="module")
def frame():
    with Environment().add_AI(ai := AI(), robot="handheld").add_object("mug"):
        return ai.body.camera.read(look_at((4.7, 5, 0.3), (5, 5, 0.04)))


def test_builders_return_self(tmp_path):
    ai, eye, finger, ear = AI(), EyeAgent(), FingerAgent(), EarAgent()
    assert eye.add_vision_sensor() is eye and ear.add_sound_sensor() is ear
    assert finger.add_touch_sensor().add_actuator(MotorAgent()) is finger
    path = tmp_path / "house.monty"
    assert ai.add_agents(eye, finger, ear).save(path).load(path).subscribe(id) is ai
    with Environment() as env:
        assert env.add_AI(ai, robot="handheld").add_object("cup") is env
        assert ai.start("identify").observe_environment() is ai


def test_num_learning_modules_share_the_eye_s_patches(frame):
    ai = knowing("mug", num_learning_modules=5).add_agents(EyeAgent().add_vision_sensor(10))
    module, (view,) = ai.attend(), observe(ai.agents, [frame]).views
    module.step(next(view.segments[0].scan()))
    assert [each.steps for each in module.modules] == [2] * 5
    assert [result.object for result in ai.step([frame])] == ["mug"]


def test_each_argument_of_an_eye_has_an_effect(frame):
    def see(**settings):
        (view,) = observe([EyeAgent().add_vision_sensor(**settings)], [frame]).views
        return view.segments[0]

    assert [len(next(see(num_patches=n).scan())) for n in (3, 10)] == [3, 10]
    full, half = (len(see(patch_resolution=fraction).pixels) for fraction in (1, 0.5))
    assert half / full == pytest.approx(0.25, abs=0.03)


def test_each_argument_of_a_finger_has_an_effect():
    def feel(**settings):
        tip, here = Fingertip(FingerMount(), Realism(), np.random.default_rng(0)), np.eye(4)
        readings = [
            tip.read([(np.array([0, 0, 0.005]), force, force / 1e5)], here, here, tick / 10)
            for tick, force in enumerate([0] * 20 + [0.3])
        ]
        contacts = observe([FingerAgent().add_touch_sensor(**settings)], readings).contacts
        return Percepts.join(contacts).surface

    assert len(feel()) > len(feel(num_patches=2)) == 2
    assert len(feel(pressure_threshold=1)) == 0
    fine, coarse = (np.ptp(feel(patch_area=cm2)["location"], axis=0).max() for cm2 in (0.01, 1))
    assert fine > 2 * coarse


def test_each_argument_of_an_ear_has_an_effect():
    def hear(loudness, hum=0.0, **settings):
        time = np.arange(32_000) / 16_000
        ring = np.sin(2 * np.pi * 3000 * time) * np.exp(-30 * np.abs(time - 1)) * (time >= 1)
        room = np.random.default_rng(0).normal(0, 1e-4, len(time)) + hum * np.sin(2000 * time)
        sound = SoundReading(samples=(room + loudness * ring).astype(np.float32), rate=16_000)
        contacts = observe([EarAgent().add_sound_sensor(**settings)], [sound]).contacts
        return Percepts.join(contacts).knocks["sound"]

    assert len(hear(0.001, sensitivity=0.9)) == 1 and len(hear(0.001, sensitivity=0)) == 0
    assert len(hear(0.02, hum=0.1)) == 1 and len(hear(0.02, hum=0.1, num_patches=1)) == 0
    whole, high = hear(0.1), hear(0.1, frequency_range=(2000, 5000))
    assert np.isnan(high).sum() > np.isnan(whole).sum() and len(whole) == len(high) == 1


def test_an_actuator_s_speed_slows_the_arm():
    def fastest(speed):
        ai = AI().add_agents(EyeAgent(), FingerAgent().add_actuator(MotorAgent(speed)))
        with default_scene(ai):
            moves = [action for _ in range(25) for action in ai.tick() if isinstance(action, Move)]
        return np.abs(np.diff([[*move.positions.values()] for move in moves], axis=0)).max()

    assert 0 < fastest(0.25) < 0.5 * fastest(1)


@pytest.mark.parametrize(
    ("build", "name", "values"),
    [
        (AI, "num_learning_modules", [0, -1, 2.5, 10**9, "3"]),
        (EyeAgent().add_vision_sensor, "num_patches", [0, 10**9]),
        (EyeAgent().add_vision_sensor, "patch_resolution", [0, 1.5, np.nan]),
        (FingerAgent().add_touch_sensor, "num_patches", [0, 2.5]),
        (FingerAgent().add_touch_sensor, "patch_area", [0, np.inf]),
        (FingerAgent().add_touch_sensor, "pressure_threshold", [-1, np.nan]),
        (EarAgent().add_sound_sensor, "num_patches", [0]),
        (EarAgent().add_sound_sensor, "frequency_range", [(900, 100), 440]),
        (EarAgent().add_sound_sensor, "sensitivity", [-0.1, 2]),
        (MotorAgent, "speed", [0, 2, np.nan]),
    ],
)
def test_a_bad_argument_is_refused_by_name(build, name, values):
    for value in values:
        with pytest.raises(MontyError, match=name):
            build(**{name: value})


def test_a_bad_job_is_refused_with_the_cure():
    with default_scene(ai := knowing("mug"), "handheld"):
        for job in ("", "dance", "learn", "find  ", "identify mug"):
            with pytest.raises(MontyError, match="learn NAME or find NAME"):
                ai.start(job)
        for job, cure in {
            "find mugs": "mean 'mug'",
            "find x": "Learn it",
            "learn a\0": "control",
        }.items():
            with pytest.raises(MontyError, match=cure):
                ai.run(job)


def test_what_needs_a_body_a_file_or_percepts_says_so(tmp_path):
    for call, cause in [
        (AI().tick, "no body"),
        (lambda: AI().run("identify"), "no body"),
        (AI().save, "where to save"),
        (lambda: AI().load(tmp_path / "absent.monty"), "absent.monty"),
        (lambda: AI().learn("mug", Percepts()), "nothing to learn"),
    ]:
        with pytest.raises(MontyError, match=cause):
            call()


def test_save_adds_a_snapshot_to_the_file_that_was_loaded(tmp_path, frame):
    knowing("mug").save(path := tmp_path / "house.monty")
    ai = AI().load(path)
    ai.learn("box", surface("box"))
    ai.save()
    again = AI().load(path)
    assert sorted(again.memory) == ["box", "mug"] and len(store.log(path)) == 2
    assert [result.object for result in again.step([frame])] == ["mug"]


def test_step_with_no_body_names_what_a_frame_shows(frame):
    heard = []
    ai = knowing("mug", "apple").subscribe(heard.append)
    (result,) = ai.step([frame])
    assert (result.object, result.frame_id, result.symmetry) == ("mug", "world", "none")
    assert result.steps > 0 and heard == [result] and ai.step([]) == []
    (unknown,) = AI().step([frame])
    assert unknown.object is None and unknown.pose is None


def test_an_agent_reads_only_its_own_sensor(frame):
    assert knowing("mug").add_agents(EyeAgent("wrist_camera"), EarAgent()).step([frame]) == []


def test_identify_names_and_locates_the_central_object():
    with default_scene(ai := knowing(*SCENE), "handheld") as env:
        (result,) = results(ai, "identify")
        assert result.object == "mug" and apart("mug", result.pose, env.truth()["mug"]) < 0.005


def test_find_goes_on_to_the_object_or_says_that_it_is_not_there():
    with default_scene(ai := knowing(*SCENE, "hammer"), "handheld") as env:
        (found,), (missing,) = results(ai, "find soup_can"), results(ai, "find hammer")
        assert (found.object, missing.object) == ("soup_can", None)
        assert found.position == pytest.approx(env.truth()["soup_can"][:3, 3], abs=0.005)


def test_what_is_learned_by_looking_is_known_after_it_has_moved():
    with default_scene(ai := knowing("apple", "soup_can"), "handheld") as env:
        assert results(ai, "identify")[0].object is None
        (learned,), before = results(ai, "learn my mug"), env.truth()["mug"]
        env.move_object("mug", (2.71, 2.02, 0), (0, 0, 0.8, 0.6))
        (known,) = results(ai, "identify")
        assert learned.object == known.object == "my mug" and learned.moves > 0
        move = env.truth()["mug"] @ np.linalg.inv(before)
        assert apart("mug", known.pose, move @ learned.pose) < 0.008


def test_explore_learns_a_stranger_once_and_knows_it_the_next_time():
    ai = knowing("apple", "soup_can")
    for seed in (0, 1):
        with default_scene(ai, "handheld", seed):
            found = results(ai, "explore", 3)
            later = [action for _ in range(30) for action in ai.tick()]
        assert sorted(result.object for result in found) == ["apple", "object-1", "soup_can"]
        assert len(ai.memory) == 3 and not any(isinstance(action, Result) for action in later)


def test_jobs_end_with_nothing_in_an_empty_room():
    with Environment().add_AI(ai := knowing("mug"), robot="handheld"):
        for job in ("identify", "learn cup", "find mug", "explore"):
            assert ai.run(job, seconds=300).object is None
    assert list(ai.memory) == ["mug"]


def test_a_caller_may_own_the_loop():
    with default_scene(ai := knowing(*SCENE), "handheld"):
        actions = []
        for _ in range(60):
            ai.body.perform(taken := ai.step(ai.body.read()))
            actions += taken
    assert any(isinstance(action, Place) for action in actions)
    assert {action.object for action in actions if isinstance(action, Result)} == set(SCENE)


def test_run_goes_on_until_it_is_stopped():
    heard = []
    with default_scene(ai := knowing(*SCENE), "handheld"):
        ai.subscribe(heard.append).subscribe(lambda _: ai.stop())
        assert ai.run(seconds=300) is None and len(heard) == 1
