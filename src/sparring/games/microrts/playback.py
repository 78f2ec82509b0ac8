"""The files that `record=FOLDER` writes, as replays that `sparring watch` can play."""

from pathlib import Path

from sparring.games.microrts import maps, replays
from sparring.games.microrts.bots import REPLAY_VIEWS
from sparring.games.microrts.game import MicroRTSGame
from sparring.storage.replay import Replay
from sparring.support.names import Name


def read_native(path: Path) -> Replay:
    match = replays.read_replay(path)
    drawn = match.winner is None
    outcomes = [0 if drawn else 1 if seat == match.winner else -1 for seat in (0, 1)]
    # The user's map may have moved, and is then named with --game.
    limit = 0 if maps.is_file(match.map) else maps.time_limit(maps.find(match.map))
    usual = match.ticks == limit or (not drawn and match.ticks < limit)
    players = (*match.players, "agent", "agent")[:2]
    return Replay(
        game=str(Name("microrts", match.map, {} if usual else {"ticks": str(match.ticks)})),
        version=MicroRTSGame.version,
        players=[name if name == "agent" else f"bot:{name}" for name in players],
        views=REPLAY_VIEWS,
        seed=0,
        match=0,
        deal=0,
        actions=[[], []],
        orders=match.orders.tolist(),
        outcomes=list(outcomes),
        returns=list(outcomes),
        stats={"ticks": match.ticks},
        time_limit=drawn,
        source=str(path),
    )
