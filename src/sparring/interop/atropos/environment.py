"""The three modes: `serve` feeds a trainer, `process` writes a file, `evaluate` measures."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast

from sparring.core import seeds
from sparring.core.results import enough_finished
from sparring.evaluation.evaluate import evaluate
from sparring.evaluation.schedules import Pairing, Seat, pair_up, seat_option
from sparring.evaluation.summary import Evaluation
from sparring.evaluation.totals import own
from sparring.interop.atropos.client import Client, Unreachable
from sparring.interop.atropos.groups import Scored, check, scored_groups
from sparring.interop.atropos.matches import Group, GroupSchedule, Played, RecordingPlayer
from sparring.interop.atropos.pacing import Pacing
from sparring.interop.atropos.run_log import RunLog
from sparring.interop.atropos.sequences import Encoded, Encoder
from sparring.interop.atropos.settings import AtroposSettings
from sparring.interop.atropos.trainee import logprobs_of, with_defaults
from sparring.interop.scores import Score
from sparring.interop.wandb import read_project
from sparring.players.llm import MODELS
from sparring.players.llm.endpoint import Endpoint
from sparring.players.llm.generate import GenerateEndpoint
from sparring.players.llm.player import RECORD, LanguagePlayer
from sparring.players.llm.transcripts import Transcripts
from sparring.players.scripted import Restricted
from sparring.registry import make_game
from sparring.storage.run import Run
from sparring.support.errors import Failure, InputError, require, unknown
from sparring.support.names import parse, whole_number
from sparring.support.privacy import publishable

MODES = ("serve", "process", "evaluate")
DEFAULT_GAME = "pokemon:gen9randombattle"
_DEFAULT_BOT = "max-damage"
_PROCESS_GROUPS = 10
_UNLIMITED = 2**62
_MOST_LOST = 3  # Groups in a row that could not be played or exported.
_REFRESH_SECONDS, _LOG_SECONDS = 0.2, 10.0
# In a "flat" group all scores are equal, so every advantage is zero and it is not sent.
_COUNTS = (
    *("groups", "flat_groups", "lost_groups", "scored_groups", "skipped"),
    *("matches", "wins", "forfeits", "random_moves", "replayed"),
)

log = logging.getLogger(__name__)


class Environment:
    """The constructor validates the arguments. Nothing is written before `run`."""

    def __init__(
        self,
        mode: str,
        game: str,
        player: str,
        opponent: str | None = None,
        *,
        seat: Seat = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.mode, self.seed = mode.lower(), whole_number("seed", seed, 0)
        if self.mode not in MODES:
            raise unknown("mode", mode, MODES)
        self.settings = AtroposSettings.read(settings or {})
        if self.settings.wandb:
            read_project(self.settings.wandb)
        rules, name = make_game(game), parse(player, MODELS)
        if name.kind not in MODELS:
            raise InputError(
                f"Atropos trains language models; name one as llm:… or hf:…, not {name}."
            )
        if opponent is None and _DEFAULT_BOT in rules.bots:
            opponent = f"bot:{_DEFAULT_BOT}"
        self._own_transcripts = "transcripts" in name.options
        name = with_defaults(name, self.mode, self.settings)
        pairing = pair_up(rules, str(name), opponent, seat, warn=True)
        model, *others = pairing.sides
        self.player = cast(LanguagePlayer, model.player if isinstance(model, Restricted) else model)
        self.player.in_training = self.mode != "evaluate"
        self.player.model.on_policy = self.mode == "serve"
        self.score = Score(self.settings.score, rules)
        logprobs = logprobs_of(name, self.player.model.temperature, self.mode, self.settings)
        self.encoder = Encoder(self.settings.tokenizer, logprobs)
        exportable = (lambda reply: None) if self.mode == "evaluate" else self.encoder.check
        recording = RecordingPlayer(model, self.score.needs_facts, exportable)
        self.pairing = Pairing(rules, (recording, *others), pairing.seats)
        self.client = Client(self.settings, f"sparring-{publishable(rules.name)}")
        self.pacing = Pacing(self.client)
        if self.settings.wandb:
            require("wandb", "wandb")
        self.counts = Counter(dict.fromkeys(_COUNTS, 0))
        self.evaluations: list[Evaluation] = []
        self._flat = self._lost = 0
        self._logged, self._evaluated = time.monotonic(), -1

    def run(self, out: str | os.PathLike[str] | None = None) -> dict[str, Any]:
        """Do the mode's work in the folder `out`, and return what is also in its summary.json."""
        game, sides = self.pairing.game, self.pairing.sides
        run = Run.fresh(f"atropos {self.mode} {game.name}") if out is None else Run(out)
        run.require_empty()
        plan: dict[str, Any] = {"mode": self.mode, "game": game.name, "seed": self.seed}
        plan |= {"players": [side.name for side in sides], "seats": self.pairing.seats}
        with run.locked():
            self.run_log = RunLog(run, plan | asdict(self.settings), self.settings.wandb)
            if not self._own_transcripts:
                self.player.transcripts = Transcripts(str(run.folder / "transcripts.jsonl"), "")
            ended = "it was interrupted"
            try:
                ended = getattr(self, f"_{self.mode}")()
            except Exception as error:
                ended = str(error)
                raise
            finally:
                self.client.leave()
                summary = {"run": str(run.folder), **plan, **self._summary(), "ended": ended}
                self.run_log.close(summary)
        return summary

    def _summary(self) -> dict[str, Any]:
        last = self.evaluations[-1].as_json() if self.evaluations else None
        if self.mode == "evaluate":
            return last or {}
        matches = self.counts["matches"]
        lost = self.counts["lost_groups"] * self.settings.group_size
        known = enough_finished(matches + lost, lost) and self.pairing.game.winnable is not False
        rate = {"win_rate": self.counts["wins"] / matches if known else None}
        spent = {"tokens": self.player.model.spent, "evaluation": last}
        return {**self.counts, **rate, **self.encoder.counts, **spent}

    def _evaluate(self) -> str:
        self._run_evaluation(self.seed)
        return "the matches were played"

    def _process(self) -> str:
        def write(groups: Sequence[Scored]) -> None:
            for group in groups:
                check(group, self.settings.group_size, self.settings.token_limit)
            self.run_log.keep("groups.jsonl", groups)

        groups = self.settings.groups or _PROCESS_GROUPS
        return self._play(self.seed, groups, lambda: groups, write)

    def _serve(self) -> str:
        client, every, refreshed = self.client, self.settings.evaluate_every, 0.0
        client.join()
        # An environment that is started again, or beside another, must not repeat the deals.
        seed = seeds.derive(self.seed, seeds.TRAINING, client.env_id or 0, max(client.step, 0))

        def run_evaluation() -> None:
            self._evaluated = client.step
            key = seeds.derive(seed, seeds.EVALUATION, len(self.evaluations))
            self._run_evaluation(key % 2**31)

        def capacity() -> int | None:
            nonlocal refreshed
            if time.monotonic() - refreshed > _REFRESH_SECONDS:
                client.refresh()
                refreshed = time.monotonic()
            if client.finished:
                return None
            if every and client.step // every != self._evaluated // every:
                run_evaluation()
            return self.pacing.groups()

        ended = self._play(seed, self.settings.groups or _UNLIMITED, capacity, self._send)
        if isinstance(model := self.player.model, Endpoint):
            model.patience = 0  # A trainer that has ended may have stopped the server for good.
        if every and client.step != self._evaluated and not model.exhausted:
            run_evaluation()
        return ended

    def _send(self, groups: Sequence[Scored]) -> None:
        for index, group in enumerate(groups):
            try:
                try:
                    self.client.send(group)
                except Unreachable:  # The server went down after `refresh`. This waits for it.
                    self.client.send(group)
            except Failure as error:
                self.run_log.keep("unsent.jsonl", groups[index:])
                raise Failure(f"{error} What was not sent is in unsent.jsonl.") from error

    def _play(
        self,
        seed: int,
        groups: int,
        capacity: Callable[[], int | None],
        deliver: Callable[[Sequence[Scored]], None],
    ) -> str:
        """Deliver `groups` useful groups, or play until `capacity` is None. Return why it ended."""
        settings, model = self.settings, self.player.model
        slots = max(settings.group_size, model.concurrency)
        schedule = GroupSchedule(self.pairing, self.score, settings, slots, seed)
        with schedule.arena:
            while (left := groups - self.counts["groups"]) > 0:
                if (wanted := capacity()) is None:
                    return "the trainer has all its batches"
                if model.exhausted and not schedule.arena.busy:
                    return f"the budget of {model.budget:,} tokens was spent"
                complete = schedule.step(0 if model.exhausted else min(wanted, left))
                for index, group in enumerate(complete):
                    most = settings.decisions or _UNLIMITED
                    if self.mode == "serve":
                        self.pacing.note(min(group.length, most))
                        most = min(most, self.pacing.share(schedule.open + len(complete) - index))
                    self._take(group, most, seeds.derive(seed, seeds.MATCH, group.deal), deliver)
        return f"it has {groups:,} useful group{'s' * (groups > 1)}"

    def _take(
        self, group: Group, most: int, key: int, deliver: Callable[[Sequence[Scored]], None]
    ) -> None:
        """Deliver a complete group as at most `most` scored groups, chosen by `key`."""
        settings, scores, scored = self.settings, group.scores(self.score.graded), []
        problem = group.error and f"a match failed {settings.replays + 1} time(s): {group.error}"
        flat = not problem and len(set(scores)) == 1
        if not problem and not flat:
            limit = self.client.limit or settings.token_limit
            encoded = [
                [s for e in match.record.exchanges if (s := self.encoder.encode(e, limit))]
                for match in group.matches
            ]
            if all(encoded):
                sampling = {"generation_params": {"temperature": self.player.model.temperature}}
                offset = key % 2**16 / 2**16
                scored = [g | sampling for g in scored_groups(encoded, scores, most, offset)]
                deliver(scored)
                self._count_skipped(encoded, most)
            else:
                problem = f"a match has no decision that can be exported within {limit:,} tokens"
        fate = "lost" if problem else "flat" if flat else "useful"
        self._record(group, scores, len(scored), fate)
        self._flat = self._flat + 1 if flat else self._flat * bool(problem)
        self._lost = self._lost + 1 if problem else 0
        kept = f"Finished work is in {self.run_log.run.folder}."
        if self._lost >= _MOST_LOST and not self.player.model.exhausted:
            raise Failure(f"{_MOST_LOST} groups in a row were lost; in the last, {problem}. {kept}")
        if self._flat >= settings.max_flat:
            advice = "another opponent" if self.score.graded else "--score margin, another opponent"
            if all(match.record.totals["forfeits"] for match in group.matches):
                held = not isinstance(self.player.model, GenerateEndpoint)
                advice = "a model that names legal moves: this one forfeited. Or try "
                advice += "schema=true" if held else "another prompt="
            raise Failure(
                f"In {self._flat} groups in a row the scores were all equal (last {scores[0]:g}), "
                f"which teaches nothing. Try {advice}, a higher temperature or a larger "
                f"--group-size; --set max_flat=N waits longer. {kept}"
            )
        if problem:
            log.warning(f"The group on deal {group.deal} was lost: {problem}.")

    def _count_skipped(self, encoded: Sequence[Sequence[Encoded]], most: int) -> None:
        skipped = sum(max(len(match) - most, 0) for match in encoded)
        if skipped and not self.counts["skipped"] and most != self.settings.decisions:
            log.info(
                f"The trainer's queue has room for {most:,} of a match's "
                f"{max(map(len, encoded)):,} decisions, so the others are skipped. "
                f"--set ahead=N keeps more, but trains on older play."
            )
        self.counts["skipped"] += skipped

    def _record(self, group: Group, scores: list[float], scored: int, fate: str) -> None:
        counts, played = self.counts, len(group.matches)
        wins = sum(match.outcome > 0 for match in group.matches)
        counts.update(scored_groups=scored, matches=played, wins=wins, replayed=group.replayed)
        counts["groups" if fate == "useful" else f"{fate}_groups"] += 1
        row = {"step": self.client.step, "deal": group.deal, "seat": group.seat, "fate": fate}
        if played:
            row |= {"win_rate": wins / played, "mean_score": sum(scores) / played, "scores": scores}
        reported = Counter[str]()
        for match in group.matches:
            reported.update(match.record.totals)
        counts.update({key: reported[key] for key in ("forfeits", "random_moves")})
        totals = {f"total_{key}": n for key, n in (dict(counts) | self.encoder.counts).items()}
        self.run_log.log("group", row | reported | totals)
        if group.deal % self.settings.sample_every == 0:
            self.run_log.sample(f"deal {group.deal}", group.matches)
        if time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            log.info(
                f"{counts['groups']:,} useful groups and {counts['flat_groups']:,} flat; "
                f"{counts['wins']:,} of {counts['matches']:,} matches won."
            )

    def _run_evaluation(self, seed: int) -> None:
        pairing = self.pairing
        found = evaluate(
            pairing.game,
            *pairing.sides,
            matches=self.settings.matches,
            seed=seed,
            seat=seat_option(pairing.seats),
            warn=False,
        )
        self.evaluations.append(found)
        self.run_log.log("evaluation", {"step": self.client.step, **found.as_json()})
        reports = own(found.results.reports, found.seats)
        played = [
            Played(report[RECORD], outcome, outcome > 0)
            for report, outcome in zip(reports, found.outcomes, strict=True)
            if report and outcome is not None
        ]
        self.run_log.sample(f"evaluation at step {self.client.step}", played)
        if self.mode == "serve":
            won = f"{found.wins} of {found.matches} fresh matches won"
            failed = f"; {found.errors} failed ({found.failures[0].reason})" if found.errors else ""
            log.info(f"Step {self.client.step}: {won}{failed}.")
