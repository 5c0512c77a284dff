# What `monty run` and the launch file do. No setting enables real motors: only --enable does.
mode: sim  # sim, hil or hardware: which of the `bodies` to use
robot: ""  # a rig's name or file. If empty it is so101, but hardware with no port is a camera
job: ""  # identify, learn NAME or find NAME. If empty, it explores
