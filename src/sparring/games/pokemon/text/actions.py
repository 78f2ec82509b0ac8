"""The names of the actions, and the question that they answer."""

from sparring.games.pokemon.battle.viewpoint import (
    ACTIONS,
    FIRST_GIMMICK,
    FIRST_SWITCH,
    MOVES,
    Viewpoint,
)


def action_names(viewpoint: Viewpoint) -> tuple[str, ...]:
    """Return a different name for each action, such as `Surf` or `switch to Lapras`."""
    names = [f"unused {action}" for action in range(ACTIONS)]
    for i, move in enumerate(viewpoint.options.get("moves", ())[:MOVES]):
        names[i] = move["move"]
        if viewpoint.gimmick:
            names[FIRST_GIMMICK + i] = f"{viewpoint.gimmick} and {move['move']}"
    verb = "pick" if viewpoint.previewing else "revive" if viewpoint.reviving else "switch to"
    for i, member in enumerate(viewpoint.team):
        names[FIRST_SWITCH + i] = f"{verb} {member['ident'][4:]}"
    return tuple(names)


def question(viewpoint: Viewpoint, turn_over: bool) -> str:
    if viewpoint.previewing:
        picked = ", ".join(viewpoint.team[place]["ident"][4:] for place in viewpoint.picks)
        return f"You have picked {picked}. Pick the next in order." if picked else "Pick your lead."
    if viewpoint.reviving:
        return "Choose a fainted Pokémon to revive."
    if "forceSwitch" in viewpoint.request:
        knowledge = viewpoint.knowledge
        foe = knowledge.sides[1 - viewpoint.seat]
        fainted = viewpoint.team[0]["condition"].endswith(" fnt")
        waiting = foe.active and foe.active.hp and foe.acted < knowledge.turn
        if waiting and not (turn_over or fainted):
            return "The opponent may still move this turn. Choose a Pokémon to switch in."
        return "The opponent gets no move against it this turn. Choose a Pokémon to switch in."
    if not viewpoint.options:
        return "Wait for the opponent."
    trapped = viewpoint.options.get("trapped")
    return "You cannot switch. Choose a move." if trapped else "Choose a move or a switch."
