"""The whole text of a decision."""

from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.text.actions import question
from sparring.games.pokemon.text.details import BRIEF, FULL, NORMAL
from sparring.games.pokemon.text.glossary import glossary
from sparring.games.pokemon.text.history import History, history_of
from sparring.games.pokemon.text.matchups import Matchups
from sparring.games.pokemon.text.members import Member, foe_team, own_team
from sparring.games.pokemon.text.teams import Teams

_RECENT_TURNS = {BRIEF: 2, NORMAL: 3, FULL: 5}


def describe(viewpoint: Viewpoint, detail: str = NORMAL) -> str:
    history = history_of(viewpoint)
    recent = _recent(history, _RECENT_TURNS[detail])
    if history.ended:  # No request comes with the end, so one's own team is out of date.
        return "\n".join([f"Turn {viewpoint.knowledge.turn}.", *recent, "The battle is over."])
    own = own_team(viewpoint, history.clues)
    foes = foe_team(viewpoint, history.clues, own)
    teams = Teams(viewpoint, history, own + foes, detail)
    lines = [_heading(viewpoint.knowledge.turn, own, foes), *recent, *teams.field()]
    lines += [*teams.side(own=True), *teams.side(own=False)]
    lines += Matchups(viewpoint, own, foes, detail).lines()
    if detail != BRIEF:
        lines += glossary(viewpoint, own + foes, history.clauses, detail)
    return "\n".join([*lines, question(viewpoint, history.turn_over)])


def _heading(turn: int, own: list[Member], foes: list[Member]) -> str:
    """A language model's later prompts repeat this line, beside what it chose."""
    if not (foes and own[0].state and foes[0].state):
        return "Team preview."
    names = (f"{'fainted ' * (not x.alive)}{x.name}" for x in (own[0], foes[0]))
    return "Turn {}: your {} against their {}.".format(turn, *names)


def _recent(history: History, turns: int) -> list[str]:
    lines = [
        f"- {f'Turn {turn}' if turn else 'Start'}: {' '.join(sentences)}"
        for turn, sentences in history.recent(turns)
    ]
    return ["Recently:", *lines] if lines else []
