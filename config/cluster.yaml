# Where bench, evaluate and tune work.
address: ""  # of a Dask scheduler, such as tcp://10.0.0.5:8786. If empty, on this machine
workers: 0  # local processes. With 0, work that proves long goes on to every core
