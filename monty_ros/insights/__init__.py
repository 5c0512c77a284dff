"""Pictures of what the AI sees and thinks."""
