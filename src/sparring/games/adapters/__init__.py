"""Other people's games: Gymnasium, PettingZoo and the user's own."""
