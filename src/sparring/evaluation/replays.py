"""Recording a match as a replay, and playing it back through the same loop."""

import importlib
import math
import os
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.abilities import FollowsOrders, KeepsOrders, NativeReplays, Rows, ability
from sparring.core.game import DEFAULT_VIEW, Game, Table
from sparring.core.player import Forfeit, Player, Turn
from sparring.evaluation.rollout import Rollout, Spectator, play_one
from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.registry import GAMES, GameLike, PlayerLike, make_game
from sparring.storage.inputs import module_of
from sparring.storage.replay import Replay, from_document, read_document
from sparring.support.errors import InputError
from sparring.support.names import parse
from sparring.support.trust import is_trusting

ReplayLike = Replay | str | os.PathLike[str]


def record(
    game: GameLike,
    player: PlayerLike,
    opponent: PlayerLike | None = None,
    *,
    seed: int = 0,
    match: int = 0,
    seat: Seat = None,
) -> Replay:
    """Return match `match` of the evaluation with these arguments."""
    return record_one(pair_up(game, player, opponent, seat), seed=seed, match=match)[1]


def record_one(
    pairing: Pairing, *, seed: int, match: int, spectators: Sequence[Spectator] = ()
) -> tuple[Rollout, Replay]:
    log = _ActionLog()
    played = play_one(pairing, seed=seed, match=match, spectators=[*spectators, log])
    schedule = pairing.schedule(np.array([played.match]), played.seed)
    views = [schedule.players[index].view for index in schedule.matches.lineups[0]]
    return played, Replay(
        game=played.game,
        version=str(pairing.game.version),
        players=played.players,
        # The user's own features change no action, and playing back should import no code.
        views=[DEFAULT_VIEW if view.startswith("py:") else view for view in views],
        seed=played.seed,
        match=played.match,
        deal=played.deal,
        actions=[own if log.orders is None else [] for own in log.actions],
        orders=log.orders,
        outcomes=played.outcomes,
        returns=list(map(_finite, played.returns)),
        stats={name: _finite(value) for name, value in played.stats.items()},
        time_limit=played.time_limit,
        error=played.error,
    )


def open_replay(source: ReplayLike) -> Replay:
    """Return the replay in a file of ours, or in one that a game's own `record=` wrote."""
    if isinstance(source, Replay):
        return source
    document = read_document(source)
    kind = str(document.get("kind")) if isinstance(document, dict) else ""
    if kind.endswith("-replay") and (native := _native(kind.removesuffix("-replay"))):
        return native.read_native(Path(source))
    return from_document(document, str(source))


def play_back(
    replay: Replay, game: GameLike | None = None, spectators: Sequence[Spectator] = ()
) -> Rollout:
    """Play a replay again, on `game` or else on the one that it names, and check the result."""
    made, views = _setting(replay, game)
    if made.seats != len(views) or not set(views) <= set(made.views):
        raise _differs(replay, made, "the game has other seats or views")
    if replay.error and replay.orders is not None:
        raise InputError(f"{replay.source} is of a match that failed: {replay.error!r}")
    players = [_Repeater(replay, made, seat, view) for seat, view in enumerate(views)]
    for player in players:
        player.others = [other for other in players if other is not player]
    played = play_one(
        Pairing(made, tuple(players), (0,)),
        seed=replay.seed,
        match=replay.match,
        deal=replay.deal,
        spectators=spectators,
    )
    if fault := _difference(replay, played, players):
        raise _differs(replay, made, fault)
    return replace(played, game=replay.game, error=replay.error or played.error)


class _ActionLog(Spectator):
    def open(self, table: Table) -> None:
        self.actions: list[Rows] = [[] for _ in range(table.game.seats)]

    def note(self, turn: Turn, actions: np.ndarray) -> None:
        self.actions[turn.seat].append(actions[0].tolist())

    def close(self, table: Table) -> None:
        engine = ability(table, KeepsOrders)
        self.orders = engine.engine_orders(0) if engine else None


class _Repeater(Player):
    """Gives one seat's recorded actions, and then fails or gives up if the recorded seat did."""

    def __init__(self, replay: Replay, game: Game, seat: int, view: str) -> None:
        self.name, self.view = replay.players[seat], view
        self.replay, self.game = replay, game
        self.left = replay.actions[seat][::-1]
        self.others: list[_Repeater] = []

    def act(self, turn: Turn) -> Any:
        if self.left:
            return self.left.pop()
        # A future lets the other seat make the decision that it had made meanwhile.
        answer: Future[Any] = Future()
        outcomes = self.replay.outcomes
        if outcomes[turn.seat] == -1:
            answer.set_exception(Forfeit("the replay has no further move of its"))
        elif outcomes[turn.seat] is None and -1 not in outcomes:
            answer.set_exception(RuntimeError(self.replay.error))
        elif not (
            -1 in outcomes
            and turn.table.waiting[0].all()
            and not any(other.left for other in self.others)
        ):
            raise _differs(self.replay, self.game, "the match goes on after its last action")
        return [answer]


def _native(kind: str) -> NativeReplays | None:
    if kind not in GAMES:
        return None
    return ability(importlib.import_module(f"sparring.games.{GAMES[kind].module}"), NativeReplays)


def _setting(replay: Replay, game: GameLike | None) -> tuple[Game, list[str]]:
    """Return the game to play a replay on, and each seat's view."""
    if game is None or isinstance(game, str):
        name = parse(replay.game if game is None else game, GAMES)
        if game is None and ((module_of(name) and not is_trusting()) or name.kind not in GAMES):
            raise InputError(
                f"{replay.source} is of the game {replay.game!r}, which is not part of sparring, "
                f"and a replay imports no code unasked. Name the game with --game, or pass --trust."
            )
        if replay.orders is not None and name.kind in GAMES:
            # Orders need the rules alone, and other options may name folders that are gone.
            name = name.without(*GAMES[name.kind].side_options)
        game = str(name.without("record"))  # Playing back writes no further copy.
    made = make_game(game)
    if replay.orders is not None and (engine := ability(made, FollowsOrders)):
        following, views = engine.following(replay.orders, replay.source)
        return make_game(following), views
    return made, replay.views


def _difference(replay: Replay, played: Rollout, players: Sequence[_Repeater]) -> str | None:
    # A forfeit is checked by its loser alone: format 1 also has files that name a winner of it.
    forfeit = played.error and -1 in played.outcomes
    if played.error and not replay.error and not forfeit:
        return repr(played.error)
    if left := sum(len(player.left) for player in players):
        return f"the match ends with {left:,} of its actions left"
    if played.outcomes != replay.outcomes and not forfeit:
        return f"the outcomes are {played.outcomes}, and were {replay.outcomes}"
    figures = [
        *(
            (repr(name), played.stats.get(name, math.nan), then)
            for name, then in replay.stats.items()
        ),
        *(
            (f"seat {seat}'s return", now, then)
            for seat, (now, then) in enumerate(zip(played.returns, replay.returns, strict=True))
        ),
    ]
    for name, now, then in figures:
        if then is not None and not math.isclose(now, then, rel_tol=1e-6, abs_tol=1e-9):
            return f"{name} is {now:g}, and was {then:g}"
    return None


def _differs(replay: Replay, game: Game, fault: str) -> InputError:
    if str(game.version) != replay.version:
        cause = f"It is of version {replay.version} of the rules, and these are {game.version}."
    else:
        cause = "The game or a file that it reads has changed, or no seed fixes its chance."
    return InputError(
        f"{replay.source} no longer reproduces on {game.name}: {fault}. {cause} "
        f"Open it with the game that recorded it, or record it again."
    )


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
