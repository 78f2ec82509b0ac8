"""Reads the orders that a bot would send to a server."""

from sparring.games.pokemon.battle.viewpoint import FIRST_GIMMICK, FIRST_SWITCH, MOVES, Viewpoint
from sparring.games.pokemon.showdown.protocol import read_details, to_id

TRIES = 10  # A server asks again after an illegal order; in the end the player forfeits.
_GIMMICKS = ("terastallize", "dynamax", "mega", "ultra", "zmove")


def bare_order(order: str) -> str:
    """Return `move 1` for `/choose move 1` or `/move 1`, which may end in a request's `|NUMBER`."""
    return order.partition("|")[0].strip().removeprefix("/").removeprefix("choose ")


def read_order(order: str, viewpoint: Viewpoint) -> int | None:
    """Return the action that an order such as `/choose move surf dynamax` means, if any."""
    kind, _, what = bare_order(order).partition(" ")
    if kind == "switch":
        names = [member["ident"][4:] for member in viewpoint.team]
        readings = (  # A nickname may be a number, or differ from another in case alone.
            (what, names),
            (what, [str(place + 1) for place in range(len(names))]),
            (what.lower(), [name.lower() for name in names]),
            (to_id(what), [read_details(member["details"])[0] for member in viewpoint.team]),
        )
        return next((FIRST_SWITCH + ids.index(one) for one, ids in readings if one in ids), None)
    move, _, gimmick = what.rpartition(" ")
    if gimmick not in _GIMMICKS:
        move, gimmick = what, ""
    move = "hiddenpower" if to_id(move).startswith("hiddenpower") else to_id(move)
    for place, option in enumerate(viewpoint.options.get("moves", ())[:MOVES]):
        if kind == "move" and move in (option["id"], str(place + 1)):
            if not gimmick or (gimmick == "dynamax" and viewpoint.dynamaxed):
                return place
            return FIRST_GIMMICK + place if gimmick == viewpoint.gimmick else None
    return None


def read_team_order(order: str, viewpoint: Viewpoint) -> list[int] | None:
    """Return the places that `/team 312` brings, or None if a server would refuse it."""
    if "default" in order:
        return viewpoint.selections[0]
    named = [int(digit) - 1 for digit in order if digit.isdecimal()]
    rest = [place for place in range(len(viewpoint.team)) if place not in named]
    places = (named + rest)[: viewpoint.brought]
    return places if named and sorted(places) in map(sorted, viewpoint.selections) else None
