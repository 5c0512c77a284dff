# The one folder for what monty_ros writes when it is given no path. MONTY_DATA_DIR sets it too.
# If empty, it is the user's data folder: ~/.local/share/monty_ros on Linux.
data: ""
