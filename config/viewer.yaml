port: 8080  # on this machine's loopback. If it is taken, the next that is free; with 0, any
