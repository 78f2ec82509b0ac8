"""The one training loop, for every learner and every kind of opponent."""
