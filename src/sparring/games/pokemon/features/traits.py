"""What abilities and items do, as far as damage estimates need. The rest count as nothing."""

import functools

import numpy as np

from sparring.games.pokemon.features import records as r

# Each line is `names: effects`. An effect is `field=value`, `field.part=value` or a bare flag.
_ABILITIES = """
hugepower purepower: stat.atk=2
hustle: stat.atk=1.5 accuracy=0.8
gorillatactics: stat.atk=1.5 choice
truant: power=0.5
parentalbond: power=1.25
analytic stakeout: power=1.15
orichalcumpulse: stat.atk=1.33 sets_field
hadronengine: stat.spa=1.33 sets_field
swordofruin: stat.atk=1.33
beadsofruin: stat.spa=1.33
tabletsofruin: takes_category.physical=0.75
vesselofruin: takes_category.special=0.75
furcoat: takes_category.physical=0.5
icescales: takes_category.special=0.5
fluffy: takes_contact=0.5 takes.fire=2
compoundeyes: accuracy=1.3
noguard: accuracy=2
toughclaws: contact=1.3
ironfist: punch=1.2
strongjaw: bite=1.5
megalauncher: pulse=1.5
sharpness: slicing=1.5
punkrock: sound=1.3 takes_sound=0.5
reckless: recoil=1.2
sheerforce: secondary=1.3
technician: weak_moves=1.5
neuroforce: effective=1.25
tintedlens: resisted=2
guts: when_ill=1.5 likes_status
toxicboost: when_ill=1.5 likes_status
poisonheal: likes_status recovery=1
quickfeet marvelscale: likes_status
chlorophyll: speed_in.sun=2
swiftswim: speed_in.rain=2
sandrush: speed_in.sand=2
slushrush: speed_in.snow=2
surgesurfer: speed_on.electricterrain=2
transistor: deals.electric=1.3
dragonsmaw: deals.dragon=1.5
rockypayload: deals.rock=1.5
steelworker steelyspirit: deals.steel=1.5
darkaura: deals.dark=1.33
fairyaura: deals.fairy=1.33
waterbubble: deals.water=2 takes.fire=0.5 blocks.brn
overgrow: pinch.grass=1.5
blaze: pinch.fire=1.5
torrent: pinch.water=1.5
swarm: pinch.bug=1.5
levitate: takes.ground=0
eartheater: takes.ground=0 absorbs
voltabsorb lightningrod motordrive: takes.electric=0 absorbs
waterabsorb stormdrain: takes.water=0 absorbs
dryskin: takes.water=0 takes.fire=1.25 absorbs
flashfire wellbakedbody: takes.fire=0 absorbs
sapsipper: takes.grass=0 absorbs
thickfat: takes.fire=0.5 takes.ice=0.5
heatproof: takes.fire=0.5
purifyingsalt: takes.ghost=0.5 blocks.brn blocks.par blocks.psn blocks.tox blocks.slp
comatose: blocks.brn blocks.par blocks.psn blocks.tox blocks.slp
waterveil thermalexchange: blocks.brn
limber: blocks.par
immunity pastelveil: blocks.psn blocks.tox
insomnia vitalspirit sweetveil: blocks.slp
soundproof: takes_sound=0
bulletproof: takes_bullet=0
windrider: takes_wind=0 absorbs
multiscale shadowshield terashell: takes_at_full=0.5
filter solidrock prismarmor: takes_effective=0.75
adaptability: adaptability
moldbreaker teravolt turboblaze: breaker
unaware: unaware
contrary: contrary
prankster: prankster
galewings: gale_wings
triage: triage
scrappy mindseye: scrappy
skilllink: skill_link
protean libero: protean
sturdy: endures
disguise iceface: disguise
wonderguard: wonder_guard
regenerator: regenerator
naturalcure: regenerator=0.3
magicguard: magic_guard boots no_recoil
magicbounce goodasgold: reflects
queenlymajesty dazzling armortail: blocks_priority
clearbody fullmetalbody whitesmoke mirrorarmor: keeps_stats
defiant competitive: defiant
roughskin ironbarbs: thorns=0.75
flamebody static effectspore poisonpoint gooey tanglinghair aftermath: thorns=0.5
moxie chillingneigh grimneigh asoneglastrier asonespectrier beastboost soulheart: snowballs
battlebond: snowballs
intimidate: intimidate
speedboost: speed_boost
rockhead: no_recoil
infiltrator: infiltrator
drought drizzle sandstream snowwarning electricsurge grassysurge psychicsurge: sets_field
mistysurge: sets_field
arenatrap shadowtag magnetpull: traps
imposter: imposter
supremeoverlord: overlord
unburden: unburden
"""
_ITEMS = """
choiceband: stat.atk=1.5 choice
choicespecs: stat.spa=1.5 choice
choicescarf: stat.spe=1.5 choice
lifeorb: power=1.3 recovery=-0.5
expertbelt: effective=1.2
assaultvest: stat.spd=1.5
eviolite: stat.defence=1.5 stat.spd=1.5
lightball: stat.atk=2 stat.spa=2
thickclub: stat.atk=2
wellspringmask hearthflamemask cornerstonemask: power=1.2
widelens: accuracy=1.1
leftovers blacksludge: recovery=0.5
heavydutyboots: boots
focussash: endures
airballoon: takes.ground=0
rockyhelmet: thorns
loadeddice: skill_link=0.75
powerherb: power_herb
silkscarf: deals.normal=1.2
flameplate charcoal: deals.fire=1.2
splashplate mysticwater: deals.water=1.2
zapplate magnet: deals.electric=1.2
meadowplate miracleseed: deals.grass=1.2
icicleplate nevermeltice: deals.ice=1.2
fistplate blackbelt: deals.fighting=1.2
toxicplate poisonbarb: deals.poison=1.2
earthplate softsand: deals.ground=1.2
skyplate sharpbeak: deals.flying=1.2
mindplate twistedspoon: deals.psychic=1.2
insectplate silverpowder: deals.bug=1.2
stoneplate hardstone: deals.rock=1.2
spookyplate spelltag: deals.ghost=1.2
dracoplate dragonfang: deals.dragon=1.2
dreadplate blackglasses: deals.dark=1.2
ironplate metalcoat: deals.steel=1.2
pixieplate fairyfeather: deals.fairy=1.2
souldew: deals.dragon=1.2 deals.psychic=1.2
adamantcrystal adamantorb: deals.dragon=1.2 deals.steel=1.2
lustrousglobe lustrousorb: deals.dragon=1.2 deals.water=1.2
griseouscore griseousorb: deals.dragon=1.2 deals.ghost=1.2
"""
NORMAL_BECOMES = {
    "pixilate": r.FAIRY,
    "galvanize": r.ELECTRIC,
    "aerilate": r.FLYING,
    "refrigerate": r.ICE,
    "liquidvoice": r.WATER,
}
_PARTS = {
    part.lower(): index
    for parts in (
        r.TYPES,
        r.STATUSES,
        r.TERRAINS,
        ("atk", "defence", "spa", "spd", "spe"),
        ("sun", "rain", "sand", "snow"),
        ("physical", "special"),
    )
    for index, part in enumerate(parts)
}
_SPLIT = r.width(r.FACTORS)
_NOTHING = np.repeat(np.array([1, 0], np.float32), [_SPLIT, r.width(r.FLAGS)])


def _read(table: str) -> dict[str, np.ndarray]:
    vectors: dict[str, np.ndarray] = {}
    for names, _, effects in (line.partition(":") for line in table.strip().split("\n")):
        vector = _NOTHING.copy()
        fields = vector.view(r.FACTORS.descr + r.FLAGS.descr)
        for place, _, value in (effect.partition("=") for effect in effects.split()):
            name, _, part = place.partition(".")
            fields[name][(0, _PARTS[part]) if part else 0] = float(value or 1)
        vectors |= dict.fromkeys(names.split(), vector)
    return vectors


ABILITIES, ITEMS = _read(_ABILITIES), _read(_ITEMS)


@functools.lru_cache(maxsize=2048)
def traits(ability: str, item: str) -> np.ndarray:
    """Return the `FACTORS` and then the `FLAGS` of an ability with an item, as one vector."""
    first, second = ABILITIES.get(ability, _NOTHING), ITEMS.get(item, _NOTHING)
    vector = np.concatenate([(first * second)[:_SPLIT], np.minimum(first + second, 1)[_SPLIT:]])
    vector[-1] = bool(item)
    return vector
