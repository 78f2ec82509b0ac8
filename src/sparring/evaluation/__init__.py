"""Schedules, intervals, ratings and exact best responses."""
