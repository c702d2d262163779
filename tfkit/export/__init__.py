"""Writing a SavedModel, and checking it in a process without tfkit."""
