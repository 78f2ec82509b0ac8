"""The interface of the EvoMan course, for its scripts to run unchanged on our simulator."""
