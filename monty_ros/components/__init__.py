"""Settings, and the building of components from them."""
