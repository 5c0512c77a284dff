"""The .monty file and its history."""
