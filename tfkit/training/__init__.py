"""The exact and guarded train step, replicas and callbacks."""
