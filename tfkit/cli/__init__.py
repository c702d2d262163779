"""The `tfkit` command: argument parsing and printing only."""
