"""Battles on the compiled engine, and its forward model."""

from collections.abc import Mapping

import numpy as np

from sparring.core.game import RUNNING, Deals, Game, Table
from sparring.core.seeds import uniforms
from sparring.games.pokemon.features.facts import FACTS
from sparring.games.pokemon.simulator import batch
from sparring.games.pokemon.simulator.dex.names import MOVES
from sparring.games.pokemon.simulator.dex.tables import SPECIES_NAMES, TEAMS
from sparring.games.pokemon.simulator.facts import facts_of
from sparring.games.pokemon.simulator.matchups import Workings
from sparring.games.pokemon.simulator.observation import SPACE, Observation
from sparring.games.pokemon.simulator.records.state import REVIVAL, Battle
from sparring.games.pokemon.simulator.request import Knowledge


def teams_of(seeds: np.ndarray) -> np.ndarray:
    """Return the set and the gender of each Pokémon in these deals, [n, 12, 2]."""
    # The draws of a battle have lower numbers.
    drawn = [(uniforms(seeds, 2**42 + seat) * len(TEAMS)).astype(np.int64) for seat in range(2)]
    return np.concatenate([TEAMS[teams] for teams in drawn], axis=1)


def knowledge_of(battles: np.ndarray, seat: int, slots: np.ndarray) -> np.ndarray:
    knowledge = Knowledge.zeros(len(slots))
    batch.know(battles, int(seat), np.ascontiguousarray(slots, np.int64), knowledge)
    return knowledge


def observations_of(knowledge: np.ndarray) -> np.ndarray:
    rows = np.empty((len(knowledge), SPACE.size), np.float32)
    batch.observe(knowledge, Workings.zeros(1), rows.view(Observation.dtype).reshape(-1))
    return rows


class CompiledTable(Table):
    def __init__(self, game: Game, slots: int, turns: int) -> None:
        super().__init__(game, slots)
        self.battles, self._turns = Battle.zeros(slots), turns
        self._choices = self.battles["sides"]["choice"]

    def start(self, deals: Deals) -> None:
        batch.deal(self.battles, deals.slots, deals.seeds, teams_of(deals.seeds))

    def knowledge(self, seat: int, slots: np.ndarray) -> np.ndarray:
        return knowledge_of(self.battles, seat, slots)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return observations_of(self.knowledge(seat, slots))

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return batch.legal(self.knowledge(seat, slots))

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        self._choices[slots, seat] = actions[:, 0]

    def advance(self) -> None:
        batch.advance(self.battles, self.status, self.waiting, self.outcomes, self._turns)
        self.returns[:] = self.outcomes
        self.stats[:, 0] = np.minimum(self.battles["turn"], self._turns)

    def action_names(self, seat: int, slot: int) -> tuple[str, ...]:
        request = self.knowledge(seat, np.array([slot]))[0]["request"]
        team, forced = request["team"], request["only_move"]
        moves = [MOVES[x] or "none" for x in ([forced, 0, 0, 0] if forced else team[0]["moves"])]
        verb = "revive" if request["asked"] == REVIVAL else "switch to"
        switches = (f"{verb} {SPECIES_NAMES[member['species']]}" for member in team)
        return (*moves, *(f"terastallize and {move}" for move in moves), *switches)

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        columns = facts_of(self.knowledge(seat, slots), seat, self.outcomes[slots, seat])
        return np.stack([columns[name] for name in FACTS], axis=1, dtype=np.float64)

    def save(self) -> dict[str, np.ndarray]:
        return {"battles": self.battles.view(np.uint8).copy()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.battles.view(np.uint8)[:] = state["battles"]


class Model:
    """The forward model of both engines: it draws compiled battles from what a side was told."""

    def __init__(self, game: Game, turns: int) -> None:
        self.game, self._turns = game, turns

    def knowledge(self, table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
        known: np.ndarray = table.knowledge(seat, slots)  # type: ignore[attr-defined]
        return known

    def determinise(self, seat: int, knowledge: np.ndarray, keys: np.ndarray) -> Table:
        table, other = CompiledTable(self.game, len(keys), self._turns), 1 - seat
        batch.sample(knowledge.view(Knowledge.dtype), keys, table.battles)
        table.status[:], table.waiting[:, seat] = RUNNING, True
        sums = table.legal(other, "", slots := np.arange(len(keys))).cumsum(axis=1)
        draws = uniforms(keys, 2**42)[:, None] * sums[:, -1:]
        table.act(other, "", slots, (sums <= draws).sum(axis=1, keepdims=True))
        return table
