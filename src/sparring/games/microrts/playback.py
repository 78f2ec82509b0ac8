"""The files that `record=FOLDER` writes, as replays that `sparring watch` can play."""

from pathlib import Path

from sparring.games.microrts import replays
from sparring.games.microrts.bots import REPLAY_VIEWS
from sparring.games.microrts.game import TICKS, MicroRTSGame
from sparring.storage.replay import Replay
from sparring.support.names import Name


def read_native(path: Path) -> Replay:
    match = replays.read_replay(path)
    drawn = match.winner is None
    outcomes = [0 if drawn else 1 if seat == match.winner else -1 for seat in (0, 1)]
    limit = TICKS.get(match.map)
    usual = limit is not None and (match.ticks == limit or (not drawn and match.ticks < limit))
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
