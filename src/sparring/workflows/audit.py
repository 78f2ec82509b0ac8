"""An audit: do a run's saved agents score what training said, however they are played?"""

import math
import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.evaluation import audit_result, identity
from sparring.evaluation.audit_result import Checkpoint, Copy
from sparring.evaluation.diagnosis import Diagnosis
from sparring.evaluation.evaluate import MAX_MATCHES
from sparring.evaluation.history import History, evaluation_roles
from sparring.evaluation.schedules import pair_up
from sparring.evaluation.side_by_side import play_side_by_side
from sparring.evaluation.significance import Rate, difference
from sparring.parallel.job import Job
from sparring.parallel.pool import MAX_WORKERS, run_jobs
from sparring.players.agent import Agent
from sparring.registry import GameLike, PlayerLike, make_player, warn_of_other_games
from sparring.reporting import audit as report
from sparring.reporting.folders import output_folder
from sparring.storage.outputs import Outputs
from sparring.storage.run import Run
from sparring.support.documents import json_object, json_text
from sparring.support.errors import InputError
from sparring.support.names import is_name, whole_number
from sparring.support.trust import Untrusted, takes_trust
from sparring.workflows.remeasure import AuditConfig, play, samples

MATCHES, _PREDICT_DECISIONS = 200, 5_000
ALPHA = 0.001  # The false-positive rate of a whole audit.


class Audit(audit_result.Audit):
    """An audit's result, which prints as the command shows it."""

    def __str__(self) -> str:
        return report.format_audit(self)


@takes_trust
def audit(
    run: str | os.PathLike[str],
    player: PlayerLike | None = None,
    *,
    at: str | int | None = None,
    matches: int | None = None,
    seed: int = 0,
    workers: int = 1,
    out: str | os.PathLike[str] | None = None,
    game: GameLike | None = None,
    opponent: PlayerLike | None = None,
    trust: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> Audit:
    """Load a run's checkpoints in a new process, measure them, and compare with its log.

    `player` is the user's own copy of an agent, to check against the saved one. `at` is all,
    last, best or a step; by default all, or with `player` the last. Each new win rate rests on
    `matches` matches; by default 200, and fewer in the `predict` loop where they are long. With
    `out`, the table and its plot are written to that folder. A run that was trained on objects
    needs them again, as `game` and `opponent`. `trust` runs the code and uses the hosts that
    somebody else's run names. `on_progress` counts checkpoints.
    """
    source = Run(run)
    history, folder = History(source), output_folder(out)
    at = str(("all" if player is None else "last") if at is None else at).strip().lower()
    if player is not None and at == "all":
        raise InputError("A copy is checked against one checkpoint; give --at last, best or STEP.")
    config = AuditConfig(
        folder=source.folder.resolve(),
        game=history.game if game is None else game,
        opponent=history.opponent if opponent is None else opponent,
        given=("game",) * (game is not None) + ("opponent",) * (opponent is not None),
        seat=history.seat,
        game_version=history.game_version,
        restricted=history.restricted,
        matches=MATCHES if matches is None else whole_number("matches", matches, 1, MAX_MATCHES),
        max_decisions=_PREDICT_DECISIONS if matches is None else math.inf,
        seed=whole_number("seed", seed, 0),
        alpha=ALPHA,
    )
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    paths = _checkpoint_paths(config, at)
    # Bonferroni: there are three comparisons for each checkpoint, and two for a copy.
    config = replace(config, alpha=ALPHA / (3 * len(paths) + 2))
    made, made_opponent = _open(config, os.fspath(run))
    config = replace(config, changed=_changed(config, history, made, made_opponent))
    own_copy = None if player is None else make_player(player, made)
    warn_of_other_games(made, [own_copy] if own_copy else [])
    for path in paths.values():
        try:
            config.agent(path)
        except InputError as error:  # Other errors are reported as the checkpoint's faults.
            if isinstance(error, Untrusted):
                raise
    copy = _check_copy(config, made, made_opponent, own_copy, *paths.items()) if own_copy else None
    checkpoints = _remeasure(config, history, paths, workers, on_progress)
    if at == "all":
        _check_best(config, checkpoints)
    history.explain(checkpoints, config.alpha)
    result = Audit(
        run=os.fspath(run),
        game=made.name,
        opponent=made_opponent.name if made_opponent else None,
        seed=config.seed,
        checkpoints=checkpoints,
        copy=copy,
    )
    if folder:
        _write(folder, result)
    return result


def _open(config: AuditConfig, run: str) -> tuple[Game, Player | None]:
    try:
        return config.open()
    except Untrusted:
        raise
    except InputError as error:
        raise InputError(
            f"Cannot make the game or the opponent of {run} again. {error} If training was given "
            f"objects, pass them to sparring.audit as game= and opponent=."
        ) from error


def _changed(
    config: AuditConfig, history: History, game: Game, opponent: Player | None
) -> tuple[str, ...] | None:
    """Return what differs from the evaluations in training, or None if that was not stored."""
    if not (then := identity.roles_of(history.identity)):
        return None
    game_role, opponent_role = evaluation_roles(then)
    with Run(config.folder).where_it_began():
        roles = {game_role: identity.of_game(game)}
        if opponent:
            named = is_name(config.opponent)
            roles[opponent_role] = identity.of_player(opponent, named)
    return tuple(identity.changes(history.identity, identity.stored(roles)))


def _write(folder: Path, result: Audit) -> None:
    outputs, path = Outputs(folder, ".audit.written.json"), folder / "audit.json"
    if not outputs.ledger.exists():
        with suppress(OSError, LookupError, TypeError, ValueError):
            earlier = Audit.from_json(json_object(path.read_bytes()))
            outputs.adopt({path.name: path, **report.files(earlier)})
    outputs.write({path.name: json_text(result.as_json()), **report.files(result)})


def _checkpoint_paths(config: AuditConfig, at: str) -> dict[int, Path]:
    run = Run(config.folder)
    path = run.find_agent("last" if at == "all" else at)  # Raises if the run has no agent.
    if at == "all":
        return run.agents()
    return {config.agent(path).step if path == run.best_path else int(path.stem): path}


def _remeasure(
    config: AuditConfig,
    history: History,
    paths: dict[int, Path],
    workers: int,
    on_progress: Callable[[int, int], None] | None,
) -> list[Checkpoint]:
    jobs = []
    for step, path in paths.items():
        past = {"logged": history.evaluations.get(step), "exploration": history.exploration(step)}
        arguments = {"config": config, "step": step, "path": path, **past}
        jobs.append(Job("sparring.workflows.remeasure:remeasure", arguments))
    checkpoints = []
    with closing(run_jobs(jobs, workers, on_death=lambda index, _: jobs[index])) as finished:
        for _, checkpoint in finished:
            checkpoint.training = history.training(checkpoint.step, checkpoint.fresh)
            checkpoints.append(checkpoint)
            if on_progress:
                on_progress(len(checkpoints), len(jobs))
    return sorted(checkpoints, key=lambda checkpoint: checkpoint.step)


def _check_best(config: AuditConfig, checkpoints: list[Checkpoint]) -> None:
    """The best agent is a second copy of one of the checkpoints, so it need only equal that."""
    run, by_step = Run(config.folder), {checkpoint.step: checkpoint for checkpoint in checkpoints}
    if not run.best_path.exists():
        return
    try:
        best = config.agent(run.best_path)
    except InputError as error:
        checkpoints[-1].faults.append(f"The best agent cannot be played. {error}")
        return
    if best.step in by_step and not by_step[best.step].faults:
        both = (best, config.agent(run.agent_path(best.step)))
        if len({identity.of_player(agent).digest for agent in both}) > 1:
            by_step[best.step].faults.append(
                f"{run.best_path.name} should hold this agent, but holds another. "
                f"Likely cause: it has been replaced."
            )


def _check_copy(
    config: AuditConfig, game: Game, opponent: Player | None, copy: Player, saved: tuple[int, Path]
) -> Copy:
    step, agent = saved[0], config.agent(saved[1])
    seed, faults, notes = config.seed_for(step), list[str](), list[str]()
    pairing = pair_up(game, agent, opponent, config.seat)
    for seat in pairing.seats:
        copy.check(game, seat)

    diagnoses, others = [], _other_agents(config, saved[1])
    for seat in pairing.seats:
        alone, matches = replace(pairing, seats=(seat,)), -(-config.matches // len(pairing.seats))
        if decisions := play_side_by_side(alone, copy, matches, seed):
            diagnosis = Diagnosis(decisions, game.space(seat), agent, others, config.alpha / 2)
            diagnoses.append(diagnosis)
            if fault := diagnosis.fault():
                where = f" in seat {seat}" if pairing.paired else ""
                faults.append(f"{copy.name}{where} {fault}")

    original, copied = (
        play(replace(pairing, sides=(side, *pairing.sides[1:])), config.matches, seed, config.seat)
        for side in (pairing.sides[0], copy)
    )
    if copied.errors > original.errors:
        (notes if original.errors else faults).append(
            f"{copied.errors:,} of the copy's {copied.matches:,} matches ended in an error. "
            f"The first: {copied.failures[0].reason}"
        )
    gap = difference(samples(original), samples(copied), config.alpha)
    if gap and not faults:
        faults.append(
            f"The saved agent and {copy.name} have {gap}, though they act alike when run "
            f"side by side. Likely cause: the copy keeps its memory in one place for all matches."
        )
    stated = [(float(d.gaps.max()), d) for d in diagnoses if d.gaps is not None]
    if not diagnoses:
        faults.append(f"The saved agent made no decision, so {copy.name} could not be compared.")
    elif not stated:
        notes.append(
            f"{copy.name} gives no action probabilities, so its actions were counted instead, "
            f"which finds large differences only. Give it a `probabilities` method."
        )
    largest, worst = max(stated, key=lambda entry: entry[0], default=(None, None))
    return Copy(
        player=copy.name,
        step=step,
        fresh=Rate.of_tally(copied),
        decisions=sum(len(diagnosis.acted) for diagnosis in diagnoses),
        largest_gap=largest,
        example=worst.example() if worst else None,
        notes=notes,
        faults=faults,
    )


def _other_agents(config: AuditConfig, path: Path) -> list[Agent]:
    """Return the run's other agents, whose weights the copy may have loaded by mistake."""
    run, agents = Run(config.folder), []
    for other in (*run.agents().values(), run.best_path):
        with suppress(InputError):
            agents += [config.agent(other)] if other != path else []
    return agents
