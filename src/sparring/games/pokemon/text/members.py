"""Both teams as one side knows them: its own from the request, the other from the protocol."""

import math
from dataclasses import dataclass, replace

from sparring.games.pokemon.battle.sides import ActiveState, Seen, Side, types_of
from sparring.games.pokemon.battle.viewpoint import TEAM, Viewpoint
from sparring.games.pokemon.showdown.protocol import read_condition, read_details
from sparring.games.pokemon.text import words
from sparring.games.pokemon.text.clues import Clues, Past
from sparring.games.pokemon.text.guesses import Guess, Stats, deals_usual_sets, guess, stats_of


@dataclass(frozen=True)
class Member:
    own: bool
    place: int  # In its team, where the active one is first.
    name: str
    seen: Seen  # With the ability and moves that it has now.
    state: ActiveState | None  # None on the bench.
    species: str  # As it is now, after Transform or a change of forme.
    types: tuple[str, ...]
    stats: list[Stats]  # One, or the least and the most.
    guess: Guess  # Certain, for one's own.
    past: Past
    tera_type: str = ""  # That it could take.
    disguise: str = ""

    @property
    def alive(self) -> bool:
        return self.seen.hp > 0


def own_team(viewpoint: Viewpoint, clues: Clues) -> list[Member]:
    dex, side, team = viewpoint.dex, viewpoint.knowledge.sides[viewpoint.seat], []
    for place, entry in enumerate(viewpoint.team[:TEAM]):
        name, (hp, most, status) = entry["ident"][4:], read_condition(entry["condition"])
        shown = side.active if place == 0 else None
        ability = entry.get("ability", entry["baseAbility"]) if dex.gen >= 3 else ""
        seen = Seen(
            *(name, *read_details(entry["details"]), hp, status),
            status_turns=public.status_turns if (public := shown or side.find(name)) else 0,
            moves=tuple(words.move_id(dex, move) for move in entry["moves"]),
            ability=ability,
            item=entry["item"],
            tera=entry.get("terastallized", ""),
        )
        now = replace(side, active=seen, state=side.state if shown else ActiveState())
        stats = (most, *entry["stats"].values())
        if copied := now.state.copied:  # The request still gives its own stats.
            usual = deals_usual_sets(viewpoint.format_id)
            stats = (most, *stats_of(dex, copied.species, copied.level, usual)[-1][1:])
        team.append(
            Member(
                own=True,
                place=place,
                name=words.pokemon(dex, name, seen.species),
                seen=seen,
                state=now.state if shown else None,
                species=now.species,
                types=types_of(dex, now),
                stats=[stats],
                guess=Guess({(ability, entry["item"]): 1.0}, {}, {}),
                past=clues.of(viewpoint.seat, name),
                tera_type="" if side.used_gimmick else entry.get("teraType", ""),
                disguise=shown.name if shown and shown.name != name else "",
            )
        )
    return team


def foe_team(viewpoint: Viewpoint, clues: Clues, own: list[Member]) -> list[Member]:
    dex, seat, usual = viewpoint.dex, 1 - viewpoint.seat, deals_usual_sets(viewpoint.format_id)
    side, team = viewpoint.knowledge.sides[seat], []
    for place, seen in enumerate(sorted(side.team, key=lambda x: x is not side.active)[:TEAM]):
        active, past = seen is side.active, clues.of(seat, seen.name)
        now = side if active else Side(active=seen)
        stats = stats_of(dex, now.species, seen.level, usual)
        scarf = _holds_scarf(past, stats[0][-1], own) if usual else None
        guessed = guess(dex, seen, now.ability, past, usual, scarf)
        moves = tuple(now.state.mimicked or x if x == "mimic" else x for x in seen.moves)
        known = replace(seen, ability=now.ability, moves=moves)
        copied = now.state.copied
        if model := next((x for x in own if copied and x.seen.name == copied.name), None):
            known = replace(known, moves=model.seen.moves, ability=model.seen.ability)
            hp = stats_of(dex, seen.species, seen.level, usual)[0][0]
            stats = [(hp, *model.stats[0][1:])]
            builds = {(known.ability or "", x): p for x, p in guessed.chances(1).items()}
            guessed = Guess(builds, {}, guessed.tera_types)
        if side.used_gimmick:
            guessed = replace(guessed, tera_types={})
        team.append(
            Member(
                own=False,
                place=place,
                name=words.pokemon(dex, seen.name, seen.species),
                seen=known,
                state=side.state if active else None,
                species=now.species,
                types=types_of(dex, now),
                stats=stats,
                guess=guessed,
                past=past,
            )
        )
    return team


def _holds_scarf(past: Past, speed: int, own: list[Member]) -> bool | None:
    """Return whether the order of moves has shown that a Pokémon holds Choice Scarf."""
    if past.traded or any(member.seen.ability == "illusion" for member in own):
        return None
    for member in own:
        if member.past.traded or member.past.lost_item or (member.state and member.state.copied):
            continue
        rival = member.stats[0][-1] * (1.5 if member.seen.item == "choicescarf" else 1)
        # The margin is for rounding.
        if past.at_least.get(member.seen.name, 0) * rival > speed + 2:
            return True
        if past.at_most.get(member.seen.name, math.inf) * rival < 1.5 * speed - 2:
            return False
    return None
