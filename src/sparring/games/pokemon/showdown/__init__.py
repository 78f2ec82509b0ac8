"""The Showdown simulator: installing it, its data and formats, and talking to its process."""
