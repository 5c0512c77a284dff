"""The registry: an index of packages and memories, and a project's use of it."""
