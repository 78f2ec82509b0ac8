"""An audit's job: loading one checkpoint and measuring it again, in each way that a user might."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparring.core import seeds
from sparring.core.game import Game
from sparring.core.player import Player
from sparring.evaluation.audit_result import Checkpoint
from sparring.evaluation.evaluate import evaluate
from sparring.evaluation.history import LoggedEvaluation
from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.evaluation.significance import Rate, Sample, difference, wins_p_value
from sparring.evaluation.summary import Evaluation
from sparring.evaluation.totals import own
from sparring.interop.gymnasium import to_gymnasium
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.agent_file import open_agent
from sparring.registry import GameLike, PlayerLike, make_game, make_player
from sparring.storage.inputs import inputs_of
from sparring.storage.run import Run
from sparring.support.errors import InputError, SparringError
from sparring.support.names import FILE, Name
from sparring.support.privacy import without_home
from sparring.support.trust import stored_in

_FRESH, _PREDICT = range(2)  # What a seed is derived for.
_MIN_PREDICT_MATCHES = 40
_AUDIT = 100  # Keeps an audit's seeds apart from every seed that training derives.


@dataclass(frozen=True, kw_only=True)
class AuditConfig:
    """The settings of one audit, which are the same for each checkpoint."""

    folder: Path  # Absolute.
    game: GameLike
    opponent: PlayerLike | None
    given: tuple[str, ...] = ()  # Those of "game" and "opponent" that the user has named now.
    seat: Seat
    game_version: str  # As in training.
    changed: tuple[str, ...] | None = None  # Inputs changed since training; None if unknown.
    restricted: bool  # Whether training restricted the agent's actions.
    matches: int
    max_decisions: float  # A budget for the `predict` loop, which is slow.
    seed: int
    alpha: float  # The false-positive rate allowed to each comparison.

    def seed_for(self, step: int, purpose: int = _FRESH) -> int:
        return seeds.derive(self.seed, _AUDIT, step, purpose)

    def open(self) -> tuple[Game, Player | None]:
        with self._opening("game"):
            game = make_game(self.game)
        with self._opening("opponent"):
            return game, None if self.opponent is None else make_player(self.opponent, game)

    @contextmanager
    def _opening(self, role: str) -> Iterator[None]:
        """Resolve a name from run.json against training's working folder, and check its trust."""
        if role in self.given:
            yield
        else:
            with Run(self.folder).where_it_began(), stored_in(self.folder):
                yield

    def agent(self, path: Path) -> Agent:
        with Run(self.folder).where_it_began():
            return open_agent(Name(FILE, str(path)))


def remeasure(
    config: AuditConfig, step: int, path: Path, logged: LoggedEvaluation | None, exploration: float
) -> Checkpoint:
    checkpoint = Checkpoint(step=step, logged=logged.rate if logged else None)
    game, opponent = config.open()
    try:
        agent = config.agent(path)
        player = AgentPlayer(agent, game)
        pairing = pair_up(game, player, opponent, config.seat)
    except InputError as error:
        checkpoint.faults.append(f"The file cannot be played. {error}")
        return checkpoint
    with Run(config.folder).where_it_began():
        if logged and logged.measured:
            change = _known_change(config, pairing, agent, step, path)
            _replay(checkpoint, config, pairing, logged, change)
        fresh = play(pairing, config.matches, config.seed_for(step), config.seat)
        checkpoint.fresh = Rate.of_tally(fresh)
        if fresh.errors:
            remarks = checkpoint.faults if not fresh.measured else checkpoint.notes
            remarks.append(f"Matches ended in an error. The first: {fresh.failures[0].reason}")
        checkpoint.notes += fresh.warnings
        if fresh.measured:
            _predict(checkpoint, config, pairing, agent, fresh)
        if exploration:
            player.exploration = exploration
            exploring = play(pairing, config.matches, config.seed_for(step), config.seat)
            checkpoint.exploring = Rate.of_tally(exploring)
    return checkpoint


def play(pairing: Pairing, matches: int, seed: int, seat: Seat) -> Evaluation:
    return evaluate(pairing.game, *pairing.sides, matches=matches, seed=seed, seat=seat, warn=False)


def samples(evaluation: Evaluation) -> dict[int, Sample]:
    results, found = evaluation.results, {}
    for tally in evaluation.by_seat:
        finished = (evaluation.seats == tally.seat) & ~results.failed
        returns = results.returns[finished, tally.seat]
        found[tally.seat] = Sample(tally.wins, tally.matches - tally.errors, returns)
    return found


def _replay(
    checkpoint: Checkpoint,
    config: AuditConfig,
    pairing: Pairing,
    logged: LoggedEvaluation,
    change: str | None,
) -> None:
    """Play training's evaluation again, from the file. The same seed gives the same matches."""
    again = play(pairing, sum(logged.counts), logged.seed, config.seat)
    checkpoint.reloaded = Rate.of_tally(again)
    if not again.measured:
        checkpoint.faults.append(f"The logged matches now fail: {again.failures[0].reason}")
        return
    before, now = logged.rate.mean_return or 0, again.mean_return or 0
    counts = (again.wins, again.draws, again.losses, again.errors)
    if counts == logged.counts and math.isclose(before, now, rel_tol=1e-6, abs_tol=1e-9):
        return
    p_values = [
        wins_p_value(logged.by_seat[tally.seat], Rate.of_tally(tally))
        for tally in again.by_seat
        if tally.seat in logged.by_seat
    ]
    returns = np.concatenate([sample.returns for sample in samples(again).values()])
    alpha = config.alpha / 3  # Shared by the wins in each seat and the mean return.
    if min(p_values, default=1) < alpha or _mean_differs(before, returns, alpha):
        cause = change or (
            "the game or the opponent has changed since, or the network acts on something that "
            "is not in its file, such as a mask or a scale outside its weights."
        )
        checkpoint.faults.append(
            f"The file won {checkpoint.reloaded.share:.1%} of the matches of which the live "
            f"network won {logged.rate.share:.1%} (mean returns {now:.4g} and {before:.4g}). "
            f"Likely cause: {cause}"
        )
    else:
        cause = change or (
            "another processor rounds differently, or the game or the opponent draws random "
            "numbers that its seed does not fix."
        )
        checkpoint.notes.append(
            f"The logged matches went differently this time, within chance. Likely cause: {cause}"
        )


def _mean_differs(mean: float, returns: np.ndarray, alpha: float) -> bool:
    """Return whether the logged `mean` of as many returns differs significantly from theirs.

    The log has no variance, so Bernstein's inequality is applied with that of `returns`. Their
    range is taken to be at least the means' size, to allow for rare returns that they lack.
    """
    if not len(returns):
        return True
    gap, extent = abs(mean - returns.mean()), max(np.ptp(returns), abs(returns.mean()), abs(mean))
    log_term = math.log(2 / alpha) / len(returns)
    return bool(gap > 2 * math.sqrt(returns.var() * log_term) + 2 * extent * log_term)


def _known_change(
    config: AuditConfig, pairing: Pairing, agent: Agent, step: int, path: Path
) -> str | None:
    """Return what is known to have changed since the checkpoint was evaluated."""
    game = pairing.game
    if agent.step != step:
        return f"the file holds an agent of step {agent.step}, so it has been replaced."
    if without_home(agent.info.get("game", game.name)) != without_home(game.name):
        return f"the file holds an agent for {agent.info['game']}, so it has been replaced."
    if config.restricted and not agent.allowed:
        return "the file lacks the action mask that the agent was trained with."
    if agent.allowed and not config.restricted:
        kept = (np.flatnonzero(mask).tolist() for mask in agent.allowed.values())
        return f"the file has another action mask, which allows only {next(kept)}."
    if config.game_version != game.version:
        return f"the game's rules were version {config.game_version}, and are now {game.version}."
    if config.changed is not None:
        changed = "; ".join(config.changed)
        return f"this has changed since training: {changed}." if changed else None
    for file in sorted(inputs_of([game.name, *(side.name for side in pairing.sides[1:])])):
        if file.stat().st_mtime > path.stat().st_mtime:
            return f"{file} has changed since this agent was saved."
    return None


def _predict(
    checkpoint: Checkpoint, config: AuditConfig, pairing: Pairing, agent: Agent, fresh: Evaluation
) -> None:
    expected, seed = samples(fresh), config.seed_for(checkpoint.step, _PREDICT)
    # The number of matches is fixed first: stopping at a number of decisions would bias the rate.
    share = config.max_decisions / max(int(own(fresh.results.decisions, fresh.seats).sum()), 1)
    share = min(1, max(share, _MIN_PREDICT_MATCHES / fresh.matches))
    try:
        found = {
            seat: _predict_loop(pairing, agent, seat, math.ceil(share * sample.matches), seed)
            for seat, sample in expected.items()
        }
    except SparringError as error:
        remarks = checkpoint.notes if fresh.errors else checkpoint.faults
        remarks.append(f"The `predict` loop stopped: {error}")
        return
    returns = np.concatenate([sample.returns for sample in found.values()])
    if len(returns):
        wins = sum(sample.wins for sample in found.values())
        checkpoint.predict = Rate.of(wins, len(returns), float(returns.mean()), checkpoint.fresh)
    if gap := difference(expected, found, config.alpha):
        checkpoint.faults.append(
            f"The evaluation and the `predict` loop have {gap}. Likely cause: the game, the "
            f"opponent or the network lets matches affect one another, and so plays differently "
            f"in a batch and one at a time."
        )


def _predict_loop(pairing: Pairing, agent: Agent, seat: int, matches: int, seed: int) -> Sample:
    """Play as a user's own program would, through nothing but the public calls."""
    opponent = pairing.sides[1] if len(pairing.sides) > 1 else None
    named_seat = seat if len(agent.networks) > 1 else None
    wins, returns = 0, []
    agent.seed(seed := seeds.derive(seed, seat))
    with to_gymnasium(pairing.game, opponent=opponent, seat=seat) as env:
        for match in range(matches):
            observation, info = env.reset(seed=None if match else seed)
            memory, total, over = None, 0.0, False
            while not over:
                legal = info["action_mask"]
                action, memory = agent.predict(observation, legal, memory, seat=named_seat)
                observation, reward, terminated, truncated, info = env.step(action)
                total, over = total + float(reward), terminated or truncated
            if info["outcome"] is not None:
                wins += info["outcome"] > 0
                returns.append(total)
    return Sample(int(wins), len(returns), np.array(returns))
