"""Timing a known transcript against a recording of any length."""
