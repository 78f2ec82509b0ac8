"""What a battle's protocol lines have made public. It never sees the simulator's own state."""

from collections.abc import Callable
from dataclasses import replace

from sparring.games.pokemon.battle.reveals import Reveals
from sparring.games.pokemon.battle.sides import BOOSTS, ActiveState, Seen, Side, types_of
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import is_pokemon, read_condition, read_details, to_id

_AIRBORNE = ("charging", "magnetrise", "telekinesis")
_BINDING = ("magmastorm", "whirlpool", "firespin", "infestation", "sandtomb")


class Knowledge(Reveals):
    """The public state of a singles battle."""

    def __init__(self, dex: Dex) -> None:
        super().__init__(dex)
        self.turn = 0
        self.weather, self.weather_began = "", 0
        self.fields: dict[str, int] = {}  # Terrains and rooms, and the turn each began.

    def read(self, lines: str) -> None:
        for line in lines.split("\n"):
            parts = line.split("|")
            if len(parts) < 2 or parts[0]:
                continue
            self.reveal(line, parts)
            if (handler := _HANDLERS.get(parts[1])) is not None:
                handler(self, parts)

    def _member(self, side: Side, name: str, details: str) -> Seen:
        species, level = read_details(details)
        seen = side.find(name)
        if seen is None:
            base = self.dex.base_of(species)
            previewed = (x for x in side.team if not x.name and self.dex.base_of(x.species) == base)
            seen = next(previewed, None)
        if seen is None:
            side.team.append(seen := Seen(name, species, level))
        seen.name, seen.species, seen.level = name, species, level
        return seen

    def _switch(self, parts: list[str]) -> None:
        side, state = self._side(parts[2]), ActiveState(since=self.turn)
        if "Baton Pass" in parts[-1]:
            state.boosts = side.state.boosts
        if "substitute" in side.state.volatiles and parts[-1].endswith(("Baton Pass", "Shed Tail")):
            state.volatiles["substitute"] = self.turn
        if side.active and side.active.status == "tox":
            side.active.status_turns = 0
        side.active = seen = self._member(side, parts[2][5:], parts[3])
        state.before = replace(seen)
        seen.hp, _, seen.status = read_condition(parts[4])
        side.state, side.acted = state, self.turn
        if sum(bool(seen.name) for seen in side.team) == side.size:
            side.team = [seen for seen in side.team if seen.name]  # The rest were not picked.

    def _replace(self, parts: list[str]) -> None:
        """An Illusion has broken: move what was seen of the disguise to the real Pokémon."""
        side = self._side(parts[2])
        disguise, before = side.active, side.state.before
        side.active = real = self._member(side, parts[2][5:], parts[3])
        if disguise is None or before is None or disguise is real:
            return
        real.hp, real.status, real.ability = disguise.hp, disguise.status, "illusion"
        real.moves += tuple(m for m in disguise.moves if m not in before.moves + real.moves)
        real.item = disguise.item if disguise.item != before.item else real.item
        real.tera = disguise.tera if disguise.tera != before.tera else real.tera
        side.team[[seen is disguise for seen in side.team].index(True)] = before

    def _move(self, parts: list[str]) -> None:
        side, seen, move = self._side(parts[2]), self._seen(parts[2]), to_id(parts[3])
        state, side.acted = side.state, self.turn
        state.volatiles.pop("mustrecharge", None)
        state.volatiles.pop("charging", None)
        data = self.dex.moves.get(move, {})
        if self.dex.gen == 1 and data.get("volatileStatus") == "partiallytrapped":
            self.sides[side is self.sides[0]].state.end("mustrecharge")
        if any(part.startswith("[from]") and "Sleep Talk" not in part for part in parts[4:]):
            if self.dex.gen <= 2 and state.last_move in ("mirrormove", "metronome"):
                state.borrowed = move  # Its later turns have no `[from]` tag.
            return  # A called, reflected or continued move says nothing about the moveset.
        if parts[3].startswith("Z-"):  # A status move with Z-Power added.
            move = move[1:]
        if move != state.last_move:
            state.protections = 0
        state.last_move = move
        if move == "wish":
            side.began[move] = self.turn
        if state.copied or "dynamax" in state.volatiles or "isZ" in data:
            return
        if move not in ("struggle", state.mimicked, state.borrowed, *seen.moves):
            seen.moves = (*seen.moves[-3:], move)

    def _cant(self, parts: list[str]) -> None:
        side = self._side(parts[2])
        side.acted = self.turn
        side.state.volatiles.pop("mustrecharge", None)
        side.state.interrupt()
        if parts[3] == "slp":
            self._seen(parts[2]).status_turns += 1

    def _health(self, parts: list[str]) -> None:
        seen = self._seen(parts[2])
        if parts[1] == "-damage" and len(parts) == 4:
            seen.hits_taken += 1
        elif parts[-1] == "[from] confusion":
            self._side(parts[2]).state.interrupt()
        elif parts[-1] == "[from] move: Revival Blessing":
            self._side(parts[2]).fainted -= 1
        seen.hp, _, seen.status = read_condition(parts[3])

    def _super_effective(self, parts: list[str]) -> None:
        self._side(parts[2]).super_effective_taken += 1

    def _faint(self, parts: list[str]) -> None:
        side, seen = self._side(parts[2]), self._seen(parts[2])
        seen.hp, seen.status, seen.tera = 0.0, "", ""
        side.fainted += 1

    def _status(self, parts: list[str]) -> None:
        seen = self._seen(parts[2])
        seen.status, seen.status_turns = parts[3] if parts[1] == "-status" else "", 0
        if self.dex.gen == 1 and seen.status == "slp":
            self._side(parts[2]).state.end("mustrecharge")

    def _cure_team(self, parts: list[str]) -> None:
        for seen in self._side(parts[2]).team:
            seen.status = ""

    def _boost(self, parts: list[str]) -> None:
        boosts, stat = self._side(parts[2]).state.boosts, parts[3]
        if stat not in boosts:
            return
        stages = int(parts[4])
        if parts[1] != "-setboost":
            stages = boosts[stat] + (stages if parts[1] == "-boost" else -stages)
        boosts[stat] = max(-6, min(6, stages))

    def _change_boosts(self, parts: list[str]) -> None:
        change = _BOOST_CHANGES[parts[1]]
        for side in self.sides if parts[1] == "-clearallboost" else [self._side(parts[2])]:
            side.state.boosts = {stat: change(n) for stat, n in side.state.boosts.items()}

    def _share_boosts(self, parts: list[str]) -> None:
        user, target = self._side(parts[2]).state.boosts, self._side(parts[3]).state.boosts
        named = parts[4].split(", ") if len(parts) > 4 else []
        for stat in [stat for stat in named if stat in BOOSTS] or BOOSTS:
            user[stat], held = target[stat], user[stat]
            if parts[1] == "-swapboost":
                target[stat] = held

    def _start(self, parts: list[str]) -> None:
        side, effect = self._side(parts[2]), to_id(parts[3])
        if effect == "typechange":
            foe = self.sides[side is self.sides[0]]
            reflected = parts[4][:1] == "["
            side.state.types = types_of(self.dex, foe) if reflected else tuple(parts[4].split("/"))
        elif effect == "typeadd":
            side.state.types = tuple(dict.fromkeys((*types_of(self.dex, side), parts[4])))
        elif effect == "mimic":
            side.state.mimicked = to_id(parts[4])
        elif effect in ("futuresight", "doomdesire"):
            side.began["futuresight"] = self.turn
        else:
            if effect[-1:].isdigit():  # A count, such as Perish Song's, replaces the last.
                side.state.end(effect[:-1])
            elif effect == "smackdown":
                side.state.end(*_AIRBORNE)
            side.state.volatiles[effect] = self.turn
            side.used_gimmick |= effect == "dynamax"

    def _end(self, parts: list[str]) -> None:
        side, effect = self._side(parts[2]), to_id(parts[3])
        if self._seen(parts[2]) is not side.active:
            return
        if effect == "typechange":
            side.state.types = ()
        side.state.end(effect)
        if "[partiallytrapped]" in parts and effect != "octolock":
            side.state.end("partiallytrapped")

    def _activate(self, parts: list[str]) -> None:
        if not is_pokemon(parts[2]):
            return
        state, effect = self._side(parts[2]).state, to_id(parts[3])
        if effect in _BINDING:
            state.volatiles["partiallytrapped"] = self.turn
        elif effect == "gravity":
            state.end(*_AIRBORNE)
        elif effect == "sketch" or (effect == "mimic" and state.last_move == "sketch"):
            seen = self._seen(parts[2])  # Early generations announce Sketch as Mimic.
            seen.moves = tuple(to_id(parts[4]) if x == "sketch" else x for x in seen.moves)
        elif effect == "mimic":
            state.mimicked = to_id(parts[4])

    def _item_used(self, parts: list[str]) -> None:
        self._side(parts[2]).state.volatiles["itemlost"] = self.turn

    def _lose_turn(self, parts: list[str]) -> None:
        effect = "charging" if parts[1] == "-prepare" else "mustrecharge"
        self._side(parts[2]).state.volatiles[effect] = self.turn

    def _skip_charge(self, parts: list[str]) -> None:
        """A two-turn move skipped its charging turn, as Solar Beam does in the sun."""
        self._side(parts[2]).state.end("charging")

    def _single_turn(self, parts: list[str]) -> None:
        if to_id(parts[3]) in ("protect", "endure", "maxguard"):
            self._side(parts[2]).state.protections += 1

    def _forme(self, parts: list[str]) -> None:
        side, seen, species = self._side(parts[2]), self._seen(parts[2]), read_details(parts[3])[0]
        lasting = parts[1] == "detailschange"
        if lasting:
            seen.species = species
        if seen is side.active:
            side.state.forme, side.state.types = "" if lasting else species, ()

    def _transform(self, parts: list[str]) -> None:
        state, model = self._side(parts[2]).state, self._side(parts[3])
        state.copied = copied = replace(model.state.copied or self._seen(parts[3]))
        if mimicked := model.state.mimicked:
            copied.moves = tuple(mimicked if move == "mimic" else move for move in copied.moves)
        state.boosts, state.types = dict(model.state.boosts), model.state.types
        state.ability, state.forme = model.ability or "", model.state.forme

    def _gimmick(self, parts: list[str]) -> None:
        self._side(parts[2]).used_gimmick = True
        if parts[1] == "-terastallize":
            self._seen(parts[2]).tera = parts[3]

    def _side_condition(self, parts: list[str]) -> None:
        side, effect = self._side(parts[2]), to_id(parts[3])
        if parts[1] == "-sidestart":
            side.conditions[effect] = side.conditions.get(effect, 0) + 1
            side.began[effect] = self.turn
        else:
            side.conditions.pop(effect, None)

    def _swap_sides(self, parts: list[str]) -> None:
        first, second = self.sides
        first.conditions, second.conditions = second.conditions, first.conditions
        first.began, second.began = second.began, first.began

    def _weather(self, parts: list[str]) -> None:
        if parts[-1] != "[upkeep]":
            self.weather, self.weather_began = to_id(parts[2]).removeprefix("none"), self.turn

    def _field(self, parts: list[str]) -> None:
        effect = to_id(parts[2])
        self.fields.pop(effect, None)
        if parts[1] == "-fieldstart":
            if effect.endswith("terrain"):
                self.fields = {k: v for k, v in self.fields.items() if not k.endswith("terrain")}
            self.fields[effect] = self.turn

    def _turn(self, parts: list[str]) -> None:
        self.turn = int(parts[2])
        for side in self.sides:
            if side.active and side.active.status == "tox":
                side.active.status_turns += 1
            for pause in ("charging", "mustrecharge"):  # Each lasts one turn, however that went.
                if side.state.volatiles.get(pause, self.turn) < self.turn - 1:
                    side.state.end(pause)

    def _preview(self, parts: list[str]) -> None:
        self._side(parts[2]).team.append(Seen("", *read_details(parts[3])))

    def _team_size(self, parts: list[str]) -> None:
        self._side(parts[2]).size = int(parts[3])


_BOOST_CHANGES: dict[str, Callable[[int], int]] = {
    "-clearallboost": lambda stages: 0,
    "-clearboost": lambda stages: 0,
    "-clearnegativeboost": lambda stages: max(stages, 0),
    "-clearpositiveboost": lambda stages: min(stages, 0),
    "-invertboost": lambda stages: -stages,
}
_HANDLERS: dict[str, Callable[[Knowledge, list[str]], None]] = {
    kind: handler
    for kinds, handler in {
        "switch drag": Knowledge._switch,
        "replace": Knowledge._replace,
        "move": Knowledge._move,
        "cant": Knowledge._cant,
        "-damage -heal -sethp": Knowledge._health,
        "-supereffective": Knowledge._super_effective,
        "faint": Knowledge._faint,
        "-status -curestatus": Knowledge._status,
        "-cureteam": Knowledge._cure_team,
        "-boost -unboost -setboost": Knowledge._boost,
        " ".join(_BOOST_CHANGES): Knowledge._change_boosts,
        "-copyboost -swapboost": Knowledge._share_boosts,
        "-start": Knowledge._start,
        "-end": Knowledge._end,
        "-activate": Knowledge._activate,
        "-prepare -mustrecharge": Knowledge._lose_turn,
        "-anim": Knowledge._skip_charge,
        "-singleturn": Knowledge._single_turn,
        "-enditem": Knowledge._item_used,
        "detailschange -formechange": Knowledge._forme,
        "-transform": Knowledge._transform,
        "-terastallize -mega -zpower": Knowledge._gimmick,
        "-sidestart -sideend": Knowledge._side_condition,
        "-swapsideconditions": Knowledge._swap_sides,
        "-weather": Knowledge._weather,
        "-fieldstart -fieldend": Knowledge._field,
        "turn": Knowledge._turn,
        "poke": Knowledge._preview,
        "teamsize": Knowledge._team_size,
    }.items()
    for kind in kinds.split()
}
