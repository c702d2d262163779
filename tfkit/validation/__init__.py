"""Finding what would break or spoil a run, in one pass before it starts."""
