"""The names that a script from the EvoMan course imports."""

from sparring.interop.evoman_course.controller import Controller
from sparring.interop.evoman_course.environment import Environment

__all__ = ["Controller", "Environment"]
