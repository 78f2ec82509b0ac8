"""A poke-env player's finished battles, from which it counts its wins, kept in little memory."""

from collections import deque
from dataclasses import dataclass
from typing import Any

KEPT_WHOLE = 100


@dataclass(frozen=True, slots=True)
class BattleResult:
    """What stays of an older battle in `Player.battles`."""

    battle_tag: str
    won: bool | None  # None is a tie.
    turn: int
    finished = True

    @property
    def lost(self) -> bool | None:
        return None if self.won is None else not self.won

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"Only a player's last {KEPT_WHOLE} battles are kept whole, and an older one has no "
            f"`{name}`. Keep what you need in `_battle_finished_callback`."
        )


def note_finished(battles: dict[str, Any], whole: deque[str], tag: str) -> None:
    """Add a battle to the tags of those kept `whole`, and reduce the oldest to its result."""
    whole.append(tag)
    if len(whole) > KEPT_WHOLE and (old := whole.popleft()) in battles:
        battles[old] = BattleResult(old, battles[old].won, battles[old].turn)
