"""The field, and a few lines for each Pokémon of both teams."""

from sparring.games.pokemon.battle.sides import ActiveState, Side
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.text import words
from sparring.games.pokemon.text.clues import CHOICE_ITEMS
from sparring.games.pokemon.text.details import BRIEF, FULL
from sparring.games.pokemon.text.durations import FIELD, Start
from sparring.games.pokemon.text.guesses import deals_usual_sets
from sparring.games.pokemon.text.history import History
from sparring.games.pokemon.text.members import Member

_LAYERED = ("spikes", "toxicspikes")
_PROLONGING = ("rock", "lightclay", "terrainextender")  # How the ids of such items end.
_DATED = ("taunt", "encore", "disable", "confusion", "yawn", "slowstart", "healblock", "magnetrise")
_GIMMICKS = {6: "Mega Evolution", 7: "Mega Evolution or a Z-Move", 8: "Dynamax", 9: "Tera"}


class Teams:
    def __init__(
        self, viewpoint: Viewpoint, history: History, members: list[Member], detail: str
    ) -> None:
        self._viewpoint, self._history, self._members = viewpoint, history, members
        self._dex, self._known, self._detail = viewpoint.dex, viewpoint.knowledge, detail
        self._usual = deals_usual_sets(viewpoint.format_id)

    def field(self) -> list[str]:
        effects = filter(None, (self._known.weather, *self._known.fields))
        named = [self._timed(FIELD, effect) for effect in effects]
        return [f"Field: {'; '.join(named)}."] if named else []

    def side(self, own: bool) -> list[str]:
        seat = self._seat(own)
        side, team = self._known.sides[seat], [x for x in self._members if x.own == own]
        notes = [f"{side.size - side.fainted} left"]
        notes += [f"{unseen} not yet seen"] if (unseen := side.size - len(team)) > 0 else []
        if side.used_gimmick:
            notes.append(f"{_GIMMICKS.get(self._dex.gen, 'its one power')} used")
        lines = [f"{'Your' if own else 'Their'} team ({', '.join(notes)}):"]
        for member in team:
            lines += self._member(member) if member.alive else []
        if fainted := [member.name for member in team if not member.alive]:
            lines.append(f"- Fainted: {', '.join(fainted)}")
        if conditions := self._conditions(seat, side):
            lines.append(f"On {'your' if own else 'their'} side: {'; '.join(conditions)}.")
        return lines

    def _seat(self, own: bool) -> int:
        return self._viewpoint.seat if own else 1 - self._viewpoint.seat

    def _timed(self, place: int, effect: str) -> str:
        left = self._history.durations.left(place, effect, self._held)
        return words.effect(self._dex, effect) + f" ({left})" * bool(left)

    def _held(self, start: Start) -> str | None:
        """Return the item with which a Pokémon began an effect, if that is known."""
        for member in self._members:
            if (self._seat(member.own), member.seen.name) == (start.seat, start.name):
                changed = member.past.traded or member.past.lost_item.endswith(_PROLONGING)
                return None if changed else member.seen.item
        return None

    def _conditions(self, seat: int, side: Side) -> list[str]:
        named = [
            f"{words.effect(self._dex, effect)} ({words.count(layers, 'layer')})"
            if effect in _LAYERED
            else self._timed(seat, effect)
            for effect, layers in side.conditions.items()
        ]
        return named + self._history.durations.pending(seat)

    def _member(self, member: Member) -> list[str]:
        dex, seen, state = self._dex, member.seen, member.state
        parts = [f"level {seen.level} {'/'.join(member.types)}", f"{words.percent(seen.hp)}% HP"]
        if seen.tera:
            was = "/".join(dex.species(member.species)["types"])
            parts[0] += f" (Tera {seen.tera}" + f"; was {was}" * (was != seen.tera) + ")"
        parts += [self._status(member)] if seen.status in words.STATUSES else []
        parts += self._state(member, state) if state else []
        if seen.ability:
            parts.append(f"ability {words.ability(dex, seen.ability)}")
        if seen.item:
            parts.append(f"holds {words.item(dex, seen.item)}")
        elif seen.item is not None and dex.gen >= 2:
            lost = member.past.lost_item
            parts.append("no item" + f" (had {words.item(dex, lost)})" * bool(lost))
        if member.tera_type and not seen.tera:
            parts.append(f"Tera type {member.tera_type}")
        lines = [f"- {member.name}{' (active)' * bool(state)}: {', '.join(parts)}"]
        if member.own or self._detail == FULL or (state and self._detail != BRIEF):
            lines.append(f"  {self._stats(member)}")
        elif not member.own:
            speeds = words.span(member.stats[0][-1], member.stats[-1][-1])
            lines[0] += f", Speed about {speeds}"
        if seen.moves and not (member.own and state and self._viewpoint.options):
            lines.append(f"  {'Moves' if member.own else 'Seen'}: {self._moves(member)}")
        if self._detail != BRIEF and (guesses := self._guesses(member)):
            lines.append(f"  Guess: {guesses}")
        return lines

    def _status(self, member: Member) -> str:
        seen, status = member.seen, words.STATUSES[member.seen.status]
        if seen.status == "slp":
            cause = " from Rest" * member.past.rested
            return f"{status}{cause} ({words.count(seen.status_turns, 'turn')} lost so far)"
        if seen.status == "tox" and member.state and not self._history.turn_over:
            return f"{status} (next loss about {min(max(seen.status_turns, 1), 15)}/16)"
        return status

    def _state(self, member: Member, state: ActiveState) -> list[str]:
        dex, seen = self._dex, member.seen
        stages = ((words.stat(dex, key), n) for key, n in state.boosts.items() if n)
        parts = [f"{n:+} {stat}" for stat, n in stages if stat]
        if member.species != seen.species:
            how = "transformed into" if state.copied else "now"
            parts.append(f"{how} {dex.species(member.species)['name']}")
        if member.disguise:
            parts.append(f"disguised as {member.disguise}")
        for effect, turn in state.volatiles.items():
            if effect == "dynamax":
                parts.append(self._timed(self._seat(member.own), effect))
            elif effect == "partiallytrapped":
                parts.append(f"trapped by a binding move since turn {turn}")
            elif effect != "itemlost":
                parts.append(words.effect(dex, effect) + f" since turn {turn}" * (effect in _DATED))
        if not state.last_move:
            return [*parts, "no move used since it came in"]
        items = {item for _, item in member.guess.builds} if seen.item is None else {seen.item}
        locked = items <= set(CHOICE_ITEMS) and not member.past.traded
        locked &= state.last_move in seen.moves and "dynamax" not in state.volatiles
        locked &= "sleeptalk" not in seen.moves  # The last move may be one that it called.
        last = words.move(dex, state.last_move)
        sure = "" if seen.item else "likely "
        return [*parts, f"{sure}locked into {last}" if locked else f"last used {last}"]

    def _stats(self, member: Member) -> str:
        names = ["HP", *(words.stat(self._dex, key) for key in list(words.STATS)[:5])]
        values = list(map(words.span, member.stats[0], member.stats[-1]))
        if member.own:
            values[0] = f"{round(member.seen.hp * member.stats[0][0])}/{values[0]}"
        guessed = not member.own or (member.state and member.state.copied)
        listed = (f"{name} {value}" for name, value in zip(names, values, strict=True) if name)
        return "About " * bool(guessed) + ", ".join(listed)

    def _moves(self, member: Member) -> str:
        """A move that has been used often may be running out of PP."""
        named = []
        for move in member.seen.moves:
            uses, most = member.past.uses[move], self._dex.moves.get(move, {}).get("pp", 0) * 8 // 5
            note = f" (used {uses} times; {most} PP)" * (2 * uses >= most > 1)
            named.append(words.move(self._dex, move) + note)
        return ", ".join(named)

    def _guesses(self, member: Member) -> str:
        dex, seen, guess, parts = self._dex, member.seen, member.guess, []
        if guess.illusion:
            real = dex.species(guess.illusion)["name"]
            parts.append(f"its moves suggest {real} under an Illusion")
        if not seen.ability and dex.gen >= 3:
            parts.append(f"ability {self._listed('ability', guess.chances(0))}")
        if seen.item is None and self._usual and dex.gen >= 2:
            parts.append(f"item {self._listed('item', guess.chances(1))}")
        listed_below = member.state and any(x.own and x.state and x.alive for x in self._members)
        if guess.moves and not listed_below:
            parts.append(f"moves {self._listed('move', guess.moves)}")
        if guess.tera_types and (member.state or self._detail == FULL):
            parts.append(f"Tera type {self._listed('', guess.tera_types)}")
        return "; ".join(parts)

    def _listed(self, kind: str, chances: dict[str, float]) -> str:
        namer = {"ability": words.ability, "item": words.item, "move": words.move}.get(kind)
        named = {namer(self._dex, key) if namer else key: chance for key, chance in chances.items()}
        if not self._usual:
            return (" or " if kind == "ability" else ", ").join(named)
        return ", ".join(f"{name} {words.chance(chance)}" for name, chance in named.items())
