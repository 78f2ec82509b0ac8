"""A battle as one record. Pokémon 0 to 5 are the first side's, and 6 to 11 the second's."""

from typing import Annotated

from sparring.games.pokemon.simulator.records.public import Public
from sparring.support.records import Key, Record

# What a side is asked for.
NOTHING, ACTION, REPLACEMENT, REVIVAL = range(4)
# Why a Pokémon cannot switch. Its side learns of a hidden trap only by trying.
FREE, HIDDEN_TRAP, OPEN_TRAP = range(3)
# How a move came to be used: its user's choice, a lock, Sleep Talk, Dancer or Magic Bounce.
CHOSEN, LOCKED, CALLED, DANCED, BOUNCED = range(5)
DRAW_STREAMS = 31


class Volatile(Record):
    """All that a Pokémon loses when it leaves the field."""

    stages: Annotated[list[int], 8]
    # Turns left.
    bound: int
    chewing: int
    confusion: int
    disable: int
    encore: int
    heal_block: int
    magnet_rise: int
    rampage: int  # Until it must be renewed by another hit,
    rampage_left: int  # and until fatigue.
    slow_start: int
    stall: int
    taunt: int
    throat_chop: int
    yawn: int
    # Moves.
    charging: int
    choice: int
    disabled_move: int
    encored_move: int
    last_move: int
    rampage_move: int
    barred: Annotated[list[int], 4]  # The slots that cannot be chosen this turn.
    # Other Pokémon, as their number plus one.
    bound_by: int
    disguise: int
    hit_by: int  # In this turn.
    loves: int
    # Counts and amounts.
    actions: int  # Moves attempted.
    turns: int
    cud: int  # The berry that Cud Chew brings back.
    fallen: int
    mirrored: int  # What Mirror Coat will deal.
    paradox: int  # The stat that Protosynthesis or Quark Drive raises.
    protect_odds: int  # One in so many.
    substitute: int
    toxic: int
    trap: int
    # Flags.
    beak_blast: bool
    berry_waits: bool  # For Berserk or Anger Shell to act first.
    booster_ready: bool
    boosted_by_item: bool
    busted: bool
    changed_type: bool
    charged: bool
    cursed: bool
    destiny_bond: bool
    dragged: bool
    failed: bool  # Its move in this turn,
    failed_before: bool  # and in the last.
    flash_fire: bool
    flinched: bool
    focusing: bool
    glaive_rush: bool
    leaving: bool
    loafing: bool
    lost_focus: bool
    lowered: bool  # A stat, in this turn.
    no_retreat: bool
    protected: bool
    raised: bool
    recharging: bool
    roosting: bool
    salt_cure: bool
    seeded: bool
    shackled: bool
    shedding: bool  # It leaves its substitute behind.
    tracing: bool
    transformed: bool
    unburdened: bool
    unnerving: bool


class Pokemon(Record):
    number: int
    side: int
    level: int
    gender: int  # None, male or female.
    spread: Annotated[list[int], 6]
    dealt_species: int
    own_species: int  # These three come back when it leaves the field.
    own_ability: int
    own_moves: Annotated[list[int], 4]
    own_pp: Annotated[list[int], 4]  # Kept here only while it is transformed.
    dealt_ability: int
    species: int
    ability: int  # The one at work: none on the bench.
    types: Annotated[list[int], 2]
    stats: Annotated[list[int], 6]
    moves: Annotated[list[int], 4]
    pp: Annotated[list[int], 4]
    item: int
    used_item: int
    tera_type: int
    hp: int
    status: int
    sleep: int
    speed: int  # As last ranked, which is not after every change.
    hits_taken: int
    rested: bool
    terastallized: bool
    fainted: bool  # A Pokémon with no HP stays in play until its faint is announced.
    used_sword: bool  # These three abilities act once in a battle.
    used_shield: bool
    used_bond: bool
    now: Volatile


class Side(Record):
    order: Annotated[list[int], 6]  # As requests list them: the active Pokémon is first.
    conditions: Annotated[list[int], 8]  # Layers or turns left.
    laid: Annotated[list[int], 4]  # Hazards act in the order in which they were first laid.
    alive: int
    fallen: int
    wish: int  # The HP that it will restore.
    wish_turn: int
    future_by: int  # The user of a Future Sight that is coming, plus one.
    future_turn: int
    healing_wish: bool
    reviving: bool
    tera_used: bool
    asked: int
    choice: int  # The action given in answer.
    # What it has yet to do in this turn.
    entering: bool
    switch_to: int  # A place in `order`.
    will_tera: bool
    will_prepare: bool
    move: int
    priority: int
    nudge: int  # Decides between moves of equal priority: Custap Berry and Mycelium Might.


class Use(Record):
    """A move as it is being used, after all that changes it."""

    move: int
    user: int
    how: int
    type: int
    category: int
    accuracy: int
    priority: int
    target: int
    hits: int
    hit: int  # From 1.
    effect: int  # The type chart's power of two.
    total: int  # Of damage.
    follow_up: int  # The move that Sleep Talk called, or that was bounced back.
    all_out: bool
    breaks: bool  # It ignores the target's ability.
    contact: bool
    converted: bool  # By Pixilate or Galvanize.
    crit: bool
    douses: bool
    infiltrates: bool
    prankster: bool
    sheer_force: bool
    shelled: bool


class Battle(Record):
    seed: Key
    draws: Annotated[list[int], DRAW_STREAMS]  # How many each stream has given in this turn.
    pokemon: Annotated[list[Pokemon], 12]
    sides: Annotated[list[Side], 2]
    use: Use
    turn: int
    turn_over: bool  # Its residual effects have begun.
    winner: int  # The seat plus one.
    weather: int
    weather_turns: int
    terrain: int
    terrain_turns: int
    trick_room: int
    hazards_laid: int
    last_success: int  # The move, in this turn.
    fainting: Annotated[list[int], 2]  # Those at no HP, in order,
    knocked_out_by: Annotated[list[int], 2]  # and the attacker of each, plus one.
    fainting_count: int
    public: Public
