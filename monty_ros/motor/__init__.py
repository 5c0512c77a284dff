"""The motor system, shared by the twin and the hardware."""
