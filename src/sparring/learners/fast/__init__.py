"""Compiled updates: what the built-in losses do to a compiled network, without torch."""
