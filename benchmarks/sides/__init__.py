"""The same work in tfkit and in each peer. Each side is a process, in its own environment."""
