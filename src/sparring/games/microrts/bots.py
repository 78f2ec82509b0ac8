"""The engine's bots, which the table plays by itself, and the two sides of a replay."""

from typing import NoReturn

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player, Turn
from sparring.support.errors import Failure, InputError

_SEARCH = " It searches for 100 ms a move, so it is slow and no seed repeats it."
_PO_PACKAGE = "ai.abstraction.partialobservability.PO"
# Each bot's class, and what it does.
ENGINE_BOTS = {
    "passive": ("ai.PassiveAI", "Does nothing."),
    "random": ("ai.RandomBiasedSingleUnitAI", "Random orders, for one unit at a time."),
    "random-biased": ("ai.RandomBiasedAI", "Random orders, with a taste for attacks and harvests."),
    "worker-rush": ("ai.abstraction.WorkerRush", "One worker harvests, and all others attack."),
    "light-rush": ("ai.abstraction.LightRush", "Builds barracks, and attacks with light units."),
    "heavy-rush": ("ai.abstraction.HeavyRush", "The same with heavy units."),
    "ranged-rush": ("ai.abstraction.RangedRush", "The same with ranged units."),
    "po-worker-rush": (f"{_PO_PACKAGE}WorkerRush", "worker-rush, which also scouts in fog."),
    "po-light-rush": (f"{_PO_PACKAGE}LightRush", "light-rush, which also scouts in fog."),
    "po-heavy-rush": (f"{_PO_PACKAGE}HeavyRush", "heavy-rush, which also scouts in fog."),
    "po-ranged-rush": (f"{_PO_PACKAGE}RangedRush", "ranged-rush, which also scouts in fog."),
    "coac": ("ai.coac.CoacAI", "The script that won the competition of 2020."),
    "mayari": ("mayariBot.mayari", "The script that won the competition of 2021."),
    "rojo": ("ai.competition.rojobot.Rojo", "A script from the competition."),
    "naive-mcts": ("ai.mcts.naivemcts.NaiveMCTS", f"Monte Carlo tree search.{_SEARCH}"),
    "tiamat": ("ai.competition.tiamat.Tiamat", f"From the competition.{_SEARCH}"),
    "droplet": ("GNS.Droplet", f"From the competition.{_SEARCH}"),
    "izanagi": ("ai.competition.IzanagiBot.Izanagi", f"From the competition.{_SEARCH}"),
    "mixed": ("ai.JZ.MixedBot", f"From the competition.{_SEARCH}"),
    "guided-rojo": ("ai.competition.GRojoA3N.GuidedRojoA3N", f"From the competition.{_SEARCH}"),
}
WINNER, LOSER = "winner", "loser"
REPLAY_VIEWS = [LOSER, LOSER]  # The views in which the table gives both seats' recorded orders.
BOTS = {
    **{name: about for name, (_, about) in ENGINE_BOTS.items()},
    WINNER: "With replays=: repeats a replay's winner through an agent's actions, as a teacher.",
    LOSER: "With replays=: repeats the other side of that replay.",
}


class EngineBot(Player):
    """A placeholder whose `view` tells the table which Java bot plays this seat."""

    def __init__(self, view: str) -> None:
        self.name, self.view = f"bot:{view}", view

    def act(self, turn: Turn) -> NoReturn:
        raise Failure(f"{self.name} plays inside the engine, and cannot be asked for an action.")


class Loser(EngineBot):
    def check(self, game: Game, seat: int) -> None:
        _need_replays(self, game, 1 - seat)


class Winner(Player):
    name = f"bot:{WINNER}"

    def check(self, game: Game, seat: int) -> None:
        _need_replays(self, game, seat)

    def act(self, turn: Turn) -> np.ndarray:
        return turn.table.recorded(turn.seat, turn.slots)  # type: ignore[attr-defined]


def _need_replays(player: Player, game: Game, winner: int) -> None:
    sites = getattr(game, "sites", ())
    lacking = [site.name for site in sites if not site.wins[winner]]
    if lacking or not sites:
        where = f" on {lacking[0]}" if lacking else ""
        raise InputError(
            f"{player.name} needs a replay that seat {winner} won, and {game.name} has none"
            f"{where}. Add replays=FOLDER to the game, with matches recorded by record=FOLDER."
        )
