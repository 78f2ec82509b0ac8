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
from sparring.evaluation.agreement import Rate, Sample, chance_of_wins, difference
from sparring.evaluation.evaluate import evaluate
from sparring.evaluation.findings import Checkpoint
from sparring.evaluation.history import Logged
from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.evaluation.summary import Evaluation, own
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.agent_file import open_agent
from sparring.registry import GameLike, PlayerLike, make_game, make_player
from sparring.storage.inputs import inputs_of
from sparring.storage.run import Run
from sparring.support.errors import InputError, SparringError
from sparring.support.names import FILE, Name
from sparring.support.privacy import without_home
from sparring.support.trust import stored_in

_FRESH, _PREDICT = range(2)
_FEWEST_LOOPED = 40
_AUDIT = 100  # Keeps an audit's seeds apart from every seed that training derives.


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What is the same for each of a run's checkpoints."""

    folder: Path  # Absolute.
    game: GameLike
    opponent: PlayerLike | None
    given: tuple[str, ...] = ()  # Those of "game" and "opponent" that the user has named now.
    seat: Seat
    game_version: str  # As in training.
    changed: tuple[str, ...] | None = None  # Since training, if the run has an identity.
    restricted: bool  # Whether training restricted the agent's actions.
    matches: int
    patience: float  # The most decisions that the `predict` loop, which is slow, should make.
    seed: int
    level: float  # The chance of a false alarm that each comparison may take.

    def seed_for(self, step: int, purpose: int = _FRESH) -> int:
        return seeds.derive(self.seed, _AUDIT, step, purpose)

    def table(self) -> tuple[Game, Player | None]:
        with self._opening("game"):
            game = make_game(self.game)
        with self._opening("opponent"):
            return game, None if self.opponent is None else make_player(self.opponent, game)

    @contextmanager
    def _opening(self, role: str) -> Iterator[None]:
        """A stored name's paths were written from where training began, and it needs approval."""
        if role in self.given:
            yield
        else:
            with Run(self.folder).where_it_began(), stored_in(self.folder):
                yield

    def agent(self, path: Path) -> Agent:
        with Run(self.folder).where_it_began():
            return open_agent(Name(FILE, str(path)))


def remeasure(
    trial: Trial, step: int, path: Path, logged: Logged | None, exploration: float
) -> Checkpoint:
    checkpoint = Checkpoint(step=step, logged=logged.rate if logged else None)
    game, opponent = trial.table()
    try:
        agent = trial.agent(path)
        player = AgentPlayer(agent)
        pairing = pair_up(game, player, opponent, trial.seat)
    except InputError as error:
        checkpoint.faults.append(f"The file cannot be played. {error}")
        return checkpoint
    with Run(trial.folder).where_it_began():
        if logged and logged.measured:
            _replay(checkpoint, trial, pairing, logged, _change(trial, pairing, agent, step, path))
        fresh = play(pairing, trial.matches, trial.seed_for(step), trial.seat)
        checkpoint.fresh = Rate.of_tally(fresh)
        if fresh.errors:
            remarks = checkpoint.faults if not fresh.measured else checkpoint.notes
            remarks.append(f"Matches ended in an error. The first: {fresh.failures[0].reason}")
        checkpoint.notes += fresh.warnings
        if fresh.measured:
            _predict(checkpoint, trial, pairing, agent, fresh)
        if exploration:
            player.exploration = exploration
            exploring = play(pairing, trial.matches, trial.seed_for(step), trial.seat)
            checkpoint.exploring = Rate.of_tally(exploring)
    return checkpoint


def play(pairing: Pairing, matches: int, seed: int, seat: Seat) -> Evaluation:
    return evaluate(pairing.game, *pairing.sides, matches=matches, seed=seed, seat=seat, warn=False)


def samples(evaluation: Evaluation) -> dict[int, Sample]:
    results, found = evaluation.results, {}
    for tally in evaluation.by_seat:
        finished = (evaluation.seats == tally.seat) & ~results.failed
        found[tally.seat] = Sample(
            tally.wins, tally.matches - tally.errors, results.returns[finished, tally.seat]
        )
    return found


def _replay(
    checkpoint: Checkpoint, trial: Trial, pairing: Pairing, logged: Logged, change: str | None
) -> None:
    """Play training's evaluation again, from the file. The same seed gives the same matches."""
    again = play(pairing, sum(logged.counts), logged.seed, trial.seat)
    checkpoint.reloaded = Rate.of_tally(again)
    if not again.measured:
        checkpoint.faults.append(f"The logged matches now fail: {again.failures[0].reason}")
        return
    before, now = logged.rate.mean_return or 0, again.mean_return or 0
    counts = (again.wins, again.draws, again.losses, again.errors)
    if counts == logged.counts and math.isclose(before, now, rel_tol=1e-6, abs_tol=1e-9):
        return
    chances = [
        chance_of_wins(logged.by_seat[tally.seat], Rate.of_tally(tally))
        for tally in again.by_seat
        if tally.seat in logged.by_seat
    ]
    returns = np.concatenate([sample.returns for sample in samples(again).values()])
    if min(chances, default=1) < trial.level / 3 or _strays(before, returns, trial.level / 3):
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
            "another processor rounds otherwise, or the game or the opponent draws random "
            "numbers that its seed does not fix."
        )
        checkpoint.notes.append(
            f"The logged matches went differently this time, within chance. Likely cause: {cause}"
        )


def _strays(mean: float, returns: np.ndarray, level: float) -> bool:
    """Return whether chance hardly explains another mean of as many returns as these.

    The log has only the mean, so this is Bernstein's bound on the spread seen here. Rare returns
    that these lack are allowed for by a range as wide as the means themselves.
    """
    if not len(returns):
        return True
    gap, reach = abs(mean - returns.mean()), max(np.ptp(returns), abs(returns.mean()), abs(mean))
    surprise = math.log(2 / level) / len(returns)
    return bool(gap > 2 * math.sqrt(returns.var() * surprise) + 2 * reach * surprise)


def _change(trial: Trial, pairing: Pairing, agent: Agent, step: int, path: Path) -> str | None:
    """Return what is known to have changed since the checkpoint was evaluated."""
    game = pairing.game
    if agent.step != step:
        return f"the file holds an agent of step {agent.step}, so it has been replaced."
    if without_home(agent.info.get("game", game.name)) != without_home(game.name):
        return f"the file holds an agent for {agent.info['game']}, so it has been replaced."
    if trial.restricted and not agent.allowed:
        return "the file lacks the action mask that the agent was trained with."
    if agent.allowed and not trial.restricted:
        kept = (np.flatnonzero(mask).tolist() for mask in agent.allowed.values())
        return f"the file has another action mask, which allows only {next(kept)}."
    if trial.game_version != game.version:
        return f"the game's rules were version {trial.game_version}, and are now {game.version}."
    if trial.changed is not None:
        return (
            f"this has changed since training: {'; '.join(trial.changed)}."
            if trial.changed
            else None
        )
    for file in sorted(inputs_of([game.name, *(side.name for side in pairing.sides[1:])])):
        if file.stat().st_mtime > path.stat().st_mtime:
            return f"{file} has changed since this agent was saved."
    return None


def _predict(
    checkpoint: Checkpoint, trial: Trial, pairing: Pairing, agent: Agent, fresh: Evaluation
) -> None:
    expected, seed = samples(fresh), trial.seed_for(checkpoint.step, _PREDICT)
    # Its length is set beforehand: stopping after so many decisions would favour long matches.
    share = trial.patience / max(int(own(fresh.results.decisions, fresh.seats).sum()), 1)
    share = min(1, max(share, _FEWEST_LOOPED / fresh.matches))
    try:
        found = {
            seat: predict_loop(
                pairing, agent, seat, math.ceil(share * sample.matches), seeds.derive(seed, seat)
            )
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
    if gap := difference(expected, found, trial.level):
        checkpoint.faults.append(
            f"The evaluation and the `predict` loop have {gap}. Likely cause: the game, the "
            f"opponent or the network lets matches affect one another, and so plays otherwise "
            f"in a batch than one at a time."
        )


def predict_loop(pairing: Pairing, agent: Agent, seat: int, matches: int, seed: int) -> Sample:
    """Play as a user's own program would, through nothing but the public calls."""
    from sparring.interop.gymnasium import to_gymnasium

    opponent = pairing.sides[1] if len(pairing.sides) > 1 else None
    several = seat if len(agent.networks) > 1 else None
    wins, returns = 0, []
    agent.seed(seed)
    with to_gymnasium(pairing.game, opponent=opponent, seat=seat) as env:
        for match in range(matches):
            observation, info = env.reset(seed=None if match else seed)
            memory, total, over = None, 0.0, False
            while not over:
                action, memory = agent.predict(
                    observation, info["action_mask"], memory, seat=several
                )
                observation, reward, terminated, truncated, info = env.step(action)
                total, over = total + float(reward), terminated or truncated
            if info["outcome"] is not None:
                wins += info["outcome"] > 0
                returns.append(total)
    return Sample(int(wins), len(returns), np.array(returns))
