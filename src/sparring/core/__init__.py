"""Games, players and the one loop that brings them together."""
