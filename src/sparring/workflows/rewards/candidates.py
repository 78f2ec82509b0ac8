"""Asking a language model for rewards, and testing its code. Each step is saved in a folder."""

import ast
import re
import textwrap
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from sparring.core import seeds
from sparring.learners.sandbox import CodeError, parse
from sparring.learners.shaping import RewardError, screen
from sparring.players.llm.model import Message, NoReply, Request
from sparring.support.documents import read_json, write_json
from sparring.support.errors import Failure
from sparring.support.files import write_atomically
from sparring.workflows.rewards.config import SearchConfig
from sparring.workflows.rewards.recording import Recording
from sparring.workflows.rewards.trials import REMAKE, Score

_FENCED = re.compile(r"```[^\n`]*\n(.*?)(```|\Z)", re.DOTALL)
_CODE_BEGINS = re.compile(r"^(?:def |import |from \S+ import |[A-Za-z_]\w* = )", re.MULTILINE)
_MOST_PROSE = 50  # Lines of text that may follow code without a fence.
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
        return ast.dump(parse(self.source))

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
        try:
            found.source = extract(reply["text"], reply["cut_off"])
        except CodeError as error:
            found.refusal = str(error)
        if not (path := folder / "screening.json").exists():
            if not found.refusal:
                write_atomically(found.file, found.source)
                facts = (self.recording.previous, self.recording.current)
                try:
                    screen(found.source, self.config.game.facts, found.name, *facts)
                except RewardError as error:
                    found.refusal = error.reason
            write_json(path, {"refusal": found.refusal})
        found.refusal = read_json(path, REMAKE, _Screening)["refusal"]
        return found


class _Reply(TypedDict):
    text: str
    tokens: int
    cut_off: bool


class _Screening(TypedDict):
    refusal: str | None


def extract(reply: str, cut_off: bool = False) -> str:
    """Return the code in a reply: its last block that defines `reward`, with or without a fence."""
    text = reply.rpartition("</think>")[2].replace("\r\n", "\n")
    blocks = [(code, bool(end)) for code, end in _FENCED.findall(text) if "def reward" in code]
    if whole := [code for code, closed in blocks if closed or not cut_off]:
        return textwrap.dedent(whole[-1]).strip() + "\n"
    if cut_off:  # A truncated function may still run, but compute something else.
        raise CodeError("the reply was cut off at the limit on tokens; be briefer")
    if not text.strip():
        raise CodeError("the reply was empty")
    text = textwrap.dedent(text)
    if "def reward" not in text or not (start := _CODE_BEGINS.search(text)):
        raise CodeError("the reply does not define the function reward(previous, current)")
    lines = text[start.start() :].rstrip().split("\n")
    for end in range(len(lines), max(len(lines) - _MOST_PROSE, 0), -1):
        if end < len(lines) and lines[end].startswith((" ", "\t")):
            continue  # Cutting here would drop a part of the function's body.
        try:
            parse(source := "\n".join(lines[:end]).rstrip() + "\n")
        except CodeError:
            continue
        if "def reward" in source:
            return source
    return "\n".join(lines) + "\n"
