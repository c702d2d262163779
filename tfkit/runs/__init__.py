"""What all recipes share: their protocol, configuration, the runner and the run folder."""
