"""Compiled twins of the default network. Nothing here imports torch."""
