"""One side's view of a battle: its protocol lines, its current request, and its legal actions.

The local simulator and a real server send a side the same messages, so an agent that plays
through a viewpoint plays alike on both.
"""

import re
from itertools import combinations
from typing import Any

try:
    from orjson import loads  # It comes with poke-env, and reads a request in a third of the time.
except ImportError:
    from json import loads  # type: ignore[assignment]

from sparring.games.pokemon.battle.knowledge import Knowledge
from sparring.games.pokemon.showdown.dex import Dex, load
from sparring.games.pokemon.showdown.formats import selections

# Actions: a move, the same move with the generation's gimmick, or a place in the team.
MOVES, TEAM = 4, 6
FIRST_GIMMICK, FIRST_SWITCH, ACTIONS = MOVES, 2 * MOVES, 2 * MOVES + TEAM
ACTION_NAMES = (
    *(f"move{i + 1}" for i in range(MOVES)),
    *(f"gimmick{i + 1}" for i in range(MOVES)),
    *(f"switch{i + 1}" for i in range(TEAM)),
)
_GIMMICKS = {
    "canTerastallize": "terastallize",
    "canDynamax": "dynamax",
    "canMegaEvo": "mega",
    "canUltraBurst": "ultra",
    "canZMove": "zmove",
}
_REQUEST = "|request|"
_GENERATION = re.compile(r"\n\|gen\|(\d+)\n")


class Viewpoint:
    def __init__(self, dex: Dex, format_id: str = "", packed_team: str | None = None) -> None:
        """Requests omit team preview's restrictions, so those come from the format and team."""
        self.dex, self.format_id, self._packed_team = dex, format_id, packed_team
        self.messages: list[str] = []  # Protocol lines, in the batches in which they came.
        self.picks: list[int] = []  # The team order chosen so far, in team preview.
        self.forfeits = False  # Whether the next choice gives up instead.
        self.last_action = -1
        self.before: Any = None  # What a reward's details keep from the last decision.
        self.reader: Any = None  # Of the same lines for the compiled engine, once it is wanted.
        self.feed: Any = None  # The same for poke-env's `Battle`.
        self._knowledge, self._read = Knowledge(dex), 0
        self._request_text = "{}"
        self._request: dict[str, Any] | None = None
        self._legal: list[bool] | None = None

    def receive(self, lines: str) -> bool:
        """Take in protocol lines, and return whether they ask for a decision."""
        # Lines are parsed lazily, since many players need only the legal actions.
        events, asked, request = f"\n{lines}".partition(f"\n{_REQUEST}")
        gen = None if self.messages else _GENERATION.search(events)
        if gen and int(gen[1]) != self.dex.gen:
            self.dex = load(f"gen{gen[1]}")  # Random Roulette draws a generation for each battle.
            self._knowledge = Knowledge(self.dex)
        if len(events) > 1:
            self.messages.append(events[1:])
        request = request.rpartition(f"\n{_REQUEST}")[2].strip()
        if not asked or not request:
            return False
        self._request_text, self._request, self._legal, self.picks = request, None, None, []
        return not request.startswith('{"wait":true')

    def set_request(self, request: dict[str, Any]) -> None:
        """Take a request that has been parsed already."""
        self._request, self._legal, self.picks = request, None, []

    @property
    def request(self) -> dict[str, Any]:
        """The simulator's latest description of this side's team and options."""
        if self._request is None:
            self._request = loads(self._request_text)
        return self._request

    @property
    def knowledge(self) -> Knowledge:
        for lines in self.messages[self._read :]:
            self._knowledge.read(lines)
        self._read = len(self.messages)
        return self._knowledge

    @property
    def team(self) -> list[dict[str, Any]]:
        """This side's Pokémon, the active one first."""
        return self.request["side"]["pokemon"]

    @property
    def seat(self) -> int:
        return int(self.request["side"]["id"] == "p2")

    @property
    def options(self) -> dict[str, Any]:
        """What the active Pokémon may do; empty unless a move is asked for."""
        return self.request["active"][0] if "active" in self.request else {}

    @property
    def previewing(self) -> bool:
        return "teamPreview" in self.request

    @property
    def brought(self) -> int:
        """How many Pokémon are picked at team preview."""
        return min(self.request.get("maxChosenTeamSize", TEAM), len(self.team))

    @property
    def selections(self) -> list[list[int]]:
        """Each set of places that may be picked, such as those within a cap on total level."""
        if self._packed_team and self.brought < len(self.team):
            return selections(self.format_id, self._packed_team)
        return [list(places) for places in combinations(range(len(self.team)), self.brought)]

    @property
    def reviving(self) -> bool:
        return "forceSwitch" in self.request and bool(self.team[0].get("reviving"))

    @property
    def gimmick(self) -> str:
        """Showdown's word for the once-a-battle power that is on offer, if any."""
        options = self.options
        for key, word in _GIMMICKS.items():
            if options.get(key):
                return word
        return ""

    @property
    def dynamaxed(self) -> bool:
        return "maxMoves" in self.options and not self.options.get("canDynamax")

    def legal(self) -> list[bool]:
        """Return which actions the request allows. A hidden trap may yet rule a switch out."""
        if self._legal is None:
            self._legal = self._find_legal()
        return self._legal

    def _find_legal(self) -> list[bool]:
        legal, options = [False] * ACTIONS, self.options
        if options:
            gimmick, dynamaxed = self.gimmick, self.dynamaxed
            for i, move in enumerate(options["moves"][:MOVES]):
                legal[i] = special = not move.get("disabled")
                if "maxMoves" in options:  # Max Moves ignore Choice items, but not Taunt.
                    special = not options["maxMoves"]["maxMoves"][i].get("disabled")
                    legal[i] &= special or not dynamaxed
                elif gimmick == "zmove":
                    special = bool(options["canZMove"][i])
                legal[FIRST_GIMMICK + i] = bool(gimmick) and special
            if options.get("trapped"):
                return legal
        if self.previewing:
            picks = set(self.picks)
            for places in filter(picks.issubset, self.selections):
                for place in set(places) - picks:
                    legal[FIRST_SWITCH + place] = True
            return legal
        reviving = self.reviving
        for i, member in enumerate(self.team[1:TEAM], 1):
            legal[FIRST_SWITCH + i] = member["condition"].endswith(" fnt") == reviving
        return legal

    def choose(self, action: int) -> str | None:
        """Return Showdown's text for a legal action, or None if team preview needs more picks."""
        self.last_action = action
        if self.forfeits:
            return "forfeit"
        if action < FIRST_GIMMICK:
            return f"move {action + 1}"
        if action < FIRST_SWITCH:
            return f"move {action - FIRST_GIMMICK + 1} {self.gimmick}"
        if not self.previewing:
            return f"switch {action - FIRST_SWITCH + 1}"
        self.picks.append(action - FIRST_SWITCH)
        self._legal = None
        # Beyond the lead, order matters only to Illusion and where some must stay behind.
        size, brought = len(self.team), self.brought
        if any(member["baseAbility"] == "illusion" for member in self.team) or brought < size:
            needed = min(brought, size - 1)
        else:
            needed = 1
        if len(self.picks) < needed:
            return None
        order = self.picks + [i for i in range(size) if i not in self.picks]
        return "team " + "".join(str(i + 1) for i in order[:brought])
