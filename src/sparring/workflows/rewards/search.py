"""The sequential, tree and live reward searches. Resuming reruns one and skips saved steps."""

import itertools
import logging
import math
import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.core import seeds
from sparring.display.tables import percent, printable
from sparring.evaluation.schedules import Seat
from sparring.storage.outputs import Outputs
from sparring.storage.run import Run
from sparring.support.documents import write_json
from sparring.support.errors import Failure
from sparring.support.files import file_digest, write_atomically
from sparring.support.loading import code_pinned
from sparring.support.mirror import working_in
from sparring.support.trust import storing, takes_trust
from sparring.workflows.rewards.candidates import Candidate, Proposer
from sparring.workflows.rewards.config import FILE, SearchConfig
from sparring.workflows.rewards.confirmation import compare, does_harm
from sparring.workflows.rewards.prompts import write_prompt
from sparring.workflows.rewards.recording import record
from sparring.workflows.rewards.trials import Score, Trial, run_trial, run_trials

_NO_SHAPING = "def reward(previous, current):\n    return 0.0\n"
log = logging.getLogger(__name__)


@takes_trust
def search_rewards(
    game: str,
    llm: str,
    method: str = "sequential",
    *,
    out: str | os.PathLike[str] | None = None,
    algo: str | None = None,
    against: str | None = None,
    seat: Seat = None,
    steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    settings: dict[str, Any] | None = None,
    allow_changes: bool = False,
    trust: bool = False,
) -> dict[str, Any]:
    """Have the model `llm` search for a reward, and return what is also in `out`/result.json.

    `settings` are the search's counts and those of `train`. If `out` holds this search already,
    it goes on from where it stopped. With `ray`, a cluster's address, agents are trained there.
    """
    training: dict[str, Any] = {"game": game, "algo": algo, "against": against, "seat": seat}
    training |= {"steps": steps, "seed": seed, "device": device, "settings": settings}
    with storing():
        config = SearchConfig.resolve(llm, method, training, workers, ray)
        config.model, config.at_once  # noqa: B018  A bad model or cluster fails here.
    if out is None:
        out = Run.fresh(f"rewards {config.game.name} {config.method}").folder
    shown = Path(out).expanduser()
    return _run_search(config, shown, shown.absolute(), allow_changes)


def holds_search(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(folder).expanduser() / FILE)


@takes_trust
def resume_search(
    folder: str | os.PathLike[str],
    ray: str | None = None,
    *,
    allow_changes: bool = False,
    trust: bool = False,
) -> dict[str, Any]:
    shown = Path(folder).expanduser()
    config, absolute = replace(SearchConfig.read(shown), ray=ray), shown.absolute()
    config.at_once  # noqa: B018  A bad cluster fails here.
    began = Path(config.working_folder)
    with working_in(began if began.is_dir() else Path()):
        return _run_search(config.reopened(shown), shown, absolute, allow_changes)


def _run_search(
    config: SearchConfig, shown: Path, folder: Path, allow_changes: bool
) -> dict[str, Any]:
    run = Run(folder)
    if not holds_search(folder):
        run.require_empty()
    with run.locked(), code_pinned():
        config = config.store(folder, allow_changes)
        try:
            return Search(config, folder, shown).run()
        except Failure as error:
            again = f"sparring resume {shlex.quote(str(shown))}"
            raise Failure(f"{error} Finished work is kept. Go on with: {again}") from error


class Search:
    def __init__(self, config: SearchConfig, folder: Path, shown: Path) -> None:
        self.config, self.counts, self.folder, self.shown = config, config.counts, folder, shown
        self.recording = record(config)
        self.proposer = Proposer(config, folder / "candidates", self.recording)
        self.candidates: list[Candidate] = []
        self.baseline: Score | None = None
        self.live: Score | None = None

    @property
    def best(self) -> Candidate | None:
        """The candidate with the highest win rate, and among equals the earliest."""
        scored = [(c.score.win_rate, c) for c in self.candidates if c.score and not c.error]
        return max(scored, key=lambda pair: pair[0])[1] if scored else None

    def run(self) -> dict[str, Any]:
        if self.config.method == "live":
            self._search_live()
        else:
            width = self.counts.candidates if self.config.method == "tree" else 1
            for number in range(1, self.counts.rounds + 1):
                self._evaluate(self._propose(number, width, self._examples()))
        return self._report(self._confirm(), finished=True)

    def _examples(self) -> list[tuple[str, Candidate]]:
        """Return the earlier candidates whose code the prompt shows, the parent first."""
        shown = [("Your best reward so far", best)] if (best := self.best) else []
        trained = [c for c in self.candidates if c.score and not c.error]
        if trained and self.config.method == "sequential":
            shown.insert(0, ("Your last reward", trained[-1]))
        return shown

    def _propose(
        self, number: int, width: int, shown: Sequence[tuple[str, Candidate]]
    ) -> list[Candidate]:
        """Return the candidates of a round that passed the screening."""
        prompt = write_prompt(self.config, self.recording, self.baseline, self.candidates, shown)
        proposed = self.proposer.propose(number, width, prompt, shown[0][1] if shown else None)
        self.candidates += proposed
        for candidate in proposed:
            if candidate.refusal:
                log.info(printable(f"{candidate.name}: refused: {candidate.refusal}"))
        return [candidate for candidate in proposed if not candidate.refusal]

    def _evaluate(self, candidates: Sequence[Candidate]) -> None:
        """Train a fresh agent on each, on the baseline's seed. The same code is trained once.

        The baseline is trained after the first reply, so a wrong API key or URL wastes no time.
        """
        first = {c.code: c for c in self.candidates if c.score and not c.same_as}
        new = [c for c in candidates if first.setdefault(c.code, c) is c]
        trials = [Trial(c.folder, self.config.training, c.file) for c in new]
        if self.baseline is None:
            trials.insert(0, Trial(self.folder / "baseline", self.config.training))
        for index, score in run_trials(trials, self.config):
            _log_score(trials[index].folder.name, score)
            if trials[index].reward is None:
                self.baseline = score
            else:
                new[index - len(trials)].score = score
        for candidate in candidates:
            if (original := first[candidate.code]) is not candidate:
                candidate.score, candidate.same_as = original.score, original.name
        self._report(None, finished=False)

    def _search_live(self) -> None:
        """Train one agent under each reward in turn, and for the rest of its steps under the best.

        The agent's score under a reward also reflects the earlier rewards. So the best is chosen
        by training a fresh agent on each of the most promising ones.
        """
        counts, rate, used = self.counts, self.recording.win_rate, list[Candidate]()
        steps = self.config.training["steps"]
        for number in range(1, counts.rounds + 1) if counts.rounds else itertools.count(1):
            if self.live and self.live.steps >= steps * (1 - counts.settle):
                break
            shown = [("The reward in use", c) for c in used[-1:]]
            shown += [("The reward that gained most", c) for c in self._most_promising()[:1]]
            passed = self._propose(number, 1, shown)
            self._evaluate([])
            pause = counts.every + (self.live.trained_matches if self.live else 0)
            for candidate in passed:
                score = self._train_live(candidate.folder / "live", candidate.file, pause)
                candidate.live_score = score
                _log_score(f"{candidate.name}, live", score)
            if passed and self.live and not passed[0].error:
                passed[0].gain = self.live.win_rate - rate
                used += passed
            else:
                self._continue_live(str(number), used[-1:], pause)
            rate = self.live.win_rate if self.live else rate
        self._evaluate(self._most_promising()[: counts.finalists])
        if self.live and self.live.steps < steps:
            self._continue_live("rest", [self.best] if self.best else [], math.inf)

    def _most_promising(self) -> list[Candidate]:
        """Return the distinct rewards of a live search, by the agent's total gain under each."""
        gains, first = defaultdict[str, float](float), dict[str, Candidate]()
        for candidate in self.candidates:
            if candidate.gain is not None:
                gains[candidate.code] += candidate.gain
                first.setdefault(candidate.code, candidate)
        return [first[code] for code in sorted(gains, key=lambda code: -gains[code])]

    def _continue_live(self, name: str, earlier: Sequence[Candidate], pause: float) -> None:
        """Train the live agent when there is no new reward: on an earlier one, or on none."""
        folder = self.folder / "stretches" / name
        if not earlier or self._train_live(folder, earlier[0].file, pause).error:
            write_atomically(nothing := folder / "unshaped" / "reward.py", _NO_SHAPING)
            if error := self._train_live(nothing.parent, nothing, pause).error:
                (nothing.parent / "score.json").unlink()
                raise Failure(f"The live agent could not go on: {error}.")

    def _train_live(self, folder: Path, reward: Path, pause: float) -> Score:
        since = self.live.steps if self.live else 0
        trial = Trial(folder, self.config.training, reward, self.folder / "live", since, pause)
        score = run_trial(replace(trial, expected=self.config.identity), folder)
        self.live = self.live if score.error else score
        return score

    def _confirm(self) -> dict[str, Any] | None:
        if not (best := self.best) or not self.counts.confirmations:
            return None
        trials, training, new_seeds = [], self.config.training, []
        for number in range(1, self.counts.confirmations + 1):
            new_seeds.append(seeds.derive(training["seed"], seeds.EVALUATION, 0, number) % 2**31)
            for side, reward in (("baseline", None), (best.name, best.file)):
                folder = self.folder / "confirmation" / f"{side}-{number}"
                trials.append(Trial(folder, training | {"seed": new_seeds[-1]}, reward))
        scores = {}
        for index, scores[index] in run_trials(trials, self.config):
            name = best.name if index % 2 else "baseline"
            _log_score(f"{name}, new seed {index // 2 + 1}", scores[index])
        ordered = [scores[index] for index in range(len(trials))]
        return {"seeds": new_seeds, **compare(ordered[::2], ordered[1::2])}

    def _write_best(self, confirmation: dict[str, Any] | None) -> str | None:
        """Write the winner to best.py and return that path, unless the baseline is better."""
        best, outputs, path = self.best, Outputs(self.folder), self.folder / "best.py"
        # Version 0.1 kept no list of outputs, so a best.py that equals a candidate counts as ours.
        rewards = map(file_digest, self.folder.glob("candidates/*/reward.py"))
        if not outputs.ledger.exists() and path.is_file() and file_digest(path) in rewards:
            outputs.adopt({path.name: path})
        baseline = self.baseline
        if best and best.score and baseline and not does_harm(baseline, best.score, confirmation):
            outputs.write({path.name: best.source})
            return str(self.shown / path.name)
        outputs.write({})
        return None

    def _report(self, confirmation: dict[str, Any] | None, finished: bool) -> dict[str, Any]:
        best, file = self.best, self._write_best(confirmation)
        training = self.config.training
        result = {
            "run": str(self.shown),
            "finished": finished,
            "game": self.config.game.name,
            "method": self.config.method,
            **{key: training[key] for key in ("algo", "against", "seat", "steps", "seed")},
            "baseline": _figures(self.baseline),
            "candidates": [candidate.as_json() for candidate in self.candidates],
            "live": _figures(self.live),
            "best": best and {**best.as_json(), "file": file},
            "confirmation": confirmation,
            "changes": self.config.changes,
            "tokens": sum(candidate.tokens for candidate in self.candidates),
        }
        write_json(self.folder / "result.json", result)
        return result


def _figures(score: Score | None) -> dict[str, Any] | None:
    return {"win_rate": score.win_rate, "interval": score.interval} if score else None


def _log_score(name: str, score: Score) -> None:
    log.info(printable(f"{name}: {score.error or percent(score.win_rate)}"))
