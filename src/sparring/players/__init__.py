"""Networks, scripted players and the user's own."""
