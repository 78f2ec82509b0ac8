"""What a side has been told so far. Each line is read once, however often the text is wanted."""

from weakref import WeakKeyDictionary

from sparring.games.pokemon.battle.knowledge import Knowledge
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.text.clues import Clues
from sparring.games.pokemon.text.durations import Durations
from sparring.games.pokemon.text.narration import sentence


class History:
    def __init__(self, dex: Dex, seat: int) -> None:
        # The viewpoint's knowledge is always of the present; a sentence needs that of its moment.
        self._known, self._seat = Knowledge(dex), seat
        self.messages_read = 0
        self.sentences: list[str] = []
        self.turns: list[tuple[int, int]] = [(0, 0)]  # Each turn, and its first sentence.
        self.clauses: set[str] = set()
        self.turn_over = False  # Whether only replacements are left of this turn.
        self.ended = False
        self.clues, self.durations = Clues(self._known), Durations(self._known)

    def read(self, message: str) -> None:
        self.messages_read += 1
        for line in message.split("\n"):
            parts = line.split("|")
            if len(parts) < 2 or parts[0]:
                continue
            if said := sentence(parts, self._known, self._seat):
                self.sentences.append(said)
            self._note(parts)
            self.clues.read(parts)
            self.durations.read(parts)
            self._known.read(line)

    def recent(self, turns: int) -> list[tuple[int, list[str]]]:
        """Return the last turns in which anything has happened, with their sentences."""
        last = self.turns[-turns - 1 :]
        stops = [*(start for _, start in last[1:]), len(self.sentences)]
        spans = zip(last, stops, strict=True)
        return [(turn, self.sentences[a:b]) for (turn, a), b in spans if a < b][-turns:]

    def _note(self, parts: list[str]) -> None:
        match parts[1:]:
            case ["turn", turn]:
                self.turns.append((int(turn), len(self.sentences)))
                self.turn_over = False
            case ["upkeep"]:
                self.turn_over = True
            case ["rule", rule]:
                self.clauses.add(rule.partition(": ")[0])
            case ["win" | "tie", *_]:
                self.ended = True


_HISTORIES: WeakKeyDictionary[Viewpoint, History] = WeakKeyDictionary()


def history_of(viewpoint: Viewpoint) -> History:
    if (history := _HISTORIES.get(viewpoint)) is None:
        history = _HISTORIES[viewpoint] = History(viewpoint.dex, viewpoint.seat)
    for message in viewpoint.messages[history.messages_read :]:
        history.read(message)
    return history


def events(viewpoint: Viewpoint) -> list[str]:
    """Return a sentence for each event of the battle so far."""
    return list(history_of(viewpoint).sentences)
