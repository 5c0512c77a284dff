# The default: quiet, with a record of what went wrong.
log: {level: warning, folder: logs}
