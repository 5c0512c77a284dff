"""Teaching objects from files and recordings: what `monty learn` does."""
