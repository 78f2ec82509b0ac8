"""From trajectories to new weights. No learner names a game."""
