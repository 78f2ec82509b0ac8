"""A reward search's config: checked, filled in with defaults, and stored as `search.json`."""

import difflib
import json
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sparring.core.game import Game
from sparring.evaluation.evaluate import MAX_MATCHES
from sparring.evaluation.identity import GO_ON, Stored, changes, refusal
from sparring.evaluation.schedules import BOTH
from sparring.learners import find_learner
from sparring.parallel.pool import capacity, count_workers
from sparring.players.llm import MODELS, make_model
from sparring.players.llm.model import Model
from sparring.registry import make_game
from sparring.storage import tensors
from sparring.storage.run import versions
from sparring.support.documents import convert, damaged, read_json, write_json
from sparring.support.errors import InputError, require, unknown
from sparring.support.mirror import working_folder
from sparring.support.names import parse
from sparring.support.privacy import each_text, without_secrets
from sparring.support.settings import Settings, plain_key, setting
from sparring.support.trust import stored_in
from sparring.training import stored
from sparring.training.config import Request
from sparring.training.resolve import has_human
from sparring.workflows.train import check_trainable, prepare

FILE = "search.json"
METHODS = ("sequential", "tree", "live")
_TRAINING = ("game", "algo", "against", "seat", "steps", "seed", "device", "settings")
_CODE_TOKENS = {"llm": "8192", "hf": "512"}  # A reply here is longer than a move.


@dataclass(frozen=True, kw_only=True)
class Counts(Settings):
    rounds: int = setting(5, "Rounds; in live, the most rewards, with 0 for no limit.", 0, 10_000)
    candidates: int = setting(5, "Candidates in each round of a tree.", 1, 256)
    every: int = setting(500, "Training matches between the rewards of a live search.", 1)
    settle: float = setting(0.5, "Share of a live agent's steps left for the winner.", 0, 0.99)
    finalists: int = setting(5, "A live search's rewards that get a fresh agent each.", 1, 256)
    matches: int = setting(500, "Fresh matches that judge an agent.", 1, MAX_MATCHES)
    repairs: int = setting(2, "How often the model may correct a refused candidate.", 0, 100)
    confirmations: int = setting(3, "New seeds on which winner and baseline are retrained.", 0, 100)
    recorded: int = setting(200, "Random matches on which candidates are screened.", 1, 100_000)


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    llm: str
    method: str
    counts: Counts
    training: dict[str, Any]  # The arguments of a training `Request`, but for its reward.
    workers: int | None  # As it was asked for; see `at_once`.
    working_folder: str
    identity: Stored | None = None  # Of the game and the players.
    changes: list[list[str]] = field(default_factory=list)  # Accepted by --allow-changes.
    ray: str | None = None  # A cluster's address, which is not stored.

    @classmethod
    def resolve(
        cls, llm: str, method: str, training: dict[str, Any], workers: int | None, ray: str | None
    ) -> Self:
        """Check the arguments. `training` holds a `Request`'s, and the counts in `settings`."""
        if (method := method.strip().lower()) not in METHODS:
            raise unknown("method", method, METHODS)
        rules = make_game(training["game"])
        if rules.winnable is False:
            raise InputError(f"{rules.name} has no winners, and a search judges by the win rate.")
        if not rules.facts:
            raise InputError(f"{rules.name} has no named facts for a reward to read.")
        given = {plain_key(key): x for key, x in (training["settings"] or {}).items()}
        own = [column.name for column in fields(Counts)]
        for key in given.keys() - own:
            if difflib.get_close_matches(key, own, cutoff=0.85):
                raise unknown("search setting", key, own)
        counts = Counts.pick({"rounds": 0} | given if method == "live" else given)
        if method != "live" and not counts.rounds:
            raise InputError("rounds is 0; choose a value of at least 1.")
        if "final_matches" in given:
            raise InputError("In a search, --matches says how many matches judge an agent.")
        passed = {"evaluate_matches": 0, "final_matches": counts.matches}
        passed |= {key: value for key, value in given.items() if key not in own}
        algo = training["algo"] or str(getattr(rules, "quick_learner", Request.algo))
        if find_learner(algo).imitates:
            raise InputError(f"{algo} learns from no reward; choose another --algo.")
        training = {**training, "algo": algo, "settings": passed}
        config, inputs, identity = prepare(Request(**training))
        if has_human(config):
            raise InputError("human cannot play a search's many trainings; name another player.")
        check_trainable(config, inputs)
        document = stored.document(config, inputs)
        require("pydantic_monty", "llm")
        return cls(
            llm=llm,
            method=method,
            counts=counts,
            training=json.loads(json.dumps({key: document[key] for key in _TRAINING})),
            workers=None if workers is None else count_workers(workers, ray),
            working_folder=str(working_folder()),
            identity=identity,
            ray=ray,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE
        document = read_json(path, "Restore it.")
        tensors.check_format(document, str(path))
        config: Self = convert(document | {"ray": None}, cls, path, "Restore it.")
        try:
            training = {key: config.training[key] for key in _TRAINING}
        except KeyError as error:
            raise damaged(path, error, "Restore it.") from error
        return replace(config, training=training, counts=Counts.pick(document["counts"]))

    def reopened(self, folder: Path) -> Self:
        """Return a stored config with its current identity. Code that it names must be trusted."""
        with stored_in(folder):
            config = replace(self, identity=prepare(Request(**self.training))[2])
            config.model  # noqa: B018  A bad name fails here.
        return config

    def store(self, folder: Path, allow_changes: bool) -> Self:
        """Write the config and return it, unless the folder holds a different search."""
        config = self
        if (folder / FILE).exists():
            earlier = self.read(folder)
            # Version 0.1 stored no identity, and played both seats even with a `player_seat`.
            by_seat = not earlier.identity and self.game.player_seat is not None
            if by_seat and earlier.training["seat"] is None:
                earlier.training["seat"] = BOTH
            if self.training["seat"] is None and earlier.training["seat"] == BOTH:
                self.training["seat"] = BOTH
            before, now = _flat(earlier), _flat(self)
            free = ["confirmations", *["rounds"] * (self.method != "live")]
            if changed := [key for key in now if key not in free and now[key] != before.get(key)]:
                raise InputError(
                    f"{folder} holds a search whose {changed[0]} is {before.get(changed[0])}, not "
                    f"{now[changed[0]]}. Choose another --out, or go on with: "
                    f"sparring resume {folder}"
                )
            changed = changes(earlier.identity, self.identity or {})
            if changed and not allow_changes:
                raise refusal(folder, changed, GO_ON)
            config = replace(self, changes=earlier.changes + [changed] * bool(changed))
        document = {"format": tensors.FORMAT, **asdict(config), "versions": versions()}
        del document["ray"]
        write_json(folder / FILE, document)
        return config

    @cached_property
    def at_once(self) -> int:
        """How many agents are trained at once."""
        usual = min(capacity(), self.counts.candidates) if self.method == "tree" else 1
        return count_workers(self.workers, self.ray, usual)

    @cached_property
    def game(self) -> Game:
        return make_game(self.training["game"])

    @cached_property
    def model(self) -> Model:
        name = parse(self.llm, MODELS)
        if name.kind not in MODELS:
            raise InputError(f"--llm is {name}; name a model, as llm:MODEL,url=URL or hf:MODEL.")
        options = {"max_tokens": _CODE_TOKENS[name.kind]} | name.options
        return make_model(replace(name, options=options))


def _flat(config: SearchConfig) -> dict[str, Any]:
    """Return what results depend on. The model and the workers may change in mid-search."""
    training = each_text(without_secrets, config.training)
    settings = training.pop("settings")
    return {"method": config.method, **training, **asdict(config.counts), **settings}
