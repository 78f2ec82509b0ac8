"""Plots, pages and tables."""
