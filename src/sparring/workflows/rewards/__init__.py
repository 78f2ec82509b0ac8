"""Reward searches: a language model writes shaped rewards, and the true win rate judges them."""
