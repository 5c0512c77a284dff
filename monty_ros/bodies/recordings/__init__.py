"""Files as a source of readings and percepts."""
