# For tests: write no log, and start no workers.
log: {level: warning, folder: ""}
cluster: {workers: 1}
