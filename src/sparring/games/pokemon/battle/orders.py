"""Reads the orders that a bot would send to a server."""

from sparring.games.pokemon.battle.viewpoint import FIRST_GIMMICK, FIRST_SWITCH, MOVES, Viewpoint
from sparring.games.pokemon.showdown.protocol import read_details, to_id

TRIES = 10  # A server asks again after an illegal order; in the end the player forfeits.
_GIMMICKS = {word: word for word in ("terastallize", "dynamax", "mega", "ultra", "zmove")}
_GIMMICKS |= {"terastal": "terastallize", "max": "dynamax", "gigantamax": "dynamax"}
_THE_OPPONENT = ("1", "+1")  # As a move's target, which a singles battle does not need.
_AIMED = ("normal", "any", "adjacentFoe")  # The kinds of move that take one.


def bare_order(order: str) -> str:
    """Return `move 1` for `/choose move 1` or `/move 1`, which may end in a request's `|NUMBER`."""
    bare = order.partition("|")[0].strip().removeprefix("/").removeprefix("choose ")
    return "default" if bare == "auto" else bare


def read_order(order: str, viewpoint: Viewpoint) -> int | None:
    """Return the action that an order such as `/choose move surf dynamax` means, if any."""
    kind, _, what = bare_order(order).partition(" ")
    if kind == "switch":
        return _read_switch(what.strip(), viewpoint)
    return _read_move(what.strip(), viewpoint) if kind == "move" else None


def _read_switch(what: str, viewpoint: Viewpoint) -> int | None:
    if not what:  # Where it must switch, that is the first that can come in.
        return None if viewpoint.options else viewpoint.legal().index(True)
    names = [member["ident"][4:] for member in viewpoint.team]
    readings = (  # A nickname may be a number, or differ from another in case alone.
        (what, names),
        (what, [str(place + 1) for place in range(len(names))]),
        (what.lower(), [name.lower() for name in names]),
        (to_id(what), [read_details(member["details"])[0] for member in viewpoint.team]),
    )
    return next((FIRST_SWITCH + ids.index(one) for one, ids in readings if one in ids), None)


def _read_move(what: str, viewpoint: Viewpoint) -> int | None:
    if not (options := viewpoint.options):
        return None
    if not what:
        return viewpoint.legal().index(True)
    move, gimmick, aimed = _split_move(what)
    moves = options["moves"][:MOVES]
    place = next((i for i, x in enumerate(moves) if move in (x["id"], str(i + 1))), None)
    if place is None:  # A Max Move or a Z-Move may be ordered by its own name.
        powered = options.get("maxMoves", {}).get("maxMoves") or options.get("canZMove") or ()
        place = next((i for i, x in enumerate(powered) if x and to_id(x["move"]) == move), None)
        if place is None:
            return None
        gimmick = gimmick or ("dynamax" if "maxMoves" in options else "zmove")
    transformed = gimmick in ("dynamax", "zmove") or viewpoint.dynamaxed
    if aimed and not transformed and moves[place].get("target", "normal") not in _AIMED:
        return None
    # A forced move, such as Outrage's second turn or Struggle, has no PP and ignores a gimmick.
    forced = "pp" not in moves[place]
    if not gimmick or forced or (gimmick == "dynamax" and viewpoint.dynamaxed):
        return place
    return FIRST_GIMMICK + place if gimmick == viewpoint.gimmick else None


def _split_move(what: str) -> tuple[str, str, bool]:
    """Return the move's id or number, its gimmick, and whether a target follows it."""
    words, gimmick, aimed = what.split(), "", False
    while len(words) > 1 and to_id(" ".join(words)) != "conversion2":
        if words[-1] in _GIMMICKS and not gimmick:
            gimmick = _GIMMICKS[words[-1]]
        elif words[-1] in _THE_OPPONENT and not aimed:
            aimed = True
        else:
            break
        words.pop()
    move = to_id(" ".join(words))
    move = "hiddenpower" if move.startswith("hiddenpower") else move
    return move, gimmick, aimed


def read_team_order(order: str, viewpoint: Viewpoint) -> list[int] | None:
    """Return the places that `/team 312` brings, or None if a server would refuse it."""
    if "default" in order:
        return viewpoint.selections[0]
    named = [int(digit) - 1 for digit in order if digit.isdecimal()]
    rest = [place for place in range(len(viewpoint.team)) if place not in named]
    places = (named + rest)[: viewpoint.brought]
    return places if named and sorted(places) in map(sorted, viewpoint.selections) else None
