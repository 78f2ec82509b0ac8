"""Whose ability or item a protocol line reveals, and how each changes hands."""

from sparring.games.pokemon.battle.sides import Seen, Side
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import is_pokemon, read_details, read_tags, to_id

# In these lines `[of]` names the other party, not the owner of the ability or item.
_OWN_CAUSE = frozenset({"-heal", "-ability", "-item"})
_THEFTS = ("thief", "covet", "magician", "pickpocket", "bestow")
_AS_ONE = {"chillingneigh": "asoneglastrier", "grimneigh": "asonespectrier", "unnerve": None}


class Reveals:
    """The part of `Knowledge` that keeps both sides' abilities and items up to date."""

    def __init__(self, dex: Dex) -> None:
        self.dex, self.sides = dex, (Side(), Side())
        self._cud_chew = False  # Whether Cud Chew has just been announced.

    def reveal(self, line: str, parts: list[str]) -> None:
        """Read a line, before any of its other effects are applied."""
        kind = parts[1]
        if "[from] " in line and kind[:1] == "-":
            self._cause(parts)
        if kind in _HANDLERS and is_pokemon(parts[2]):
            _HANDLERS[kind](self, parts)

    def _side(self, who: str) -> Side:
        return self.sides[who[1] == "2"]

    def _seen(self, who: str) -> Seen:
        return self._side(who).named(who)

    def _has(self, who: str, ability: str) -> None:
        """Note the ability that a Pokémon has now, which may be borrowed."""
        side = self._side(who)
        seen = side.named(who)
        if seen is side.active and side.state.ability is not None:
            side.state.ability = ability
        else:
            seen.ability = ability

    def _cause(self, parts: list[str]) -> None:
        """Learn the ability or item that a line gives as its cause."""
        tags = read_tags(parts)
        kind, _, name = tags.get("[from]", "").partition(": ")
        cause = to_id(name)
        own = parts[1] in _OWN_CAUSE and cause != "frisk"
        owner = parts[2] if own else tags.get("[of]", parts[2])
        if not is_pokemon(owner):
            return
        if kind == "ability" and parts[1] != "-enditem":  # That line is about Pickpocket's victim.
            self._has(owner, cause)
        elif kind == "item" and "berry" not in cause and cause != "mentalherb":  # May be the foe's.
            seen = self._seen(owner)
            # An item that is used up has its effect announced after it has gone.
            if seen.item is None or cause == "stickybarb":
                seen.item = cause

    def _ability(self, parts: list[str]) -> None:
        who, ability, tags = parts[2], to_id(parts[3]), read_tags(parts)
        side = self._side(who)
        if "[from]" in tags and "[fail]" not in tags:
            if parts[4][:1] != "[":
                self._has(who, to_id(parts[4]))
            side.state.ability = ability
        elif ability == "asone":
            side.state.as_one = True
            for usual in self.dex.species(side.species)["abilities"]:
                if usual.startswith(ability):
                    self._has(who, usual)
        elif not side.state.as_one or ability not in _AS_ONE:
            self._has(who, ability)
        elif whole := _AS_ONE[ability]:
            self._has(who, whole)

    def _activation(self, parts: list[str]) -> None:
        who, effect = parts[2], to_id(parts[3])
        if parts[3].startswith("ability: "):
            self._has(who, effect)
            self._cud_chew = effect == "cudchew"
            if lost := read_tags(parts).get("[ability]"):  # Mummy spreads.
                self._has(parts[4], to_id(lost))
                self._side(parts[4]).state.ability = effect
        elif effect == "poltergeist":
            self._seen(who).item = to_id(parts[4])
        elif effect == "skillswap":
            other = read_tags(parts)["[of]"]
            for owner, name in zip((other, who), parts[4:6], strict=True):
                if name:  # Early generations do not say which they are.
                    self._has(owner, to_id(name))
            first, second = self.sides
            swapped = second.ability or "", first.ability or ""
            first.state.ability, second.state.ability = swapped

    def _new_forme(self, parts: list[str]) -> None:
        """A lasting change of forme, such as Mega Evolution, brings the forme's own ability."""
        side = self._side(parts[2])
        seen = side.named(parts[2])
        if seen.ability not in self.dex.species(read_details(parts[3])[0])["abilities"]:
            seen.ability = None
        if seen is side.active:
            side.state.ability = None

    def _item(self, parts: list[str]) -> None:
        seen, tags = self._seen(parts[2]), read_tags(parts)
        if parts[1] == "-enditem" and (self._cud_chew or parts[3:] == ["Micle Berry"]):
            self._cud_chew = False
            return  # The late effect of a berry that was eaten earlier.
        seen.item = to_id(parts[3]) if parts[1] == "-item" else ""
        if parts[1] == "-item" and to_id(tags.get("[from]", "")) in _THEFTS:
            self._seen(tags["[of]"]).item = ""

    def _silent_item_loss(self, parts: list[str]) -> None:
        """Natural Gift's berry and a Sticky Barb leave unannounced, so the item becomes unknown."""
        user, move = self._seen(parts[2]), to_id(parts[3])
        target = self.sides[parts[2][1] == "1"].active
        if move == "naturalgift" and "berry" in (user.item or ""):
            user.item = None
        barbed = target and target.item == "stickybarb" and not user.item
        if target and barbed and "contact" in self.dex.moves.get(move, {}).get("flags", ()):
            user.item = target.item = None


_HANDLERS = {
    "move": Reveals._silent_item_loss,
    "-ability": Reveals._ability,
    "-activate": Reveals._activation,
    "detailschange": Reveals._new_forme,
    **dict.fromkeys(("-item", "-enditem"), Reveals._item),
}
