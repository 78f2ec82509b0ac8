"""Whole jobs, as the commands and the Python calls offer them."""
