"""A curriculum, as a value and in TOML, and the name that stands for it or for a dictionary."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sparring.storage.mixes import Listed, checked_weights, known_keys, read_toml
from sparring.support.errors import InputError
from sparring.support.names import MAX_NAME, is_name, read_number, whole_number
from sparring.support.privacy import without_secrets

MAX_STAGES = 100
_EXAMPLE = 'Write stages = ["random", {"bot:NAME" = 3, "self" = 1}] and promote_at = 0.8.'


@dataclass(frozen=True)
class Curriculum:
    """Opponents to train against in turn. A stage is a player, or a dictionary of weights.

    The next begins once the agent has won `promote_at` of its last `matches` training matches.
    `promote_at` may be a list, with a rate for each stage but the last.
    """

    stages: Sequence[Any]
    promote_at: float | Sequence[float] = 0.8
    matches: int = 200

    def __post_init__(self) -> None:
        if not isinstance(self.stages, list | tuple) or not 0 < len(self.stages) <= MAX_STAGES:
            raise InputError(
                f"A curriculum's stages are {repr(self.stages)[:80]}. Give a list of 1 to "
                f"{MAX_STAGES} opponents, easiest first."
            )
        whole_number("The curriculum's matches", self.matches, 1)
        if len(rates := self.rates) != len(self.stages) - 1:
            raise InputError(
                f"promote_at has {len(rates)} rates for {len(self.stages)} stages. Give one "
                f"number, or one for each stage but the last."
            )
        if not all(0 < rate <= 1 for rate in rates):
            raise InputError(f"promote_at is {self.promote_at}; give a win rate such as 0.8.")

    @property
    def rates(self) -> list[float]:
        given = self.promote_at
        rates = given if isinstance(given, list | tuple) else [given] * (len(self.stages) - 1)
        return [read_number("promote_at", str(rate)) for rate in rates]


def read_curriculum(source: str) -> Curriculum:
    """Return the curriculum in a file or in braces. Each of its stages is `Listed`."""
    document = read_toml(source, "curriculum", _EXAMPLE)
    values = known_keys(document, source, "stages", "promote_at", "matches", "format")
    values.pop("format", None)
    if not isinstance(stages := values.pop("stages", None), list):
        raise InputError(f"{source} lists no stages. {_EXAMPLE}")
    if any(isinstance(stage, dict) and {*stage} & {"promote_at", "matches"} for stage in stages):
        raise InputError(f"{source} has a setting inside a stage. Move it above the stages.")
    listed: list[Listed] = [
        checked_weights([*stage.items()] if isinstance(stage, dict) else [(stage, 1)], source)
        for stage in stages
    ]
    return Curriculum(listed, **values)


def players_in(given: Any) -> Iterator[Any]:
    """Yield the players of a dictionary or a curriculum, and anything else as it is."""
    if isinstance(given, Curriculum | Mapping):
        for part in given.stages if isinstance(given, Curriculum) else given:
            yield from players_in(part)
    else:
        yield given


def as_name(given: Any) -> Any:
    """Return a dictionary or a curriculum of names as one name, which a run can store.

    Anything else is returned as it is, and so is one with a secret, which must not be stored.
    """
    if not isinstance(given, Curriculum | Mapping):
        return given
    texts = [_text(player) if is_name(player) else "" for player in players_in(given)]
    if not all(text and text == without_secrets(text) for text in texts):
        return given
    if isinstance(given, Mapping):
        name = f"mix:{_inline(given)}"
    elif any(isinstance(stage, Curriculum) for stage in given.stages):
        return given  # Opening it will refuse it.
    else:
        stages = ", ".join(map(_inline, given.stages))
        rates = given.rates[0] if len({*given.rates}) == 1 else given.rates
        settings = f"promote_at = {rates}, matches = {int(given.matches)}"
        name = f"curriculum:{{stages = [{stages}], {settings}}}"
    return name if len(name) <= MAX_NAME and not any('"' in text for text in texts) else given


def _text(player: str | os.PathLike[str]) -> str:
    bare = not isinstance(player, str) and os.sep not in os.fspath(player)
    return f".{os.sep}" * bare + os.fspath(player)


def _inline(stage: Any) -> str:
    if not isinstance(stage, Mapping):
        return json.dumps(_text(stage), ensure_ascii=False)
    weights: Any = Counter()
    pairs = [(_text(player), weight) for player, weight in stage.items()]
    for weight, text in checked_weights(pairs, "The dictionary of opponents"):
        weights[text] += weight
    entries = (f"{_inline(text)} = {weight:.12g}" for text, weight in weights.items())
    return f"{{{', '.join(entries)}}}"
