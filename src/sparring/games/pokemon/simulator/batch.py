"""The compiled entry points, each for many battles. Each holds its own copy of what it calls."""

import numpy as np

from sparring.core.game import OVER, RUNNING, TIME_LIMIT
from sparring.games.pokemon.battle.viewpoint import ACTIONS
from sparring.games.pokemon.simulator import dealing, features, guessing
from sparring.games.pokemon.simulator.records import tracker
from sparring.games.pokemon.simulator.request import is_legal, make_request
from sparring.games.pokemon.simulator.rules import turns
from sparring.support.compiled import jit
from sparring.support.records import copy


@jit
def deal(battles: np.ndarray, slots: np.ndarray, seeds: np.ndarray, teams: np.ndarray) -> None:
    """`teams` is [n, 12, 2]: each Pokémon's set and gender."""
    for row, slot in enumerate(slots):
        dealing.seat_teams(battles[slot], seeds[row])
        for number in range(12):
            dealing.deal(battles[slot], number, teams[row, number, 0], teams[row, number, 1])


@jit(nogil=True)
def advance(
    battles: np.ndarray,
    status: np.ndarray,
    waiting: np.ndarray,
    outcomes: np.ndarray,
    most_turns: int,
) -> None:
    for slot in range(len(battles)):
        if status[slot] != RUNNING or waiting[slot, 0] or waiting[slot, 1]:
            continue
        b = battles[slot]
        turns.play(b)
        status[slot] = OVER if b.winner else TIME_LIMIT if b.turn > most_turns else RUNNING
        for seat in range(2):
            waiting[slot, seat] = status[slot] == RUNNING and turns.is_waiting(b, seat)
            outcomes[slot, seat] = 0 if not b.winner else 1 if b.winner == seat + 1 else -1


@jit
def know(battles: np.ndarray, seat: int, slots: np.ndarray, knowledge: np.ndarray) -> None:
    for row, slot in enumerate(slots):
        copy(knowledge[row].public, battles[slot].public)
        make_request(battles[slot], seat, knowledge[row].request)


@jit
def legal(knowledge: np.ndarray) -> np.ndarray:
    mask = np.empty((len(knowledge), ACTIONS), np.bool_)
    for row in range(len(knowledge)):
        for action in range(ACTIONS):
            mask[row, action] = is_legal(knowledge[row].request, action)
    return mask


@jit(nogil=True)
def observe(knowledge: np.ndarray, workings: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(knowledge)):
        features.observe(knowledge[row].public, knowledge[row].request, workings[0], out[row])


@jit(nogil=True)
def sample(knowledge: np.ndarray, keys: np.ndarray, battles: np.ndarray) -> None:
    for row in range(len(knowledge)):
        guessing.sample(battles[row], knowledge[row].public, knowledge[row].request, keys[row])


@jit
def note(knowledge: np.ndarray, events: np.ndarray) -> None:
    """Apply [n, 4] events to the first row's public record."""
    public = knowledge[0].public
    for row in range(len(events)):
        tracker.note(public, events[row, 0], events[row, 1], events[row, 2], events[row, 3])
    tracker.update_beliefs(public)
