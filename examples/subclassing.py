"""The same robot and room, as subclasses: python subclassing.py [TICKS]"""

import sys

from monty_ros import AI, EarAgent, Environment, EyeAgent, FingerAgent, Insights, MotorAgent, Result

TICKS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000


class MyAI(AI):
    def __init__(self) -> None:
        super().__init__(num_learning_modules=10)
        self.add_agents(
            EyeAgent().add_vision_sensor(num_patches=10, patch_resolution=0.5),
            FingerAgent().add_touch_sensor(num_patches=20).add_actuator(MotorAgent()),
            EarAgent().add_sound_sensor(num_patches=15),
        )


class MyEnvironment(Environment):
    def __init__(self, ai: AI) -> None:
        super().__init__(width=10, height=10, depth=10)
        self.add_AI(ai, xyz=[5, 5, 0])
        self.add_object("cup", xyz=[6, 5, 0]).add_object("chair", xyz=[3, 4, 0])


ai = MyAI()
Insights().show_environment(MyEnvironment(ai)).show_benchmarks(ai)

for _ in range(TICKS):
    for action in ai.tick():
        if isinstance(action, Result):
            print(action.object, "at", action.position)

ai.save("house.monty")
print("In memory:", *ai.memory)
