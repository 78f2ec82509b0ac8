"""Any game with a text view as an OpenEnv environment, for trainers of language models."""
