"""What surrounds a run: Sacred, folders, checkpoints and the terminal."""
