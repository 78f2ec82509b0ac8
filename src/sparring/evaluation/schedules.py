"""Who sits where in each match, as a pure function of the seed and the match's number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparring.core import seeds
from sparring.core.game import Game, Seats
from sparring.core.player import Player
from sparring.core.results import FixedSchedule, Matches
from sparring.registry import GameLike, PlayerLike, make_game, make_player, warn_of_other_games
from sparring.support.errors import InputError

BOTH = "both"
Seat = int | str | None  # 0, 1, BOTH, or None for the game's usual choice.


def seat_option(seats: Sequence[int]) -> Seat:
    """Return the `seat` that asks for exactly these seats."""
    return seats[0] if len(seats) == 1 else BOTH


def seat_in(seats: Sequence[int], numbers: np.ndarray) -> np.ndarray:
    """Return the seat, in each of the matches `numbers`, of a player that takes `seats` in turn."""
    return np.array(seats)[numbers % len(seats)]


def _draw_members(
    weights: Sequence[float] | np.ndarray, seed: int, numbers: np.ndarray, seat: int
) -> np.ndarray:
    """Return which member of a mix takes `seat` in each of the matches `numbers`: int64 [n]."""
    if len(weights) == 1:
        return np.zeros(len(numbers), np.int64)
    draws = seeds.uniforms(seeds.keys(seeds.derive(seed, seeds.LINEUP, seat), numbers), 0)
    edges = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(edges / edges[-1], draws, side="right")


def seat_error(game: Game, player: Player, seat: int) -> InputError | None:
    """Return why `player` cannot take `seat`, or None if it can."""
    try:
        player.check(game, seat)
        for _, member in player.members():
            if member is not player:
                member.check(game, seat)
    except InputError as error:
        return error
    return None


def fitting_seats(game: Game, player: Player, seats: Sequence[int]) -> tuple[int, ...]:
    """Return those of `seats` that `player` can take, or raise why it cannot take the first."""
    errors = {seat: seat_error(game, player, seat) for seat in seats}
    if all(errors.values()):
        raise next(filter(None, errors.values()))
    return tuple(seat for seat, error in errors.items() if error is None)


@dataclass(frozen=True)
class Pairing:
    """A player, its opponent if the game has one, and the seats that the player takes in turn."""

    game: Game
    sides: tuple[Player, ...]
    seats: tuple[int, ...]

    @staticmethod
    def of(game: Game, sides: Sequence[Player], seat: Seat = None) -> "Pairing":
        """Seat the first side in `seat`. By default that is the game's `player_seat`, if it has
        one, and otherwise every seat that suits both sides.
        """
        seat = game.player_seat if seat is None else seat
        if seat not in (None, BOTH, *range(game.seats)):
            choices = "0" if game.seats == 1 else "0 or 1, or both"
            raise InputError(f"{game.name} has no seat {seat}; choose seat {choices}.")
        wanted = range(game.seats) if seat is None or seat == BOTH else [int(seat)]
        seats = fitting_seats(game, sides[0], wanted)
        if game.seats == 2:
            opposite = fitting_seats(game, sides[1], [game.opponent_seat(own) for own in seats])
            seats = tuple(map(game.opponent_seat, opposite))
        return Pairing(game, tuple(sides), seats)

    @property
    def paired(self) -> bool:
        """Whether matches 2k and 2k+1 swap seats on deal k, so that its luck favours neither."""
        return len(self.seats) == 2

    @cached_property
    def members(self) -> list[Sequence[tuple[float, Player]]]:
        return [side.members() for side in self.sides]

    def seat_in(self, numbers: np.ndarray) -> np.ndarray:
        """Return the first side's seat in each of the matches `numbers`."""
        return seat_in(self.seats, numbers)

    def by_side(self, seat: Seats) -> list[Seats]:
        """Return each side's seat, given the first side's: one seat, or an array of them."""
        return [seat, self.game.opponent_seat(seat)][: len(self.sides)]

    def schedule(
        self, numbers: np.ndarray, seed: int, deals: np.ndarray | None = None
    ) -> FixedSchedule:
        """Return the matches `numbers`. Each is the same whatever others are played with it."""
        lineups = np.zeros((len(numbers), self.game.seats), np.int64)
        own, players = self.seat_in(numbers), list[Player]()
        for side, members in enumerate(self.members):
            weights = [weight for weight, _ in members]
            for seat in self.seats:
                rows, taken = own == seat, self.by_side(seat)[side]
                drawn = _draw_members(weights, seed, numbers[rows], taken)
                lineups[rows, taken] = len(players) + drawn
            players += [member for _, member in members]
        deals = numbers // len(self.seats) if deals is None else deals
        return FixedSchedule(players, Matches(numbers, deals, lineups))


def pair_up(
    game: GameLike,
    player: PlayerLike,
    opponent: PlayerLike | None = None,
    seat: Seat = None,
    warn: bool = False,
) -> Pairing:
    """Return the pairing of these names or objects. The default opponent is `random`.

    `warn` logs which agents were trained on another game.
    """
    made = make_game(game)
    if made.seats == 1 and opponent is not None:
        raise InputError(f"{made.name} has one seat, so it takes no opponent; name one player.")
    sides = (player, "random" if opponent is None else opponent)[: made.seats]
    players = [make_player(side, made) for side in sides]
    pairing = Pairing.of(made, players, seat)
    if warn:
        warn_of_other_games(made, players)
    return pairing
