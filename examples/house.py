"""A robot with an eye, a finger and an ear explores a room: python house.py [TICKS]"""

import sys

from monty_ros import AI, EarAgent, Environment, EyeAgent, FingerAgent, Insights, MotorAgent

TICKS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000

ai = AI(num_learning_modules=10)

eye = EyeAgent()
eye.add_vision_sensor(num_patches=10, patch_resolution=0.5)
finger = FingerAgent()
finger.add_touch_sensor(num_patches=20, patch_area=0.05, pressure_threshold=0.1)
finger.add_actuator(MotorAgent())
ear = EarAgent()
ear.add_sound_sensor(num_patches=15, frequency_range=(20, 20000), sensitivity=0.8)
ai.add_agents(eye, finger, ear)

env = Environment(width=10, height=10, depth=10)  # metres
env.add_AI(ai, xyz=[5, 5, 0])
env.add_object("cup", xyz=[6, 5, 0])
env.add_object("chair", xyz=[3, 4, 0])

insights = Insights()
insights.show_environment(env)
insights.show_benchmarks(ai)

for _ in range(TICKS):
    ai.observe_environment()
    ai.act()  # or both at once: ai.tick()

ai.save("house.monty")  # ai.save() writes to the file that was loaded
print("In memory:", *ai.memory)
