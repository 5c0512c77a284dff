"""The engine: percepts, object models, memory and learning modules."""
