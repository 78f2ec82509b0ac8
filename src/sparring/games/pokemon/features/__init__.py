"""Observations: `encode` turns a viewpoint into records, and compiled code into features."""
