"""The games. A game knows nothing of learners."""
