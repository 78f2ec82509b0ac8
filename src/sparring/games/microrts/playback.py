"""Playing a match again from its orders, which repeats even the bots that search by the clock."""

import numpy as np

from sparring.games.microrts import replays
from sparring.games.microrts.bots import LOSER
from sparring.games.microrts.game import TICKS, MicroRTSGame
from sparring.games.microrts.layout import KINDS
from sparring.games.strategy import Strategy
from sparring.storage.replay import Replay, Rows
from sparring.support.errors import InputError
from sparring.support.names import Name

VIEWS = [LOSER, LOSER]  # The view in which the table gives a seat's recorded orders.
_RULES = ("fog", "ticks")  # The other options only change what players choose or learn.


def following(name: Name, orders: Rows, source: str) -> MicroRTSGame:
    """Return the game `name`, in which seats that take `VIEWS` give these orders."""
    options = {key: value for key, value in name.options.items() if key in _RULES}
    game = MicroRTSGame(Name(name.kind, name.variant, options))
    side = int(game.map.partition("x")[0])
    most = (game.ticks, 2, side, side, len(KINDS), side, side)
    if any(len(row) != replays.ORDER for row in orders) or (
        orders and np.any(np.array(orders) >= most)
    ):
        raise InputError(f"{source} has an order that {game.name} lacks. Record it again.")
    script = np.array(orders, np.int32).reshape(-1, replays.ORDER)
    match = replays.Replay(game.map, tuple(VIEWS), None, game.ticks, (Strategy.of([]),) * 2, script)
    game.wins = [[match], [match]]
    return game


def as_replay(match: replays.Replay, source: str) -> Replay:
    """Return what `record=FOLDER` wrote in the form that every game's replays have."""
    drawn = match.winner is None
    outcomes = [0 if drawn else 1 if seat == match.winner else -1 for seat in (0, 1)]
    usual = match.ticks == TICKS.get(match.map) or (
        not drawn and match.ticks < TICKS.get(match.map, 0)
    )
    return Replay(
        game=str(Name("microrts", match.map, {} if usual else {"ticks": str(match.ticks)})),
        version=MicroRTSGame.version,
        players=[
            name if name == "agent" else f"bot:{name}"
            for name in (*match.players, "agent", "agent")[:2]
        ],
        views=VIEWS,
        seed=0,
        match=0,
        deal=0,
        actions=[[], []],
        orders=match.orders.tolist(),
        outcomes=list(outcomes),
        returns=list(outcomes),
        stats={"ticks": match.ticks},
        time_limit=drawn,
        source=source,
    )
