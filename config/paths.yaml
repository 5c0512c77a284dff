# The one folder for what monty_ros writes when it is given no path. If empty, it is
# $MONTY_DATA_DIR, or else the user's data folder: ~/.local/share/monty_ros on Linux.
data: ""
