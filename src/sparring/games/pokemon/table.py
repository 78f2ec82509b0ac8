"""A batch of battles in one Node child."""

import gc
import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.game import OVER, RUNNING, TIME_LIMIT, Deals, Table
from sparring.games.pokemon import text
from sparring.games.pokemon.battle.viewpoint import ACTIONS, Viewpoint
from sparring.games.pokemon.features.encode import encoder_for
from sparring.games.pokemon.features.facts import FACTS, facts_of
from sparring.games.pokemon.showdown.bridge import Bridge, Command, Reply
from sparring.games.pokemon.simulator import reading

if TYPE_CHECKING:
    from sparring.games.pokemon.game import PokemonGame

MOST_TURNS = 1000  # Showdown's own limit.
# The features for every format, and those of the compiled engine. Each is also a view.
GENERAL, TOKENS = "general", "tokens"
OWN = "py:"  # How the name of the user's own begins.
_OUTCOMES = {"p1": (1, -1), "p2": (-1, 1), "tie": (0, 0)}
_OUT_OF_TURNS = f"\n|message|It is turn {MOST_TURNS}."
_NO_CHOICE = [False] * ACTIONS
_REFUSED = "|error|[Invalid choice] "


@dataclass(slots=True)
class _Battle:
    viewpoints: tuple[Viewpoint, Viewpoint]
    start: dict[str, Any] | None  # This and `choices` have not been sent yet.
    choices: list[tuple[int, str]] = field(default_factory=list)
    asked: tuple[bool, bool] = (False, False)  # Whether the last report asked each seat to choose.


class PokemonTable(Table):
    game: "PokemonGame"

    def __init__(self, game: "PokemonGame", slots: int) -> None:
        super().__init__(game, slots)
        self.dex = game.dex
        self.bridge = Bridge(game.shortcuts)
        self._battles: dict[int, _Battle] = {}
        self._sent = np.zeros(slots, np.bool_)  # Sent to the simulator and not yet back.
        # Battles make Python collect garbage often, and each full pass would scan all of torch
        # and both dexes: a tenth of the time. So existing objects are frozen until `close`.
        self._froze = not gc.get_freeze_count()
        if self._froze:
            gc.freeze()

    def viewpoint(self, seat: int, slot: int) -> Viewpoint:
        return self._battles[int(slot)].viewpoints[seat]

    def start(self, deals: Deals) -> None:
        drawn = self.game.packed_teams(deals.seeds)
        for slot, seed, teams in zip(
            deals.slots.tolist(), deals.seeds.tolist(), drawn, strict=True
        ):
            # One seed for the battle and one for each side's random team.
            digests = (hashlib.sha256(f"{seed} {part}".encode()).hexdigest() for part in range(3))
            seeds = [f"gen5,{digest[:16]}" for digest in digests]
            start = {"format": self.game.format.id, "seeds": seeds, "teams": teams}
            first, second = (Viewpoint(self.dex, self.game.format.id, x) for x in teams)
            self._battles[slot] = _Battle((first, second), start)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        viewpoints = self._viewpoints(seat, slots)
        if (features := self.game.features_in(view)).startswith(OWN):
            own, space = self.game.own_features(features)
            return own.of(viewpoints, space.shape)
        if features == TOKENS:
            return reading.observe(viewpoints)
        if all(viewpoint.dex is self.dex for viewpoint in viewpoints):
            return encoder_for(self.dex).observe(viewpoints)
        return np.vstack([encoder_for(each.dex).observe([each]) for each in viewpoints])

    def knowledge(self, seat: int, slots: np.ndarray) -> np.ndarray:
        return reading.knowledge(self._viewpoints(seat, slots))

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        battles = map(self._battles.__getitem__, slots.tolist())
        masks = [b.viewpoints[seat].legal() if b.asked[seat] else _NO_CHOICE for b in battles]
        return np.array(masks, np.bool_).reshape(-1, ACTIONS)

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        for slot, action in zip(slots.tolist(), actions[:, 0].tolist(), strict=True):
            battle = self._battles[slot]
            if (choice := battle.viewpoints[seat].choose(action)) is None:
                self.waiting[slot, seat] = True
            else:
                battle.choices.append((seat, choice))

    def advance(self) -> None:
        running = self.status == RUNNING
        ready = np.flatnonzero(running & ~self._sent & ~self.waiting.any(axis=1))
        # Two batches take turns: Node plays one while Python decides the other. They come back
        # in the order sent, never by timing, so that a training run can be repeated.
        for batch in (ready,) if len(self.bridge) else np.array_split(ready, 2):
            if len(batch):
                self.bridge.send([self._command(slot) for slot in batch.tolist()])
        self._sent[ready] = True
        if len(self.bridge):
            for report in self.bridge.receive():
                self._take(report)

    def close(self) -> None:
        self.bridge.close()
        if self._froze:
            self._froze = False
            gc.unfreeze()

    def text(self, seat: int, slot: int) -> str:
        return text.describe(self.viewpoint(seat, slot), self.game.detail)

    def action_names(self, seat: int, slot: int) -> tuple[str, ...]:
        return text.action_names(self.viewpoint(seat, slot))

    def chronicle(self, seat: int, slot: int) -> tuple[str, list[str]]:
        viewpoint = self.viewpoint(seat, slot)
        turn = viewpoint.knowledge.turn
        return f"Turn {turn}" if turn else "Team preview", text.events(viewpoint)

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        outcomes = self.outcomes[slots, seat].tolist()
        rows = map(facts_of, self._viewpoints(seat, slots), outcomes)
        return np.array(list(rows), np.float64).reshape(-1, len(FACTS))

    def transcript(self, slot: int) -> str:
        """Return the protocol lines that the first seat was told."""
        lines = "".join(self.viewpoint(0, slot).messages).split("\n")
        return "".join(f"{line}\n" for line in lines if line and not line.startswith("|error|"))

    def _viewpoints(self, seat: int, slots: np.ndarray) -> list[Viewpoint]:
        return [self._battles[slot].viewpoints[seat] for slot in slots.tolist()]

    def _command(self, slot: int) -> Command:
        battle = self._battles[slot]
        command = Command(slot, battle.start, sorted(battle.choices))
        battle.start, battle.choices = None, []
        return command

    def _take(self, report: Reply) -> None:
        slot, messages, ending = report
        self._sent[slot] = False
        if self.status[slot] != RUNNING or self._battles[slot].start:
            return  # The arena cut that battle short while the simulator had it.
        # A choice that a hidden trap or Imprison rules out comes back with a new request.
        battle = self._battles[slot]
        first, second = battle.viewpoints
        battle.asked = asked = first.receive(messages[0]), second.receive(messages[1])
        turn = self.stats[slot, 0]
        if (at := messages[0].find("\n|turn|")) >= 0:
            turn = int(messages[0][at + 7 : messages[0].index("\n", at + 1)])
            self.stats[slot, 0] = min(turn, self.game.turns)
        if ending in _OUTCOMES:
            self.outcomes[slot] = self.returns[slot] = _OUTCOMES[ending]
            self.status[slot] = TIME_LIMIT if _OUT_OF_TURNS in messages[0] else OVER
        elif ending:
            self.fail(slot, ending)
        elif turn > self.game.turns:
            self.status[slot] = TIME_LIMIT
        elif refusals := [lines for lines in messages if lines.startswith(_REFUSED)]:
            self.fail(slot, f"Showdown refused a choice: {refusals[0][len(_REFUSED) :].strip()}")
        elif not any(asked):
            self.fail(slot, "Showdown neither ended the battle nor asked for a choice")
        else:
            self.waiting[slot] = asked
