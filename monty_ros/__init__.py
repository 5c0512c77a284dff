"""A robot that learns objects by looking, touching and listening."""
