"""AlphaStar's league, as a matchmaker for the one training loop."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.evaluation.crossplay import cross_play
from sparring.evaluation.evaluate import MAX_MATCHES
from sparring.evaluation.standings import CrossPlay
from sparring.parallel.pool import capacity
from sparring.players.agent import Weights
from sparring.reporting.crossplay_files import write_table
from sparring.storage import tensors
from sparring.storage.run import Run
from sparring.support.names import SELF, is_name
from sparring.support.privacy import without_secrets
from sparring.support.settings import Settings, setting
from sparring.support.state import Arrays, section
from sparring.training.actor import Opponent, Rollout
from sparring.training.config import TrainConfig
from sparring.training.inputs import name_of
from sparring.training.matchmaking import Matchmaker, distinct, outcomes_by_opponent
from sparring.training.payoffs import BOT, DECAY, LEAGUE_EXPLOITER, MAIN, MAIN_EXPLOITER, Payoffs
from sparring.training.trainee import Trainee

log = logging.getLogger(__name__)

_RESET_ODDS = {MAIN: 0.0, MAIN_EXPLOITER: 1.0, LEAGUE_EXPLOITER: 0.25}
_SNAPSHOTS = 32  # The most that a member leaves in a run of equal turns, unless a setting says.


@dataclass(frozen=True, kw_only=True)
class LeagueSettings(Settings):
    mains: int = setting(1, "Main agents.", 1, 16)
    main_exploiters: int = setting(1, "Agents that look for the main agents' weaknesses.", 0, 16)
    league_exploiters: int = setting(2, "Agents that look for the whole league's.", 0, 16)
    frozen_mains: bool = setting(False, "Main agents play but do not learn: a test of --from.")
    main_share: float = setting(
        0.0, "The main agents' share of all steps; 0 for equal turns.", 0, 1
    )
    bot_share: float = setting(0.0, "Share of their matches that is kept for the bots.", 0, 1)
    snapshot_steps: int = setting(0, "A member's least steps between snapshots; 0 for 1/32 of all.")
    branch: bool = setting(False, "Main exploiters are reset to a main agent's current weights.")
    payoff_decay: float = setting(DECAY, "What a pair's counts keep at each match.", 0.5, 1)
    lineup: int = setting(4, "Opponents drawn for each batch.", 1, 256)
    table_players: int = setting(32, "Most snapshots in the closing cross-play table.", 2, 256)
    table_matches: int = setting(200, "Matches for each of its pairs.", 1, MAX_MATCHES)

    @property
    def members(self) -> int:
        return self.mains + self.main_exploiters + self.league_exploiters


class League(Matchmaker):
    """Snapshots live in files and are read when drawn, so their number costs no memory."""

    def __init__(self, config: TrainConfig, trainees: Sequence[Trainee], run: Run) -> None:
        super().__init__(config, trainees)
        self.run, self.settings = run, LeagueSettings.pick(config.settings)
        counts = {
            MAIN: self.settings.mains,
            MAIN_EXPLOITER: self.settings.main_exploiters,
            LEAGUE_EXPLOITER: self.settings.league_exploiters,
        }
        members = [(role, i + 1) for role, count in counts.items() for i in range(count)]
        self.payoffs = Payoffs.new([role for role, _ in members], self.settings.payoff_decay)
        self.names = [f"{role}-{number}" for role, number in members]  # Of the table's columns.
        for trainee, name in zip(trainees, self.names, strict=True):
            trainee.agent.name = trainee.agent.info["member"] = name
            trainee.frozen = self.settings.frozen_mains and trainee.index < self.settings.mains
        self._initial = [trainee.agent.tensors() for trainee in trainees]
        self._last_snapshot = [0] * len(trainees)  # In each member's own steps.
        # Since the last report, by member and opponent: how often each outcome came.
        self._recent: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        bots = [name_of(bot) if is_name(bot) else bot for bot in config.bots or ()]
        for bot in {bot if is_name(bot) else id(bot): bot for bot in bots}.values():
            name = without_secrets(name_of(bot))
            self.fixed[f"{len(self.names)}:{name}"] = bot
            self.names.append(name)
            self.payoffs.add(BOT)

    def turn(self, batch: int) -> int:
        """Spread the main agents' share evenly over the batches. The exploiters have the rest."""
        mains, share = self.settings.mains, self.settings.main_share
        if not share or self.settings.frozen_mains or mains == len(self.trainees):
            return super().turn(batch)
        theirs = math.ceil(batch * share)  # Of the batches before this one.
        if math.ceil((batch + 1) * share) > theirs:
            return theirs % mains
        return mains + (batch - theirs) % (len(self.trainees) - mains)

    def opponents(self, trainee: Trainee, batch: int) -> list[Opponent]:
        """Draw a few opponents, so that each one's rows still go through its network together."""
        if not self.payoffs.parents[self.payoffs.frozen].max(initial=BOT) > BOT:
            for main in self.trainees[: self.settings.mains]:
                self._snapshot(main)
        edges, count = np.cumsum(self._odds(trainee.index)), self.settings.lineup
        # Evenly spaced draws with one random offset: as fair as independent ones, and steadier.
        draws = (np.arange(count) + self._uniform(batch, 0)) / count
        columns = Counter((edges / edges[-1]).searchsorted(draws, side="right").tolist())
        return [self._opponent(trainee, column, n / count) for column, n in columns.items()]

    def record(self, trainee: Trainee, rollouts: Sequence[Rollout], total_steps: float) -> None:
        member = trainee.index
        for key, outcomes in outcomes_by_opponent(rollouts):
            column = member if key == SELF else _column(key)
            tally = np.bincount(outcomes + 1, minlength=3).tolist()
            self._recent[member, column].update(dict(enumerate(tally, -1)))
            if column != member:
                self.payoffs.record(member, column, outcomes)
        interval = self.settings.snapshot_steps or total_steps / len(self.trainees) / _SNAPSHOTS
        waited = (trainee.steps - self._last_snapshot[member]) / interval
        if waited >= 2 or (waited >= 1 and self.payoffs.beats_targets(member)):
            self._snapshot(trainee)  # First, or the league would keep the weights of the reset.
            if self._uniform(trainee.updates, 1 + member) < _RESET_ODDS[self.payoffs.roles[member]]:
                self._reset(trainee)

    def label(self, key: str) -> str:
        if key == SELF:
            return SELF
        parent = self.payoffs.parents[column := _column(key)]
        return self.names[column] if parent in (BOT, column) else f"{self.names[parent]} snapshots"

    def report(self) -> dict[str, Any] | None:
        pairs = [
            {"member": self.names[member], "opponent": self.names[column]}
            | {"wins": counts[1], "draws": counts[0], "losses": counts[-1]}
            for (member, column), counts in sorted(self._recent.items())
            if counts.total()
        ]
        self._recent.clear()
        return {"snapshots": len(self._snapshots()), "pairs": pairs} if pairs else None

    def save(self) -> tuple[dict[str, Any], Arrays]:
        header = {"names": self.names, "last_snapshot": self._last_snapshot}
        return header, {"parents": self.payoffs.parents, "counts": self.payoffs.counts}

    def restore(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        self.names, self._last_snapshot = (
            [*map(without_secrets, header["names"])],
            list(header["last_snapshot"]),
        )
        self.payoffs.parents, self.payoffs.counts = arrays["parents"], arrays["counts"].copy()
        # Snapshots taken after the checkpoint belong to work that is about to be done again.
        for trainee in self.trainees:
            for path in self._path("").parent.glob(f"{self.names[trainee.index]}-*.safetensors"):
                steps = path.stem.rpartition("-")[2]
                if steps.isdecimal() and int(steps) > trainee.steps:
                    path.unlink()

    def conclude(self) -> CrossPlay:
        """Play the closing table, and write it with its Nash mixture."""
        settings, folder = self.settings, self.run.folder.absolute()
        finals = [f"{self.names[t.index]}-{t.steps}" for t in self.trainees]
        for trainee, name in zip(self.trainees, finals, strict=True):
            if name not in self.names:
                self._write(trainee, name)
        earlier = [self.names[c] for c in self._snapshots() if self.names[c] not in finals]
        count = min(len(earlier), max(0, settings.table_players - len(finals)))
        spread = [earlier[round(i)] for i in np.linspace(len(earlier) - 1, 0, count)]
        paths = [self._path(name).absolute() for name in (*finals, *spread)]
        log.info(f"Playing the closing table of {len(paths) + len(self.fixed)} players.")
        workers = min(self.config.workers, capacity())
        table = cross_play(
            self.trainees[0].inputs.game if workers == 1 else self.config.game,
            [*paths, *self.fixed.values()],
            matches=settings.table_matches,
            seed=self.config.seed,
            workers=workers,
            keep=folder / "pairs",
        )
        # Names relative to the folder keep the mix working wherever the folder is moved.
        short = {i: path.relative_to(folder).as_posix() for i, path in enumerate(paths)}
        entrants = [replace(e, name=short.get(e.player, e.name)) for e in table.entrants]
        table = replace(table, entrants=entrants)
        write_table(folder, table, mixes=True, seed=self.config.seed)
        return table

    def _odds(self, member: int) -> np.ndarray:
        odds = None
        if self.rule:
            payoffs = zip(distinct(self.names), self.payoffs.rates(member).tolist(), strict=True)
            odds = self.rule.odds(self.names[member], dict(payoffs))
        return self.payoffs.odds(member, self.settings.bot_share) if odds is None else odds

    def _reset(self, exploiter: Trainee) -> None:
        member, weights = exploiter.index, self._initial[exploiter.index]
        if self.settings.branch and self.payoffs.roles[member] == MAIN_EXPLOITER:
            weights = self.trainees[member % self.settings.mains].agent.tensors()
        exploiter.agent.load(weights)
        exploiter.reset_learners()
        self.payoffs.forget(member)

    def _uniform(self, *path: int) -> float:
        return seeds.derive(self.config.seed, seeds.LINEUP, *path) / 2**63

    def _snapshots(self) -> list[int]:
        return np.flatnonzero(self.payoffs.frozen & (self.payoffs.parents != BOT)).tolist()

    def _path(self, name: str) -> Path:
        return self.run.folder / "league" / f"{name}.safetensors"

    def _write(self, trainee: Trainee, name: str) -> None:
        trainee.agent.info["step"] = trainee.steps
        trainee.agent.save(self._path(name))

    def _snapshot(self, trainee: Trainee) -> None:
        self.names.append(f"{self.names[trainee.index]}-{trainee.steps}")
        self._write(trainee, self.names[-1])
        self.payoffs.add(trainee.index)
        self._last_snapshot[trainee.index] = trainee.steps

    def _opponent(self, trainee: Trainee, column: int, share: float) -> Opponent:
        key = f"{column}:{self.names[column]}"
        if column == trainee.index:
            return Opponent(SELF, share)
        if column < len(self.trainees):  # A copy, which stays as it is for its matches.
            other = self.trainees[column]
            return Opponent(f"{key} at update {other.updates}", share, other.agent.tensors())
        return Opponent(key, share, None if key in self.fixed else self._read(self.names[column]))

    def _read(self, name: str) -> Weights:
        path = self._path(name)
        header, arrays = tensors.unpack(tensors.read(path, "agent"), "agent", str(path))
        return [section(arrays, str(number)) for number in range(len(header["networks"]))]


def _column(key: str) -> int:
    return int(key.partition(":")[0])
