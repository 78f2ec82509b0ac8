"""A user's learner, by name and as a class: in runs, leagues, studies and after a stop."""

import re
import shutil
import signal
import sys
import textwrap
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import torch
from support import ROOT, cli, cli_json
from support import run as run_program

import sparring
from sparring.learners import LEARNERS
from sparring.storage.run import Run

pytestmark = pytest.mark.usefixtures("undrawn")
SMALL = {"steps": 1500, "slots": 16, "rollout": 16, "evaluate_matches": 0, "final_matches": 4}
TERM, AWR = "py:own_term.py:SmallValues", "py:own_learner.py:AWR"


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("own_term.py", "own_learner.py"):
        shutil.copy(ROOT / "examples" / name, name)


def weights(run):
    return sparring.load(run).tensors()


def interrupted(algo):
    stops = []

    def stop(row, done):
        if done > 0.4 and not stops:
            stops.append(signal.raise_signal(signal.SIGINT))

    with pytest.raises(KeyboardInterrupt):
        sparring.train("rps", algo=algo, out="stopped", on_progress=stop, **SMALL)
    return "stopped"


def test_an_added_term_is_minimised_logged_and_keeps_the_games_defaults():
    sizes = {}
    for weight in (0, 100):
        settings = SMALL | {"steps": 20_000, "size_weight": weight}
        run = Run(sparring.train("rps-w", seat=1, algo=TERM, **settings))
        sizes[weight] = run.metrics("train")[-1]["size"]
    assert sizes[100] < sizes[0] / 100
    assert (run.config()["algo"], run.config()["settings"]["lam"]) == (TERM, 0.5)


def test_a_new_learner_learns_and_its_agent_needs_none_of_its_code():
    run = cli_json("train", "rps-w", "--seat", 1, "--algo", AWR, "--steps", "1e5")
    assert run["evaluation"]["win_rate"] > 0.95
    assert "Lower favours the best" in cli("games", "rps-w", "--algo", AWR).stdout
    Path("own_learner.py").unlink()
    assert sparring.evaluate("rps-w", run["run"], seat=1, matches=50).win_rate > 0.9


@pytest.mark.parametrize("algo", LEARNERS)
def test_each_built_in_loss_can_be_overridden(algo):
    class Still(LEARNERS[algo]):
        def loss(self, outputs, batch):
            loss, metrics = super().loss(outputs, batch)
            return 0 * loss, metrics | {"mine": 3}

    more = {"teacher": "random"} if Still.imitates else {"warm_up": 0} if Still.greedy else {}
    first, last = (
        sparring.train("rps", algo=Still, **SMALL | more | {"steps": n}) for n in (1, 900)
    )
    np.testing.assert_equal(weights(first), weights(last))
    assert Run(last).metrics("train")[-1]["mine"] == 3


def test_a_stopped_run_goes_on_with_its_learners_state_and_draws(caplog):
    class Curious(sparring.PPO):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.guess = torch.nn.Linear(self.network.space.size, 1)
            self.shift = torch.zeros(1, requires_grad=True)
            self.adam = torch.optim.Adam([self.shift, *self.guess.parameters()])
            self.seen = {1: [np.float32(0), (torch.zeros(2), np.zeros((1, 2)))]}
            self.recent, self.console = deque(maxlen=3), sys.stderr

        def loss(self, outputs, batch):
            error = (self.guess(batch.observations) + self.shift - torch.rand(1)).square().mean()
            self.adam.zero_grad()
            error.backward()
            self.adam.step()
            self.seen[1][0] += 1
            self.recent.append(error.item())
            loss, metrics = super().loss(outputs, batch)
            return loss + (sum(self.recent) + self.seen[1][0]) * outputs.values.mean(), metrics

    generator = torch.get_rng_state()
    whole = sparring.train("rps", algo=Curious, **SMALL)
    interrupted(Curious)
    with pytest.raises(sparring.InputError, match=r"algo=\.\.\."):
        sparring.resume("stopped")
    np.testing.assert_equal(weights(sparring.resume("stopped", algo=Curious)), weights(whole))
    assert torch.equal(torch.get_rng_state(), generator)
    assert set(re.findall(r"learner's (\w+) holds .* not saved", caplog.text)) == {"console"}


BUFFERED = """
import random
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass

import numpy as np
import torch

import sparring

Step = namedtuple("Step", "reward tag")


@dataclass(frozen=True)
class Tag:
    update: int


class Buffer:
    def __init__(self):
        self.steps, self.draws = deque(maxlen=5), random.Random(0)


class Buffered(sparring.PPO):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.buffer, self.noise = Buffer(), np.random.default_rng(0)
        self.visits, self.counts = defaultdict(lambda: defaultdict(int)), Counter()
        self.heads = [torch.nn.Linear(1, 1)]

    def loss(self, outputs, batch):
        self.buffer.steps.append(Step(self.noise.random(), Tag(self.updates)))
        step = self.buffer.draws.choice(self.buffer.steps)
        self.visits[0][step.tag] += 1
        self.counts[self.updates % 2] += 1
        self.heads[0].bias.data += 1
        total = step.reward + sum(self.visits[0].values()) + self.counts.total()
        loss, metrics = super().loss(outputs, batch)
        return loss, metrics | {"total": total + step.tag.update + self.heads[0].bias.item()}
"""


def test_a_users_buffer_counters_and_generators_go_on_in_a_new_process(caplog):
    Path("buffered.py").write_text(BUFFERED)
    whole = sparring.train("rps", algo="py:buffered.py:Buffered", **SMALL)
    before = len(Run(interrupted("py:buffered.py:Buffered")).metrics("train"))
    resumed = cli_json("resume", "stopped")["run"]
    first, second = ([row["total"] for row in Run(r).metrics("train")] for r in (whole, resumed))
    assert 0 < before < len(second)
    assert first[-1] == second[-1]
    assert "not saved" not in caplog.text


def test_state_that_resume_cannot_make_is_refused_with_the_fix():
    class Late(sparring.PPO):
        def update(self, trajectory):
            self.heads = [torch.nn.Linear(1, 1)]
            return super().update(trajectory)

    with pytest.raises(sparring.InputError, match=r"heads held a Linear.*Make it in __init__"):
        sparring.resume(interrupted(Late), algo=Late)


def test_a_class_from_a_module_resumes_by_itself(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    run = sparring.train("rps", algo=__import__("own_learner").AWR, **SMALL)
    assert cli_json("resume", run.run, "--steps", 2000)["steps"] == 2000


def test_an_edited_learner_does_not_resume_unseen():
    run = sparring.train("rps", algo=TERM, **SMALL)
    Path("own_term.py").write_text(Path("own_term.py").read_text().replace("square", "abs"))
    with pytest.raises(sparring.InputError, match=r"own_term\.py\), for the learner"):
        sparring.resume(run, steps=2000)
    assert sparring.resume(run, steps=2000, allow_changes=True).steps == 2000


def test_somebody_elses_run_does_not_import_its_learner(tmp_path, monkeypatch):
    run = sparring.train("rps", algo=TERM, **SMALL)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    with pytest.raises(sparring.InputError, match="--trust"):
        sparring.resume(run, steps=2000)


def test_a_league_trains_every_member_with_it():
    run = sparring.league("rps", algo=AWR, table_players=2, table_matches=2, **SMALL)
    assert all("advantage_scale" in Run(run).metrics(kind)[0] for kind in ("train", "member"))
    assert sparring.resume(run, steps=2500).steps == 2500


def test_a_dictionary_is_a_study_of_learners_with_their_own_settings():
    class Mine(sparring.PPO):
        class Settings(sparring.PPO.Settings):
            shown: float = 0

        def update(self, trajectory):
            return super().update(trajectory) | {"shown": self.settings.shown}

    settings = {"slots": 16, "evaluate_matches": 0, "final_matches": 4}
    settings |= {"mine": {"shown": (0.5, 1)}, "awr": {"temperature": 2}}
    asked = {"game": "rps", "algo": ["ppo", Mine, AWR], "steps": 600, "settings": settings}
    study = sparring.study(asked, workers=1)
    assert (study.study, study.finished) == ("runs/study", 4)
    assert [Run(run).metrics("train")[0].get("shown") for run in study.runs] == [None, 0.5, 1, None]
    assert Run(study.runs[3]).config()["settings"]["temperature"] == 2
    assert sparring.study(asked).trained == 0
    sparring.report(study, out="report.html")
    assert "own_learner.py:AWR" in Path("report.html").read_text()


def test_a_scripts_own_class_is_the_same_learner_in_a_worker_and_in_a_later_call():
    script = Path("own_term.py").read_text() + textwrap.dedent("""
        mean = 3  # The loss uses an attribute of this name, and not this global.
        asked = {"game": "rps", "algo": SmallValues, "steps": 300}
        study = sparring.study(asked | {"settings": {"evaluate_matches": 0}}, workers=1)
        print(study.trained, sparring.resume(study.runs[0]).steps)
    """)
    Path("script.py").write_text(script)
    assert run_program([sys.executable, "script.py"]).stdout == "1 300\n"
    assert run_program([sys.executable, "script.py"]).stdout == "0 300\n"


def with_loss(change):
    class Faulty(sparring.PPO):
        def loss(self, outputs, batch):
            return change(self, *super().loss(outputs, batch), batch)

    return Faulty


@pytest.mark.parametrize(
    ("algo", "message"),
    [
        (with_loss(lambda _, loss, m, b: loss), "return loss, {}"),
        (with_loss(lambda _, loss, m, b: (loss.item(), m)), "torch has computed"),
        (with_loss(lambda _, loss, m, b: (loss, {"x": b.returns})), "metric x .* one number"),
        (with_loss(lambda _, loss, m, b: (loss, {"step": 1})), "metric step .* rename"),
        (with_loss(lambda _, loss, m, b: b.target), r"no target, only .*test_own_learners\.py:"),
        (with_loss(lambda s, loss, m, b: setattr(s, "x", s.module) or (loss, m)), "in __init__"),
        (sparring.Learner, "define update"),
        (dict, "no learner"),
        ("py:own_term.py:SmallValue", "Did you mean SmallValues"),
    ],
)
def test_a_faulty_learner_is_told_why_and_leaves_the_folder_free(algo, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.train("rps", algo=algo, out="run", **SMALL)
    assert not Path("run").exists()


def test_settings_that_would_collide_or_lack_a_default_are_refused():
    class Twice(sparring.PPO):
        class Settings(sparring.PPO.Settings):
            slots: int = 3

    with pytest.raises(sparring.InputError, match="training has already"):
        sparring.train("rps", algo=Twice)
    with pytest.raises(sparring.InputError, match="needs a default"):

        class Bare(sparring.PPO):
            class Settings(sparring.PPO.Settings):
                weight: float
