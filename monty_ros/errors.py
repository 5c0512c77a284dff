"""Errors that a user can cause, and cure."""


class MontyError(Exception):
    """Bad input or a missing device. The message names the cause and the cure."""
