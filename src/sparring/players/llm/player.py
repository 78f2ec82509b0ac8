"""A language model as a player."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sparring.core.game import Game
from sparring.core.player import Forfeit, Player, Turn
from sparring.players.llm import prompt
from sparring.players.llm.model import Message, Model, NoReply, Reply, Request
from sparring.players.llm.replies import read_move
from sparring.players.llm.thinking import without_thinking
from sparring.players.llm.transcripts import Transcripts
from sparring.support.errors import InputError
from sparring.support.names import Name

RECORD = "language model"  # The key of a match's `Record` in its notes.
PENALTIES = ("retry", "random", "forfeit", "retry+random", "retry+forfeit")
TOTALS = (
    *("decisions", "replies", "illegal_replies", "empty_replies", "cut_off_replies"),
    *("random_moves", "forfeits", "retried_requests", "prompt_tokens", "completion_tokens"),
)


@dataclass(frozen=True)
class Exchange:
    """One prompt and its unedited reply."""

    decision: int
    messages: Sequence[Message]
    reply: Reply
    move: str | None  # None if the reply named no legal one.


@dataclass
class Record:
    """What one seat was asked, and replied, in one match."""

    game: str
    seat: int
    rank: int
    exchanges: list[Exchange] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    totals: Counter[str] = field(default_factory=Counter)
    error: str | None = None


class LanguagePlayer(Player):
    """Each decision is a conversation of its own, so prompts do not grow as a match goes on."""

    options = ("illegal", "reasks", "history", "prompt", "transcripts")

    def __init__(self, name: Name, model: Model) -> None:
        self.name, self.model = str(name), model
        penalty = name.choice("illegal", PENALTIES, "retry")
        self.reasks = name.integer("reasks", 2, 1, 100) * penalty.startswith("retry")
        self.forfeits = not penalty.endswith("random")
        # In training, a reply that runs to the token limit forfeits, so that it is discouraged.
        self.in_training = False
        self.history = name.integer("history", 4, 0, 10_000)
        self.prompt = prompt.Prompt(name.options.get("prompt"))
        self.transcripts = Transcripts(name.options.get("transcripts"), name.variant)
        self._ready, self._ranks = False, itertools.count()

    def check(self, game: Game, seat: int) -> None:
        super().check(game, seat)
        if len(game.space(seat).actions) > 1:
            raise InputError(
                f"An action in {game.name} has several parts, so its moves cannot be listed for "
                f"a language model. Choose another game."
            )

    def act(self, turn: Turn) -> list[Future[Any]]:
        states = [turn.table.text(turn.seat, slot) for slot in turn.slots.tolist()]
        if not self._ready:
            self.model.prepare()
            self.transcripts.open()
            self._ready = True
        game, futures = turn.table.game, []
        rules, seeds, draws = game.rules, turn.uniform(0) * 2**30, turn.uniform(1)
        for row, state in enumerate(states):
            if RECORD not in (notes := turn.notes(row)):
                notes[RECORD] = Record(game.name, turn.seat, next(self._ranks))
            record, moves = notes[RECORD], _legal_moves(turn, row)
            recent = record.history[-self.history :] if self.history else []
            messages = self.prompt.messages(game.name, rules, state, moves, recent)
            work = partial(
                self._decide, record, messages, state, moves, int(seeds[row]), draws[row]
            )
            # Older matches go first, so that some finish even if the budget or the server ends.
            futures.append(self.model.submit(work, record.rank))
        return futures

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        if (record := notes.get(RECORD)) is None:
            return {}
        totals = {key: record.totals[key] for key in TOTALS}
        self.transcripts.add(
            {
                "game": record.game,
                "player": self.name,
                "seat": record.seat,
                "outcome": outcome,
                "error": record.error,
                "totals": totals,
                "exchanges": [
                    {"decision": e.decision, "messages": e.messages}
                    | {"reply": e.reply.text, "cut_off": e.reply.cut_off, "move": e.move}
                    for e in record.exchanges
                ],
            }
        )
        return totals

    def _decide(
        self,
        record: Record,
        messages: list[Message],
        state: str,
        moves: Mapping[int, str],
        seed: int,
        draw: float,
    ) -> int:
        move = next(iter(moves)) if len(moves) == 1 else self._ask(record, messages, moves, seed)
        record.totals["decisions"] += 1
        if move is None and self.forfeits:
            record.totals["forfeits"] += 1
            last = record.exchanges[-1].reply.text[-80:]
            raise Forfeit(f"it named no legal move; its last reply ended {last!r}")
        if move is None:
            record.totals["random_moves"] += 1
            move = list(moves)[int(draw * len(moves))]
        record.history.append(prompt.remembered(state, moves[move]))
        return move

    def _ask(
        self, record: Record, messages: list[Message], moves: Mapping[int, str], seed: int
    ) -> int | None:
        for attempt in range(self.reasks + 1):
            try:
                reply = self.model.ask(Request(messages, seed + attempt, list(moves.values())))
            except NoReply as error:
                record.totals["retried_requests"] += error.retries
                record.error = str(error)
                raise
            move = read_move(reply.text, moves, reply.cut_off)
            said = None if move is None else moves[move]
            record.exchanges.append(Exchange(record.totals["decisions"], messages, reply, said))
            record.totals.update(
                replies=1,
                illegal_replies=int(move is None),
                empty_replies=int(not reply.text.strip()),
                cut_off_replies=int(reply.cut_off),
                retried_requests=reply.retries,
                prompt_tokens=reply.prompt_tokens,
                completion_tokens=reply.completion_tokens,
            )
            if move is not None:
                return move
            messages = [*messages, *prompt.correction(reply.text, moves)]
        # A reply that our token limit cut off is an error of the setup, and not a forfeit.
        answering = without_thinking(reply.text) and (self.in_training or not self.forfeits)
        if reply.cut_off and not answering:
            limit = self.model.max_tokens
            when = "before it named a move" if without_thinking(reply.text) else "while it thought"
            advice = f"raise max_tokens=, perhaps to {8 * limit}"
            record.error = f"its {limit:,} tokens ran out {when}; {advice}"
            raise NoReply(record.error)
        return None


def _legal_moves(turn: Turn, row: int) -> dict[int, str]:
    """Return the legal moves by number, under names that differ."""
    names = turn.table.action_names(turn.seat, int(turn.slots[row]))
    moves = {number: names[number].strip() for number in turn.legal[row].nonzero()[0].tolist()}
    if not moves:
        raise ValueError("it had no legal action to choose from")
    counts = Counter(moves.values())
    return {n: name if counts[name] == 1 and name else f"{name} #{n}" for n, name in moves.items()}
