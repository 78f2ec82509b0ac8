"""The one training driver, for every learner and every kind of opponent."""
