level: warning  # debug, info, warning or error
folder: ""  # for monty.log, within the data folder unless it is absolute. If empty, there is none
