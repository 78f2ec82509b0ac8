"""Named numbers about a battle, for reward functions. They hold only what a side may know."""

from sparring.games.pokemon.battle.sides import Side, types_of
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.features.records import HAZARDS, SCREENS
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import read_condition

_OF_A_SIDE = {
    "team_hp": "The HP of {} team, counting 1 for each Pokémon that is whole or unseen: 0 to 6.",
    "fainted": "How many of {} Pokémon have fainted: 0 to 6.",
    "statused": "How many of {} living Pokémon have a status, such as a burn: 0 to 6.",
    "revealed": "How many of {} Pokémon have been in play: 0 to 6.",
    "active_hp": "The share of its HP that {} active Pokémon has left: 0 to 1.",
    "boosts": "The sum of the stat stages of {} active Pokémon; negative if they were lowered.",
    "hazards": "The layers of entry hazards on {} side of the field: 0 to 7.",
    "screens": "How many screens and tailwinds protect {} side: 0 to 4.",
    "used_gimmick": "1 once {} Terastallization, Dynamax, Mega Evolution or Z-Move is used.",
    "type_advantage": "The best multiplier of {} active Pokémon's types on its rival: 0 to 4.",
    "super_effective_hits": "How many super-effective hits {} side has landed so far.",
}
FACTS = {
    "turn": "The number of the turn, from 1; 0 in team preview.",
    "outcome": "1 once you have won, -1 once you have lost, and otherwise 0.",
    **{name: about.format("your") for name, about in _OF_A_SIDE.items()},
    **{f"opponent_{name}": about.format("the opponent's") for name, about in _OF_A_SIDE.items()},
}


def facts_of(viewpoint: Viewpoint, outcome: int) -> list[float]:
    """Return the values of `FACTS`, in order."""
    knowledge, dex = viewpoint.knowledge, viewpoint.dex
    own, foe = knowledge.sides[viewpoint.seat], knowledge.sides[1 - viewpoint.seat]
    team_hp, *others = _of_side(dex, own, foe)
    team_hp += _regenerated(viewpoint, own)
    return [knowledge.turn, outcome, team_hp, *others, *_of_side(dex, foe, own)]


def _regenerated(viewpoint: Viewpoint, side: Side) -> float:
    """Return the HP that Regenerator has restored on the bench, which only the request shows."""
    shares = {
        member["ident"][4:]: read_condition(member["condition"])[0]
        for member in viewpoint.team[1:]
        if member["baseAbility"] == "regenerator"
    }
    benched = (seen for seen in side.team if seen.hp > 0 and seen is not side.active)
    return sum(shares[seen.name] - seen.hp for seen in benched if seen.name in shares)


def _of_side(dex: Dex, side: Side, other: Side) -> list[float]:
    lost = sum(1 - seen.hp for seen in side.team if seen.hp > 0)
    attacks, defences = types_of(dex, side), types_of(dex, other)
    return [
        max(side.size - side.fainted - lost, 0),
        side.fainted,
        sum(bool(seen.status) for seen in side.team),
        sum(bool(seen.name) for seen in side.team),
        side.active.hp if side.active else 1,
        sum(side.state.boosts.values()),
        sum(side.conditions.get(name, 0) for name in HAZARDS),
        sum(name in side.conditions for name in SCREENS),
        side.used_gimmick,
        max((dex.multiplier(kind, defences) for kind in attacks), default=1),
        other.super_effective_taken,
    ]
