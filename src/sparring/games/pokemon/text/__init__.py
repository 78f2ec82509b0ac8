"""A battle in words, for people and language models. It says only what a side may know."""

from sparring.games.pokemon.text.actions import action_names
from sparring.games.pokemon.text.details import DETAILS, NORMAL
from sparring.games.pokemon.text.history import events
from sparring.games.pokemon.text.position import describe
from sparring.games.pokemon.text.rules import rules

__all__ = ["DETAILS", "NORMAL", "action_names", "describe", "events", "rules"]
