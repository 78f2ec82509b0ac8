"""Compiled updates: what the built-in losses do to the default network, without torch."""
