"""Which of the generator's sets a Pokémon may have, given what it has shown."""

from sparring.games.pokemon.simulator.dex.names import IT, A
from sparring.games.pokemon.simulator.dex.tables import set_data, sets_of
from sparring.games.pokemon.simulator.records.public import LIKELY_MOVES, UNKNOWN, Likely, Seen
from sparring.support.records import clear, routine

# Clues from what did not happen, or from the order of moves. Each may mislead, as under Illusion.
NO_BOOTS, BOOTS, NO_LEFTOVERS, NO_ORB, NO_LIFE_ORB, NO_CHOICE, NO_SCARF, SCARF, SILENT_ENTRY = (
    1 << bit for bit in range(9)
)
_SHOWN = 4  # Contradicting what was shown counts as so many contradicted clues.


@routine
def is_choice(item: int) -> bool:
    return item in (IT.choiceband, IT.choicescarf, IT.choicespecs)


@routine
def _contradictions(seen: Seen, number: int) -> int:
    dealt, clues = set_data(number), seen.clues
    item, ability, moves = dealt.item, dealt.ability, dealt.moves
    shown = 0
    for place in range(4):
        move = seen.moves[place]
        shown += move != 0 and move not in (moves[0], moves[1], moves[2], moves[3])
    shown += seen.ability != 0 and seen.ability != ability
    shown += seen.dealt_item != 0 and seen.dealt_item != item
    shown += seen.tera != 0 and seen.tera != dealt.tera
    against = 0
    if seen.dealt_item == 0:
        guarded = ability == A.magicguard
        against |= NO_BOOTS if item == IT.heavydutyboots else 0 if guarded else BOOTS
        against |= NO_SCARF if item == IT.choicescarf else SCARF
        against |= NO_LEFTOVERS if item == IT.leftovers else 0
        against |= NO_ORB if item in (IT.flameorb, IT.toxicorb) else 0
        against |= NO_CHOICE if is_choice(item) else 0
        against |= SILENT_ENTRY if item in (IT.airballoon, IT.boosterenergy) else 0
        if item == IT.lifeorb and not guarded and ability != A.sheerforce:
            against |= NO_LIFE_ORB
    if seen.ability == 0 and _is_announced(ability):
        against |= SILENT_ENTRY
    against &= clues
    doubts = 0
    while against:
        against, doubts = against & (against - 1), doubts + 1
    return _SHOWN * shown + doubts


@routine
def _is_announced(ability: int) -> bool:
    return (
        ability in (A.intimidate, A.pressure, A.moldbreaker, A.unnerve, A.cloudnine, A.download)
        or ability in (A.drizzle, A.drought, A.sandstream, A.snowwarning, A.frisk, A.trace)
        or ability in (A.electricsurge, A.grassysurge, A.psychicsurge)
    )


@routine
def _fewest_contradictions(seen: Seen) -> tuple[int, float]:
    """Return the least that any set has, and how often such sets are dealt."""
    fewest, total = 999, 0.0
    first, end = sets_of(seen.kind)
    for number in range(first, end):
        found = _contradictions(seen, number)
        if found < fewest:
            fewest, total = found, 0.0
        if found == fewest:
            total += set_data(number).count
    return fewest, total


@routine
def sample_set(seen: Seen, uniform: float) -> int:
    """Return one of the sets that fit best, as often as the generator deals it."""
    fewest, total = _fewest_contradictions(seen)
    left = uniform * total
    first, end = sets_of(seen.kind)
    for number in range(first, end):
        if _contradictions(seen, number) == fewest:
            left -= set_data(number).count
            if left < 0:
                return number
    return first


@routine
def may_differ_by(seen: Seen, ability: int) -> bool:
    """Return whether some of a Pokémon's sets have an ability, and others do not."""
    first, end = sets_of(seen.kind)
    count = 0
    for number in range(first, end):
        count += set_data(number).ability == ability
    return 0 < count < end - first


@routine
def update_belief(seen: Seen) -> None:
    """Sum up the sets that fit best. The commonest come first, so rare values may be left out."""
    if seen.current:
        return
    seen.current, belief = True, seen.belief
    clear(belief)
    fewest, total = _fewest_contradictions(seen)
    first, end = sets_of(seen.kind)
    belief.best = UNKNOWN
    for place in range(4):
        belief.moves[place] = seen.moves[place]
    for number in range(first, end):
        if _contradictions(seen, number) != fewest:
            continue
        dealt = set_data(number)
        share = dealt.count / total
        if belief.best == UNKNOWN:
            belief.best = number
        _add(belief.item, dealt.item, share)
        _add(belief.ability, dealt.ability, share)
        _add(belief.tera, dealt.tera, share)
        for slot in range(4):
            for place in range(LIKELY_MOVES if dealt.moves[slot] else 0):
                if not belief.moves[place] or belief.moves[place] == dealt.moves[slot]:
                    belief.moves[place] = dealt.moves[slot]
                    belief.move_odds[place] += share
                    break
    belief.best = max(belief.best, 0)
    for place in range(4):
        if seen.moves[place]:
            belief.move_odds[place] = 1


@routine
def _add(likely: Likely, value: int, share: float) -> None:
    for place in range(2):
        if likely.odds[place] == 0 or likely.values[place] == value:
            likely.values[place] = value
            likely.odds[place] += share
            return
