"""Handing out a study's missing work, and keeping its folder up to date."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.display.tables import printable
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs
from sparring.reporting.evaluation import headline
from sparring.reporting.live import Dashboards
from sparring.storage.run import Run
from sparring.storage.study import FINISHED, Listing, StudyFolder, StudyRun, is_finished
from sparring.support.errors import Failure, SparringError
from sparring.support.privacy import toml_without_secrets
from sparring.workflows.study import cells, work
from sparring.workflows.study.file import StudyFile
from sparring.workflows.study.grid import MAX_RUNS, Recipe

log = logging.getLogger(__name__)

# Told what is counted (runs or videos), how many are done, a part of one too, and of how many.
OnProgress = Callable[[str, float, int], None]
GRACE_SECONDS = 60  # For a run to end its batch and save, when the study is stopped.
_PATIENCE = 3  # An endless study ends once so many runs in a row, and a whole seed's, have failed.


class StudyRunner:
    def __init__(self, file: StudyFile, recipes: Sequence[Recipe], folder: StudyFolder) -> None:
        self.file, self.recipes, self.folder = file, recipes, folder
        listed = [recipe.cell for recipe in recipes]
        seeds = file.seeds or self._seeds_reached()
        self.listing = Listing(
            file.name, toml_without_secrets(file.source), listed, file.first_seed, seeds
        )
        self.trained = 0

    def runs(self) -> list[tuple[Recipe, StudyRun]]:
        runs = self.folder.runs(self.listing)
        return list(zip([*self.recipes] * self.listing.seeds, runs, strict=True))

    def check(self) -> None:
        """Make sure that what is in the folder can be counted as the file's."""
        runs = self.runs()
        for recipe, run in runs:
            if Run(run.folder).config_path.exists():
                recipe.check_run(Run(run.folder))
        if others := self.folder.others([run for _, run in runs]):
            log.warning(
                f"The folder also holds {len(others):,} run{'s' * (len(others) > 1)} of settings "
                f"or seeds that the file no longer has. They stay there, and count in no result."
            )

    def train(
        self, workers: int, ray: str | None, dashboards: Dashboards, tell: OnProgress
    ) -> None:
        """Carry out the runs that are not finished, seed by seed."""
        self.folder.write_listing(self.listing)
        cells.record(self.recipes, self.folder)
        self.folder.write_failures(failures := dict[str, str]())
        given: list[tuple[Recipe, int]] = []
        shares: dict[int, float] = {}  # Of the runs in hand.
        done, streak = sum(run.status == FINISHED for _, run in self.runs()), 0

        def jobs() -> Iterator[Job]:
            for recipe, seed in self._missing():
                if self.file.seeds is None and streak >= max(_PATIENCE, len(self.recipes)):
                    log.warning(f"The last {streak} runs have all failed, so no more are begun.")
                    return
                self._reach(seed)
                given.append((recipe, seed))
                own = replace(dashboards, group=Path(recipe.cell.folder).name)
                arguments = {"arguments": recipe.arguments, "seed": seed, "dashboards": own}
                arguments |= {"expected": recipe.identity, "changed": recipe.changed}
                folder = self._folder(recipe, seed)
                yield Job(f"{work.__name__}:train_run", arguments, recipe.arguments, folder)

        def note(index: int, share: float) -> None:
            shares[index] = share
            tell("runs", done + sum(shares.values()), self.listing.seeds * len(self.recipes))

        answers = run_jobs(jobs(), workers, ray, keep_going=True, grace=GRACE_SECONDS, on_note=note)
        with closing(answers):
            for index, answer in answers:
                recipe, seed = given[index]
                done, title = done + 1, printable(f"{recipe.label}, seed {seed}")
                if answer is True:
                    self.trained, streak = self.trained + 1, 0
                    log.info(f"{title}: {self._score(recipe, seed)}")
                else:
                    reason = str(answer or "Its worker was told to stop, and has saved it.")
                    failures[recipe.cell.run_folder(seed)], streak = reason, streak + 1
                    self.folder.write_failures(failures)
                    log.warning(f"{title}: FAILED. {reason}")
                note(index, 0)
                del shares[index]

    def draw(self, workers: int, ray: str | None, tell: OnProgress) -> None:
        """Draw the finished runs' replays that have no video yet."""
        jobs, total, done = [], 0, 0
        for recipe, run in self.runs():
            if run.status == FINISHED and (count := len(work.undrawn(Run(run.folder)))):
                game, algo = recipe.evaluation_game, recipe.request["algo"].rpartition(":")[2]
                arguments = {"game": game, "player": f"{algo.upper()}, seed {run.seed}"}
                jobs.append(Job(f"{work.__name__}:draw_run", arguments, game, run.folder))
                total += count

        def note(*_: Any) -> None:
            nonlocal done
            done += 1
            tell("videos", done, total)

        with closing(run_jobs(jobs, workers, ray, keep_going=True, on_note=note)) as answers:
            errors = [answer for _, answer in answers if isinstance(answer, SparringError)]
        if errors:
            raise Failure(f"{total - done:,} of {total:,} videos were not drawn. {errors[0]}")

    def _missing(self) -> Iterator[tuple[Recipe, int]]:
        first, count = self.file.first_seed, self.file.seeds or MAX_RUNS // len(self.recipes)
        for seed in range(first, first + count):
            for recipe in self.recipes:
                if not is_finished(self._folder(recipe, seed)):
                    yield recipe, seed

    def _reach(self, seed: int) -> None:
        if (seeds := seed - self.file.first_seed + 1) > self.listing.seeds:
            self.listing = replace(self.listing, seeds=seeds)
            self.folder.write_listing(self.listing)

    def _seeds_reached(self) -> int:
        """Return how many seeds an endless study has begun, and at least one."""
        count, first = 1, self.file.first_seed
        while count < MAX_RUNS // len(self.recipes) and any(
            self._folder(recipe, first + count).exists() for recipe in self.recipes
        ):
            count += 1
        return count

    def _folder(self, recipe: Recipe, seed: int) -> Path:
        return self.folder.folder / recipe.cell.run_folder(seed)

    def _score(self, recipe: Recipe, seed: int) -> str:
        result = StudyRun(self._folder(recipe, seed), {}, seed, FINISHED).result() or {}
        return headline(result["evaluation"])
