# For work on a robot or a component: say everything.
log: {level: debug, folder: logs/dev}
