"""Optional interfaces of games and tables, and `ability`, which tests for one.

Nothing inherits from these protocols. Whatever has the members has the ability, so a user's own
game gets a feature just as a built-in one does.
"""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from sparring.core.film import Film
from sparring.core.game import Game, Space, Table
from sparring.core.trajectory import Extra
from sparring.core.tree import Tree
from sparring.support.errors import InputError

T = TypeVar("T")
Rows = list[list[int]]


def ability(owner: object, kind: Callable[..., T]) -> T | None:
    """Return `owner` as the protocol `kind`, or None if it lacks one of the members.

    The methods of a user's own game or table are called through its guard, like all its others.
    """
    methods = [name for name in vars(kind) if not name.startswith("_")]
    members = [*methods, *inspect.get_annotations(kind)]
    found = {name: getattr(owner, name, None) for name in members}
    if any(x is None for x in found.values()) or not all(callable(found[x]) for x in methods):
        return None
    if hasattr(owner, "inner") and (guard := getattr(owner, "call", None)):
        found |= {name: functools.partial(guard, found[name]) for name in methods}
    return cast(T, SimpleNamespace(**found))


class MadeFromFiles(Protocol):
    """A game that was read from files."""

    def source_files(self) -> Iterable[Path]:
        """Return those files, whether or not the game's name spells them out."""


class DrawsTeams(Protocol):
    """A game whose deals draw a named team, deck or the like for each seat, for results by team."""

    def team_names(self, seeds: np.ndarray) -> np.ndarray | None:
        """Return [n, seats] names for these `Deals.seeds`, or None if this variant draws none."""


class NotExact(InputError):
    """The exact exploitability is out of reach; a learned lower bound may not be."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"No exact exploitability: {reason}. Use the learned method.")
        self.reason = reason


class GameTree(Protocol):
    """A game whose histories can be listed, for exact best responses."""

    def tree(self, limit: int) -> Tree | None:
        """Return every history, or None if there are more than `limit`."""

    def table_at(self, tree: Tree, nodes: np.ndarray) -> Table:
        """Return a table with a running match at each of these nodes."""


class RepeatedMatrix(Protocol):
    """A game that is one payoff table played `rounds` times, for exact best responses."""

    payoffs: np.ndarray  # float64 [rows, columns, 2]
    rounds: int
    tie_tolerance: float  # Totals that differ by no more than this are equal.

    def situations(self) -> Table:
        """Return a table with a match before its first round, then one after each joint action."""


class Informs(Protocol):
    """A table whose matches have statistics that the game cannot name beforehand."""

    def info_numbers(self, slots: np.ndarray) -> list[list[dict[str, float] | None]]:
        """Return those of each seat in these finished matches."""


class ReplayPage(Protocol):
    """A game that shows a finished match as a web page."""

    def replay_page(self, transcript: str, title: str) -> str:
        """Return the HTML, from `Table.transcript` or else from an account of each decision.

        An agent's decisions are put in at `<!--decisions-->`, or else at the end.
        """


class Chronicled(Protocol):
    """A table that can tell a match's events in words."""

    def chronicle(self, seat: int, slot: int) -> tuple[str, list[str]]:
        """Return what the present moment is called, and a sentence for each event so far."""


class Filmed(Protocol):
    """A table that has video frames between decisions."""

    def film(self, slot: int) -> Film:
        """Return a film that grows as the next match in `slot` is played."""


def is_drawn(table: Table) -> bool:
    """Return whether a table has a film, or at least a picture of each decision."""
    own = type(getattr(table, "inner", table))
    return own.picture is not Table.picture or ability(table, Filmed) is not None


class KeepsOrders(Protocol):
    """A table whose engine plays some seats itself, so recorded actions cannot replay a match."""

    def engine_orders(self, slot: int) -> Rows:
        """Return what both seats ordered in a finished match. The game is a `FollowsOrders`."""


class FollowsOrders(Protocol):
    """A game that can repeat the orders that its table kept."""

    def following(self, orders: Rows, source: str) -> tuple[Game, list[str]]:
        """Return a game, and the views in which its seats give the orders of the file `source`."""


class NativeReplays(Protocol):
    """The module of a registered game NAME that writes its own files, of the kind NAME-replay."""

    def read_native(self, path: Path) -> Any:
        """Return such a file as a `storage.replay.Replay`."""


class FindsViews(Protocol):
    """A game that can give an agent features which only the agent's space names."""

    def view_of(self, space: Space) -> str | None:
        """Return the view for this space, if there can be one. It may import the user's code."""

    def check_features(self, space: Space, view: str, agent: str) -> None:
        """Raise an `InputError` if the view's features are no longer what `space.probe` says."""


class ScoresBattles(Protocol):
    """A game whose matches a reward can read whole, as poke-env's `calc_reward` does."""

    def battle_reward(self, function: Callable[..., Any], name: str) -> Extra:
        """Return a column of what a seat has earned by `function` since its last decision."""


class Detailed(Protocol):
    """A game that can tell a reward more than numbers, at a cost."""

    details: Mapping[str, str]  # Describes each.

    def detail_column(self, names: Sequence[str]) -> Extra:
        """Return a column of bytes: these details as a JSON object. It is called at each decision.

        An object with the key `_kind` reaches the reward with its keys as attributes.
        """


class DetailedElsewhere(Protocol):
    """A game that lacks the details which another form of it has."""

    details_elsewhere: str  # A sentence that says which form, and what it has.


class ExplainsToAuthors(Protocol):
    """A game that tells a reward's author other things than it tells a player."""

    rules_for_rewards: str


class TrainingVariants(Protocol):
    """A game that an agent may be better trained on in another form, and then play."""

    def training_variants(self) -> list[tuple[str, bool]]:
        """Return their names, best first, each with whether it is on another, faster engine."""


class Symmetric(Protocol):
    """A game whose positions keep their value when they are mirrored or turned."""

    def symmetries(self, seat: int) -> Iterable[tuple[Any, Any]]:
        """Return each as an order of the observation's entries, and one of the actions."""


def symmetries(game: Game, seat: int) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
    """Return the game's symmetries, if it has any, checked and flat."""
    symmetric, space, found = ability(game, Symmetric), game.space(seat), []
    for pair in symmetric.symmetries(seat) if symmetric else ():
        orders = [np.ravel(order) for order in pair] if isinstance(pair, tuple | list) else []
        if [sorted(x.tolist()) for x in orders] != [[*range(space.size)], [*range(space.choices)]]:
            raise InputError(
                f"{game.name}'s symmetries() gave {repr(pair)[:80]}. Return a list of pairs: the "
                f"numbers 0 to {space.size - 1} in the order of the mirrored observation's "
                f"entries, and 0 to {space.choices - 1} in that of its actions."
            )
        found.append((orders[0].astype(np.int64), orders[1].astype(np.int64)))
    return tuple(found)


class ForwardModel(Protocol):
    """Builds matches from what one seat knows, so that a search cannot see what the seat cannot.

    It may set `deterministic = True` if seats take turns, with no chance and nothing hidden. A row
    of its knowledge is then the whole state, and a search keeps one for each node of a tree.
    """

    def knowledge(self, table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
        """Return a row for each slot in which `seat` is waiting. It outlives the table."""

    def determinise(self, seat: int, knowledge: np.ndarray, keys: np.ndarray) -> Table:
        """Return a new table with a running match for each row, in which only `seat` waits.

        Each uint64 key samples what the seat cannot know: hidden cards, future dice and, where
        both seats move at once, the other's move. Call `act` for that seat to replace its move.
        Its `legal` is all False if it has none to make.
        """


def is_deterministic(model: ForwardModel) -> bool:
    return bool(getattr(model, "deterministic", False))


class Modelled(Protocol):
    """A game with a forward model."""

    def forward_model(self) -> ForwardModel:
        """Return it, or raise an `InputError` that says why this variant has none."""


def forward_model(game: Game) -> ForwardModel:
    """Return the game's forward model, or refuse the game by name."""
    if (modelled := ability(game, Modelled)) is None:
        raise InputError(f"{game.name} has no forward model; choose a game that has.")
    return modelled.forward_model()
