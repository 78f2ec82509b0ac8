"""Who moves first, and what each move would do to whom."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sparring.games.pokemon.battle.viewpoint import MOVES, Viewpoint
from sparring.games.pokemon.features.records import SPE
from sparring.games.pokemon.text import words
from sparring.games.pokemon.text.details import BRIEF, FULL
from sparring.games.pokemon.text.estimates import Build, Damage, Estimates
from sparring.games.pokemon.text.glossary import description
from sparring.games.pokemon.text.guesses import Guess, deals_usual_sets
from sparring.games.pokemon.text.members import Member

_AFTER = {"terastallize": "after Tera", "dynamax": "after Dynamax", "mega": "after Mega Evolution"}


class Matchups:
    def __init__(
        self, viewpoint: Viewpoint, own: list[Member], foes: list[Member], detail: str
    ) -> None:
        self._viewpoint, self._own, self._foes, self._detail = viewpoint, own, foes, detail
        self._dex, self._estimates = (
            viewpoint.dex,
            Estimates(viewpoint, [x for x in own + foes if x.state]),
        )
        self._usual = deals_usual_sets(viewpoint.format_id)

    def lines(self) -> list[str]:
        user, foe = (next((x for x in team if x.state), None) for team in (self._own, self._foes))
        if not (user and foe):
            return []
        lines = []
        if user.alive and foe.alive and self._viewpoint.options:
            lines += [self._speeds(user, foe), *self._own_moves(user, foe)]
        if self._detail == BRIEF:
            return lines
        if foe.alive and user.alive:
            lines += self._foe_moves(user, foe)
        if not self._viewpoint.options.get("trapped") and not self._viewpoint.reviving:
            lines += self._switches(foe)
        if self._detail == FULL and user.alive and self._viewpoint.options:
            lines += self._against_bench(user)
        return lines

    def _speeds(self, user: Member, foe: Member) -> str:
        own, theirs = self._estimates.builds(user), self._estimates.builds(foe)
        order = self._order(own, theirs, foe)
        room = " Trick Room makes the slower move first." * self._estimates.trick_room
        speeds = f"yours {self._estimates.speed(own[0])}, theirs {self._foe_speed(foe, theirs)}"
        return f"Speed now: {speeds}.{room} At equal priority: {order}."

    def _foe_speed(self, foe: Member, builds: list[Build]) -> str:
        speeds = [self._estimates.speed(build) for build in builds]
        if not self._usual:
            scarf = ", or x1.5 with Choice Scarf" * self._may_hold_scarf(foe)
            return f"about {words.span(min(speeds), max(speeds))}{scarf}"
        least, faster = min(speeds), list[str]()
        plain = [build for build, speed in zip(builds, speeds, strict=True) if speed == least]
        for speed in sorted(set(speeds) - {least}):
            fast = [build for build, its in zip(builds, speeds, strict=True) if its == speed]
            by_item = fast[0].item == "choicescarf" != plain[0].item
            cause = words.effect(self._dex, fast[0].item if by_item else fast[0].ability)
            chance = words.chance(sum(build.chance for build in fast))
            faster.append(f", or {speed} with {cause} ({chance})")
        return f"about {least}{''.join(faster)}"

    def _may_hold_scarf(self, foe: Member) -> bool:
        unknown = foe.seen.item is None and "choicescarf" not in foe.past.ruled_out
        return unknown and self._dex.gen >= 4

    def _order(self, own: list[Build], theirs: list[Build], foe: Member) -> str:
        first = self._estimates.first(own, theirs)
        if first > 0.99 and not self._usual and self._may_hold_scarf(foe):
            fastest = max(map(self._estimates.speed, theirs))
            if self._estimates.speed(own[0]) <= 1.5 * fastest and not self._estimates.trick_room:
                return "you move first unless it holds Choice Scarf"
        if first > 0.99 or first < 0.01:
            return f"{'you' if first > 0.5 else 'they'} likely move first"
        if len({self._estimates.speed(build) for build in (*own, *theirs)}) == 1:
            return "likely a speed tie"
        if not self._usual:
            return "either may move first"
        return f"you move first with chance {words.chance(first)}"

    def _changed(self, user: Member) -> tuple[str, list[Build]]:
        """Return the once-a-battle change that is on offer, and what it would make of the user."""
        gimmick = self._viewpoint.gimmick
        if gimmick == "mega" and (mega := self._mega(user)):
            return _AFTER[gimmick], self._estimates.builds(mega)
        if gimmick in ("terastallize", "dynamax"):
            return _AFTER[gimmick], self._estimates.builds(user, gimmick)
        return "", []

    def _mega(self, user: Member) -> Member | None:
        base, item = self._dex.base_of(user.species), user.seen.item or ""
        formes = (
            x for x in (f"{base}mega{item[-1:]}", f"{base}mega") if x in self._dex.all_species
        )
        if (forme := next(formes, None)) is None:
            return None
        old, new = self._dex.species(user.species), self._dex.species(forme)
        stats = tuple(
            stat + 2 * (after - before) * user.seen.level // 100
            for stat, before, after in zip(user.stats[0], old["stats"], new["stats"], strict=True)
        )
        guess = Guess({(new["abilities"][0], item): 1.0}, {}, {})
        return replace(user, species=forme, types=tuple(new["types"]), stats=[stats], guess=guess)

    def _own_moves(self, user: Member, foe: Member) -> list[str]:
        estimates, options = self._estimates, self._viewpoint.options
        own, theirs = estimates.builds(user), estimates.builds(foe)
        after, changed = self._changed(user)
        lines = [f"Your moves against {foe.name}:"]
        for i, option in enumerate(options["moves"][:MOVES]):
            move = words.move_id(self._dex, option["move"])
            facts = self._facts(move, own[0], foe)
            facts += [f"{option['pp']} PP"] if "pp" in option else []
            facts += ["cannot be used now"] if option.get("disabled") else []
            line = f"- {option['move']}: {', '.join(facts) or 'the only choice'}."
            if self._detail != BRIEF:
                now = self._damage(estimates.damage(move, own, theirs))
                then = self._damage(estimates.damage(move, changed, theirs)) if changed else ""
                line += self._outcome(now, after, then)
                line += "" if self._viewpoint.dynamaxed else self._summary(move)
                line += self._special(i, move, own, theirs, options)
            lines.append(line)
        if self._viewpoint.gimmick == "mega" and (mega := self._mega(user)):
            ability, speed = words.ability(self._dex, changed[0].ability), mega.stats[0][-1]
            types = "/".join(mega.types)
            lines.append(
                f"Mega Evolution makes it {types}, with {ability} and Speed about {speed}."
            )
        return lines

    def _special(
        self, i: int, move: str, own: list[Build], theirs: list[Build], options: dict[str, Any]
    ) -> str:
        """Describe the Z-Move or Max Move that a move would become."""
        if z_move := (options.get("canZMove") or [None] * MOVES)[i]:
            dealt = self._damage(self._estimates.damage(move, own, theirs, z_move=True))
            return f" As a Z-Move it is {z_move['move']}{f': {dealt}' * bool(dealt)}."
        if "maxMoves" in options:
            name = options["maxMoves"]["maxMoves"][i]["move"]
            return f" In Dynamax it is {words.move(self._dex, name)}."
        return ""

    def _foe_moves(self, user: Member, foe: Member) -> list[str]:
        estimates = self._estimates
        own, theirs = estimates.builds(user), estimates.builds(foe)
        (after, changed), lines = self._changed(user), []
        for move, chance in self._candidates(foe).items():
            mark = "seen" if chance is None else "guess" + f" {words.chance(chance)}" * self._usual
            now = self._damage(estimates.damage(move, theirs, own))
            then = self._damage(estimates.damage(move, theirs, changed)) if changed else ""
            facts = ", ".join(self._facts(move, theirs[0], None))
            line = f"- {words.move(self._dex, move)} ({mark}): {facts}."
            outcome = self._outcome(now, after.replace("after", "after your"), then)
            lines.append(line + outcome + self._summary(move))
        return [f"Their moves against your {user.name}:", *lines] if lines else []

    def _candidates(self, foe: Member) -> dict[str, float | None]:
        """Return the moves that it has shown, without a chance, and then the likely ones."""
        return {**dict.fromkeys(foe.seen.moves), **foe.guess.moves}

    def _switches(self, foe: Member) -> list[str]:
        estimates, lines = self._estimates, []
        conditions = self._viewpoint.knowledge.sides[self._viewpoint.seat].conditions
        theirs = estimates.builds(foe)
        for member in (x for x in self._own if x.alive and not x.state):
            own, parts = estimates.builds(member), []
            if hazards := estimates.hazards(own[0], conditions):
                fatal = hazards >= member.seen.hp
                parts.append(f"loses {words.percent(hazards)}% to hazards{' and faints' * fatal}")
                own[0].record["hp"] = max(member.seen.hp - hazards, 0.001)
            if "toxicspikes" in conditions and estimates.poisoned(own[0]):
                parts.append("poisoned by Toxic Spikes")
            if "stickyweb" in conditions and estimates.webbed(own[0]):
                parts.append("slowed by Sticky Web")
                own[0].record["boosts"][SPE] = -1
            if foe.alive and member.seen.ability == "imposter":
                parts.append("transforms into it, with its stages")
            elif foe.alive:
                parts.append(self._order(own, theirs, foe))
                parts += self._attacks("takes", self._candidates(foe), theirs, own)
                parts += self._attacks("deals", member.seen.moves, own, theirs)
            lines += [f"- {member.name}: {'; '.join(parts)}."] if parts else []
        against = f" against {foe.name}" * foe.alive
        return [f"If you bring another in{against}:", *lines] if lines else []

    def _against_bench(self, user: Member) -> list[str]:
        own, lines = self._estimates.builds(user), []
        for foe in (x for x in self._foes if x.alive and not x.state):
            theirs = self._estimates.builds(foe)
            parts = [self._order(own, theirs, foe)]
            parts += self._attacks("takes", self._candidates(foe), theirs, own)
            parts += self._attacks("deals", user.seen.moves, own, theirs)
            lines.append(f"- {foe.name}: {'; '.join(parts)}.")
        return [f"Your {user.name} against their bench:", *lines] if lines else []

    def _attacks(
        self, verb: str, moves: Iterable[str], users: list[Build], targets: list[Build]
    ) -> list[str]:
        """List attacks, strongest first; below `full`, of one's own the best and priority KOs."""
        found = [(x, hit) for x in moves if (hit := self._estimates.damage(x, users, targets))]
        found.sort(key=lambda pair: -pair[1].high)
        if verb == "deals" and self._detail != FULL:
            quick = (x for x in found[1:] if self._estimates.priority(x[0], users[0]) > 0)
            found = [*found[:1], *(x for x in quick if x[1].ko > 0.025)]
        listed = [f"{words.move(self._dex, move)} {self._damage(hit)}" for move, hit in found]
        return [f"{verb} {', '.join(listed)}"] if listed else []

    def _facts(self, move: str, user: Build, target: Member | None) -> list[str]:
        if (data := self._dex.moves.get(move)) is None:
            return []
        if move == "hiddenpower":
            return ["of a type that is not shown"]
        kind, attack = self._estimates.move_type(move, user), data["category"] != "Status"
        facts = [f"{kind or 'typeless'} {data['category'].lower()}"]
        facts += [f"power {data['basePower']}"] if data.get("basePower", 0) > 1 else []
        if data.get("accuracy", True) not in (True, 100):
            facts.append(f"accuracy {data['accuracy']}%")
        if priority := self._estimates.priority(move, user):
            facts.append(f"priority {priority:+}")
        if target and (attack or "ignoreImmunity" not in data):
            factor = self._dex.multiplier(kind, target.types)
            factor *= 4 if move == "freezedry" and "Water" in target.types else 1
            if factor != 1 and (attack or factor == 0) and move != "thousandarrows":
                facts.append(f"x{factor:g} by type")
        return facts

    def _summary(self, move: str) -> str:
        return f" {summary}" if (summary := description(self._dex, "moves", move)) else ""

    def _outcome(self, now: str, after: str, then: str) -> str:
        changed = f"; {after} {then}" if then and then != now else ""
        return f" Damage {now}{changed}." if now else ""

    def _damage(self, hit: Damage | None) -> str:
        if hit is None:
            return ""
        notes = [f"0% with {words.effect(self._dex, cause)}" for cause in hit.stopped_by]
        if hit.ko > 0.975:
            notes.append("KO")
        elif hit.ko > 0.025:
            notes.append(f"KO chance {words.chance(hit.ko)}" if self._usual else "may KO")
        low, high = (round(100 * share) for share in (hit.low, hit.high))
        return f"{words.span(low, high)}%" + f" ({', '.join(notes)})" * bool(notes)
