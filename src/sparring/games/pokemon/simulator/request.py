"""What only one side is told: its own team, and what it may choose."""

from typing import Annotated

from sparring.games.pokemon.battle.viewpoint import FIRST_GIMMICK, FIRST_SWITCH
from sparring.games.pokemon.simulator.dex.names import HP
from sparring.games.pokemon.simulator.dex.tables import stat_of
from sparring.games.pokemon.simulator.records.public import Public
from sparring.games.pokemon.simulator.records.state import ACTION, OPEN_TRAP, REVIVAL, Battle
from sparring.games.pokemon.simulator.rules.choices import can_terastallize, only_move
from sparring.games.pokemon.simulator.rules.queries import active, can_switch, shown_species
from sparring.support.records import Record, clear, routine


class Member(Record):
    species: int
    level: int
    gender: int
    hp: int
    status: int
    stats: Annotated[list[int], 6]  # The full HP is not given once it has fainted.
    moves: Annotated[list[int], 4]
    ability: int
    item: int
    tera_type: int
    terastallized: int


class Request(Record):
    seat: int
    asked: int
    ability: int  # The active Pokémon's, as it now is.
    only_move: int  # One that is offered in place of the four.
    trapped: int
    can_tera: int
    pp: Annotated[list[int], 4]
    usable: Annotated[list[int], 4]
    team: Annotated[list[Member], 6]


class Knowledge(Record):
    """All that a side knows."""

    public: Public
    request: Request


@routine
def make_request(b: Battle, seat: int, request: Request) -> None:
    side, lead = b.sides[seat], active(b, seat)
    clear(request)
    request.seat, request.asked, request.ability = seat, side.asked, lead.ability
    for place in range(6):
        mon, member = b.pokemon[side.order[place]], request.team[place]
        member.species, member.level = shown_species(mon.own_species), mon.level
        member.gender, member.hp, member.status = mon.gender, mon.hp, mon.status
        member.ability, member.item = mon.own_ability, mon.item
        member.tera_type, member.terastallized = mon.tera_type, mon.terastallized
        for stat in range(6):
            member.stats[stat] = mon.stats[stat]
            if mon.now.transformed:
                member.stats[stat] = stat_of(mon.own_species, stat, mon.level, mon.spread[stat])
        member.stats[HP] *= mon.hp > 0
        for slot in range(4):
            member.moves[slot] = mon.moves[slot]
    if side.asked == ACTION:
        request.only_move, request.can_tera = only_move(lead), can_terastallize(b, lead)
        request.trapped = lead.now.trap == OPEN_TRAP and can_switch(b, seat)
        for slot in range(0 if request.only_move else 4):
            request.pp[slot], request.usable[slot] = lead.pp[slot], not lead.now.barred[slot]


@routine
def is_legal(request: Request, action: int) -> bool:
    if not request.asked:
        return False
    if action >= FIRST_SWITCH:
        fainted = request.team[action - FIRST_SWITCH].hp == 0
        return (
            action > FIRST_SWITCH and fainted == (request.asked == REVIVAL) and not request.trapped
        )
    if request.only_move:
        return action == 0
    return request.usable[action % FIRST_GIMMICK] != 0 and (
        action < FIRST_GIMMICK or request.can_tera != 0
    )
