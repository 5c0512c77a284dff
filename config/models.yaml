# The memory's file when no --model is given. If empty, it is in the data folder.
real: ""  # for hardware, recordings and files: memory.monty
twin: ""  # for sim and hil, so that the twin never teaches a real robot: twin.monty
