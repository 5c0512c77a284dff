"""Bodies: the ports through which the AI gets readings and performs actions."""
