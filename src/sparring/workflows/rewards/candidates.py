"""Asking a language model for rewards, and testing its code. Each step is saved in a folder."""

import ast
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from sparring.core import seeds
from sparring.learners.reward_source import syntax_tree
from sparring.learners.sandbox import CodeError
from sparring.learners.shaping import RewardError, screen
from sparring.players.llm.model import Message, NoReply, Request
from sparring.support.documents import read_json, write_json
from sparring.support.errors import Failure
from sparring.support.files import read_text, write_atomically
from sparring.workflows.rewards.config import SearchConfig
from sparring.workflows.rewards.recording import Recording
from sparring.workflows.rewards.replies import extract
from sparring.workflows.rewards.trials import REMAKE, Score

_REFUSED = "That cannot be used: {}. Write the whole of it again."


@dataclass
class Candidate:
    name: str
    round: int
    parent: str | None
    folder: Path
    reply: str
    tokens: int
    source: str = ""
    refusal: str | None = None  # Why it failed the screening before training.
    same_as: str | None = None  # An earlier candidate with the same code, whose score it shares.
    score: Score | None = None  # Of a fresh agent that was trained on it.
    live_score: Score | None = None  # Of a live search's agent, after training on this reward.
    gain: float | None = None  # In the live agent's win rate, during that training.

    @property
    def file(self) -> Path:
        return self.folder / "reward.py"

    @property
    def error(self) -> str | None:
        scores = (score.error for score in (self.live_score, self.score) if score)
        return self.refusal or next(filter(None, scores), None)

    @property
    def code(self) -> str:
        """The source without its comments and layout."""
        return ast.dump(syntax_tree(self.source))

    def as_json(self) -> dict[str, Any]:
        score, live = (None if self.error else x for x in (self.score, self.live_score))
        return {
            **{key: getattr(self, key) for key in ("name", "round", "parent", "same_as", "error")},
            "win_rate": score and score.win_rate,
            "interval": score and score.interval,
            "live_win_rate": live and live.win_rate,
        }


class Proposer:
    """Gets candidates from the language model. A saved reply is not asked for again."""

    def __init__(self, config: SearchConfig, folder: Path, recording: Recording) -> None:
        self.config, self.folder, self.recording = config, folder, recording
        self._seed = seeds.derive(config.training["seed"], seeds.PLAYER)

    def propose(
        self, number: int, count: int, prompt: str, parent: Candidate | None
    ) -> list[Candidate]:
        """Return round `number`: `count` candidates, and the corrections of those refused."""
        chats = {place: [{"role": "user", "content": prompt}] for place in range(1, count + 1)}
        proposed = []
        for repair in range(self.config.counts.repairs + 1):
            ending = f"-fix{repair}" * (repair > 0)
            folders = {place: self.folder / f"{number}-{place}{ending}" for place in chats}
            self._ask([(folders[p], chat, (number, p, repair)) for p, chat in chats.items()])
            for place, folder in folders.items():
                proposed.append(candidate := self._screened(folder, number, parent))
                chat = chats.pop(place)
                if candidate.refusal:
                    again = _REFUSED.format(candidate.refusal)
                    chats[place] = [
                        chat[0],
                        {"role": "assistant", "content": candidate.reply or "..."},
                        {"role": "user", "content": again},
                    ]
        return proposed

    def _ask(self, asked: Sequence[tuple[Path, list[Message], tuple[int, ...]]]) -> None:
        model = self.config.model
        if not (wanted := [one for one in asked if not (one[0] / "reply.json").exists()]):
            return
        model.prepare()
        futures = [model.submit(partial(self._converse, *one)) for one in wanted]
        wait(futures)  # One failure must not lose the replies that are on their way.
        for future in futures:
            try:
                future.result()
            except NoReply as error:
                raise Failure(f"The model gave no reply: {error}.") from error

    def _converse(self, folder: Path, chat: list[Message], path: tuple[int, ...]) -> None:
        write_json(folder / "prompt.json", chat)
        reply = self.config.model.ask(Request(chat, seeds.derive(self._seed, *path) % 2**30))
        tokens = reply.prompt_tokens + reply.completion_tokens
        said = {"model": self.config.llm, "text": reply.text, "cut_off": reply.cut_off}
        write_json(folder / "reply.json", said | {"tokens": tokens})

    def _screened(self, folder: Path, number: int, parent: Candidate | None) -> Candidate:
        reply = read_json(folder / "reply.json", REMAKE, _Reply)
        origin = parent.name if parent else None
        found = Candidate(folder.name, number, origin, folder, reply["text"], reply["tokens"])
        if not (path := folder / "screening.json").exists():
            try:
                write_atomically(found.file, source := extract(reply["text"], reply["cut_off"]))
                screen(source, self.recording.facts, found.name, self.recording.batches)
            except CodeError as error:
                found.refusal = str(error)
            except RewardError as error:
                found.refusal = error.reason
            write_json(path, {"refusal": found.refusal})
        found.refusal = read_json(path, REMAKE, _Screening)["refusal"]
        if not found.refusal:  # The file is what was scored, however the reply would be read now.
            if not found.file.exists():
                write_atomically(found.file, extract(reply["text"], reply["cut_off"]))
            found.source = read_text(str(found.file), "reward")
        return found


class _Reply(TypedDict):
    text: str
    tokens: int
    cut_off: bool


class _Screening(TypedDict):
    refusal: str | None
