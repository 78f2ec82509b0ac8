"""Moves a training to a faster engine of its game, or to the features of its first agent."""

import logging
from dataclasses import replace
from typing import Any

from sparring.core.abilities import TrainingVariants, ability
from sparring.core.game import Game
from sparring.learners import find_learner
from sparring.learners.reward_inputs import Facts
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.scripted import RandomPlayer
from sparring.registry import (
    PlayerLike,
    load_function,
    make_game,
    make_opponents,
    names_built_in_game,
)
from sparring.storage.inputs import names_within
from sparring.support.files import read_text
from sparring.support.names import FILE, SELF, is_name
from sparring.support.settings import plain_key
from sparring.training.config import Request
from sparring.training.inputs import is_function, name_of, reads_battle

log = logging.getLogger(__name__)


def on_best_variant(request: Request) -> Request:
    """Return the request for the first of its game's variants that suits all that it names."""
    if not names_built_in_game(request.game):
        return request  # The user's own game is made once, and is what they asked for.
    game = make_game(request.game)
    settings = {plain_key(key): value for key, value in request.settings.items()}
    if not (offers := ability(game, TrainingVariants)) or settings.get("evaluate_on"):
        return request
    own = [player for player in (request.start_from, request.teacher) if player is not None]
    others = [*([] if request.self_play else [request.against or "random"]), *(request.bots or ())]
    if any(map(_needs_the_features, [*others, settings.get("evaluate_against") or "random"])):
        return request
    for name, faster in offers.training_variants():
        variant = make_game(name)
        if faster and _needs_the_engine(request.reward, game, variant):
            continue
        network = variant.defaults(find_learner(request.algo).family)["network"]
        needed = [*own, *others] if faster else own
        suits = (faster or own) and str(settings.get("network", network)) == network
        if suits and all(_plays(player, game, variant, faster) for player in needed):
            log.info(f"Training on {variant.name}.")
            return replace(request, game=variant.name)
    return request


def _needs_the_engine(reward: Any, game: Game, variant: Game) -> bool:
    """Return whether a reward reads something that the variant does not give."""
    if reward is None or reads_battle(reward):
        return reward is not None
    own = is_function(reward)
    code = load_function(reward, "reward") if own else read_text(name_of(reward), "reward")
    return not Facts.of(game).read_by(code).details.keys() <= Facts.of(variant).details.keys()


def _kinds(player: PlayerLike) -> set[str]:
    return {name.kind for name in names_within([player])}


def _needs_the_features(player: PlayerLike) -> bool:
    """Return whether a player may be written for the features of the game as it was named."""
    return bool(_kinds(player) & {"py", "sb3"}) if is_name(player) else type(player) is not Agent


def _plays(player: PlayerLike, game: Game, variant: Game, or_at_random: bool) -> bool:
    """Return whether a player is an agent for the variant, or else may be the random player."""
    if _needs_the_features(player) or _kinds(player) - {
        FILE,
        "zoo",
        "mix",
        "curriculum",
        "random",
        SELF,
    }:
        return False  # Making it could run the user's code, or load a model, for nothing.
    spaces = {variant.space(seat) for seat in range(variant.seats)}
    return all(
        (or_at_random and type(member) is RandomPlayer)
        or (isinstance(member, AgentPlayer) and spaces <= member.agent.networks.keys())
        for member in make_opponents(player, game).players
    )
