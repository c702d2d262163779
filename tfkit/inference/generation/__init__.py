"""Raw text to what a model writes for it."""
