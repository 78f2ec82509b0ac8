"""The names that the simulator has rules for, and their data from the installed Showdown."""
