"""Reading a player's whole policy, for exact best responses."""

import numpy as np

from sparring.core.abilities import NotExact
from sparring.core.game import DEFAULT_VIEW, Table
from sparring.core.player import Player, Turn
from sparring.support.errors import Failure, SparringError, describe

Members = list[tuple[float, Player]]
_BATCH = 4096


def pure_members(player: Player) -> Members:
    """Return the players of which one is drawn for a match, with probabilities that sum to 1."""
    members = [(weight, member) for weight, member in player.members() if weight > 0]
    if len(members) == 1 and members[0][1] is player:
        if player.memory_size:
            raise NotExact(f"{player.name} has a memory")
        if player.view != DEFAULT_VIEW:
            raise NotExact(f"{player.name} plays through the view {player.view!r}")
        return [(1.0, player)]
    total = sum(weight for weight, _ in members)
    return [
        (weight / total * share, part)
        for weight, member in members
        for share, part in pure_members(member)
    ]


def policy(player: Player, table: Table, seat: int, keys: np.ndarray) -> np.ndarray:
    """Return the player's probabilities of the legal actions in every slot, end to end."""
    parts, space = [np.zeros(0)], table.game.space(seat)
    for start in range(0, len(keys), _BATCH):
        slots = np.arange(start, min(start + _BATCH, len(keys)))
        legal, memory = table.legal(seat, DEFAULT_VIEW, slots), np.zeros((len(slots), 0), "f4")
        own = keys[slots].astype(np.uint64)
        turn = Turn(table, seat, DEFAULT_VIEW, space, slots, own, legal.copy(), memory)
        parts.append(_probabilities(player, turn)[legal])
    return np.concatenate(parts)


def _probabilities(player: Player, turn: Turn) -> np.ndarray:
    """Return float64 [n, choices] probabilities that have been checked."""
    try:
        given = player.probabilities(turn)
        shares = None if given is None else np.array(given, np.float64)
    except SparringError:
        raise
    except Exception as error:
        raise Failure(f"{player.name} failed to give probabilities: {describe(error)}") from error
    if turn.failures:
        raise Failure(f"{player.name} failed: {next(iter(turn.failures.values()))}")
    if shares is None:
        raise NotExact(f"{player.name} does not give its action probabilities")
    if turn.all_notes:
        raise NotExact(f"{player.name} has a memory")
    if not (
        shares.shape == turn.legal.shape
        and (shares >= 0).all()
        and (shares[~turn.legal] < 1e-6).all()
        and (abs(shares.sum(axis=1) - 1) < 1e-3).all()
    ):
        raise Failure(
            f"{player.name} gave probabilities that are not a distribution over the legal "
            f"actions of seat {turn.seat}, so it has no exploitability. Check the player."
        )
    shares *= turn.legal
    return shares / shares.sum(axis=1, keepdims=True)
