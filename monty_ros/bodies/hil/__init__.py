"""Hardware in the loop: the real drivers, on virtual devices that move the twin."""
