"""Every move, ability, item and type that the simulator has rules for, and the number of each.

Anything else is refused by name. Trained networks know these by number, so add new ones last.
"""

from types import ModuleType

SHOWDOWN_VERSION = "0.11.11"  # The one that the rules were checked against.
FORMAT = "gen9randombattle"

_MOVES = """
accelerock acrobatics aeroblast agility airslash alluringvoice appleacid aquacutter aquajet aquastep
armorcannon astralbarrage aurasphere aurawheel auroraveil avalanche beakblast beatup behemothbash
behemothblade bellydrum bite bitterblade bittermalice bleakwindstorm blizzard bloodmoon blueflare
bodypress bodyslam boltstrike boomburst bravebird brickbreak bugbite bugbuzz bulkup bulletpunch
bulletseed burningjealousy calmmind ceaselessedge chillyreception circlethrow clangingscales
clangoroussoul clearsmog closecombat coil collisioncourse cosmicpower courtchange crabhammer crunch
curse darkpulse dazzlinggleam defog destinybond diamondstorm direclaw discharge doubleedge
doubleshock dracometeor dragonascent dragonclaw dragondance dragondarts dragonenergy dragonpulse
dragontail drainingkiss drainpunch drillrun dualwingbeat dynamaxcannon dynamicpunch earthpower
earthquake electrodrift encore endeavor energyball eruption esperwing expandingforce explosion
extremespeed facade fakeout ficklebeam fierydance fierywrath filletaway fireblast firefang firepunch
firstimpression flamecharge flamethrower flareblitz flashcannon fleurcannon flipturn flowertrick
focusblast focuspunch foulplay freezedry freezingglare fusionbolt fusionflare futuresight gigadrain
gigaimpact gigatonhammer glaciallance glaiverush glare grassknot grassyglide gravapple gunkshot haze
headbutt headlongrush headsmash healbell healingwish heatcrash heatwave heavyslam hex highhorsepower
highjumpkick hornleech hurricane hydropump hydrosteam hyperspacefury hypervoice hypnosis icebeam
icefang icehammer icepunch iceshard icespinner iciclecrash iciclespear irondefense ironhead irontail
ivycudgel jetpunch judgment knockoff kowtowcleave lashout lavaplume leafblade leafstorm leechlife
leechseed lightscreen liquidation lowkick luminacrash lunge lusterpurge machpunch magmastorm
magnetrise makeitrain malignantchain matchagotcha megahorn meteorbeam meteormash mightycleave
milkdrink mirrorcoat moonblast moongeistbeam moonlight morningsun mortalspin muddywater mudshot
mysticalfire nastyplot nightshade nightslash noretreat nuzzle originpulse outrage overdrive overheat
painsplit partingshot payback petalblizzard petaldance photongeyser playrough poisonfang poisonjab
pollenpuff poltergeist populationbomb pounce powergem powertrip powerwhip precipiceblades protect
psyblade psychic psychicfangs psychicnoise psychoboost psychocut psyshock psystrike pyroball
quickattack quiverdance ragefist ragingbull raindance rapidspin razorshell recharge recover reflect
relicsong rest revelationdance revivalblessing roar rockblast rockpolish rockslide rocktomb roost
ruination sacredfire sacredsword saltcure scald scaleshot scorchingsands secretsword seedbomb
seedflare seismictoss shadowball shadowclaw shadowsneak shedtail shellsidearm shellsmash shiftgear
shoreup slackoff sleeppowder sleeptalk sludgebomb sludgewave snowscape softboiled solarbeam
spacialrend sparklingaria spikes spiritbreak spiritshackle spore stealthrock steameruption stickyweb
stompingtantrum stoneaxe stoneedge storedpower strangesteam strengthsap struggle stunspore
substitute suckerpunch sunnyday sunsteelstrike supercellslam superfang superpower surf
surgingstrikes switcheroo swordsdance synthesis tachyoncutter tailglow tailslap tailwind takeheart
taunt teleport temperflare terablast terastarstorm throatchop thunder thunderbolt thunderclap
thunderpunch thunderwave tidyup torchsong toxic toxicspikes trailblaze transform triattack trick
trickroom triplearrows tripleaxel uturn vacuumwave victorydance voltswitch volttackle waterfall
waterpulse waterspout wavecrash weatherball whirlpool whirlwind wickedblow wildcharge willowisp wish
woodhammer workup xscissor yawn zenheadbutt zingzap
"""
_ABILITIES = """
adaptability aftermath airlock analytic angershell arenatrap aromaveil asoneglastrier asonespectrier
baddreams battlebond beadsofruin berserk bigpecks blaze bulletproof cheekpouch chillingneigh
chlorophyll clearbody cloudnine comatose competitive compoundeyes contrary corrosion cudchew
cursedbody cutecharm damp dancer dauntlessshield defiant disguise download dragonsmaw drizzle
drought dryskin earlybird eartheater effectspore electricsurge electromorphosis
embodyaspectcornerstone embodyaspecthearthflame embodyaspectteal embodyaspectwellspring filter
flamebody flashfire flowerveil fluffy frisk fullmetalbody furcoat galewings galvanize goodasgold
gooey grassysurge grimneigh gulpmissile guts hadronengine harvest heatproof heavymetal hugepower
hungerswitch hustle hydration icebody iceface icescales illusion imposter infiltrator innerfocus
insomnia intimidate intrepidsword ironfist justified keeneye leafguard levitate libero lightmetal
lightningrod limber liquidooze liquidvoice magicbounce magicguard magician magnetpull megalauncher
mindseye mirrorarmor moldbreaker motordrive moxie multiscale multitype myceliummight naturalcure
noguard oblivious orichalcumpulse overcoat overgrow owntempo pickpocket pixilate poisonheal
poisonpuppeteer poisontouch powerspot prankster pressure prismarmor protean protosynthesis
psychicsurge punkrock purepower purifyingsalt quarkdrive queenlymajesty quickfeet rattled reckless
regenerator rockhead rockypayload roughskin sandforce sandrush sandstream sapsipper scrappy
seedsower serenegrace shadowshield shadowtag sharpness shedskin sheerforce shellarmor shielddust
shieldsdown skilllink slowstart slushrush sniper snowwarning solidrock soulheart soundproof
speedboost stakeout stamina static stickyhold stormdrain strongjaw sturdy supremeoverlord
surgesurfer swarm swiftswim swordofruin synchronize tabletsofruin tanglinghair technician
teraformzero terashell terashift teravolt thermalexchange thickfat tintedlens torrent toughclaws
toxicboost toxicchain toxicdebris trace transistor triage truant turboblaze unaware unburden unnerve
unseenfist vesselofruin vitalspirit voltabsorb waterabsorb waterbubble watercompaction waterveil
weakarmor wellbakedbody windrider zerotohero
"""
_ITEMS = """
adamantcrystal airballoon assaultvest boosterenergy chestoberry choiceband choicescarf choicespecs
cornerstonemask custapberry dracoplate dreadplate earthplate eviolite expertbelt fistplate flameorb
flameplate focussash griseouscore hearthflamemask heavydutyboots icicleplate insectplate ironplate
leftovers leppaberry lifeorb lightball lightclay loadeddice lumberry lustrousglobe lustrousorb
magnet meadowplate mindplate pixieplate powerherb rockyhelmet rustedshield rustedsword scopelens
silkscarf silverpowder sitrusberry skyplate souldew splashplate spookyplate stoneplate throatspray
toxicorb toxicplate weaknesspolicy wellspringmask whiteherb widelens zapplate
"""
_TYPES = """
normal fire water electric grass ice fighting poison ground flying psychic bug rock ghost dragon
dark steel fairy stellar typeless
"""
# The formes that a rule names. They come first among the species, before Showdown's others.
_FORMES = """
cramorant cramorantgorging cramorantgulping eiscue eiscuenoice greninjabond meloetta
meloettapirouette mimikyu mimikyubusted minior miniormeteor morpeko morpekohangry ogerpon palafin
palafinhero pecharunt shaymin shayminsky terapagos terapagosstellar terapagosterastal zoroark
zoroarkhisui calyrex
"""

# In each list, number 0 is none.
MOVES, ABILITIES, ITEMS, TYPES, FORMES = (
    ("", *names.split()) for names in (_MOVES, _ABILITIES, _ITEMS, _TYPES, _FORMES)
)


def constants(names: tuple[str, ...]) -> ModuleType:
    """Return the numbers as attributes. To numba, those of a module are constants."""
    module = ModuleType("constants")
    vars(module).update({name: number for number, name in enumerate(names) if name})
    return module


M, A, IT, T, S = map(constants, (MOVES, ABILITIES, ITEMS, TYPES, FORMES))

HP, ATK, DEF, SPA, SPD, SPE, ACCURACY, EVASION = range(8)
STATS = ("hp", "atk", "def", "spa", "spd", "spe", "accuracy", "evasion")
PHYSICAL, SPECIAL, STATUS = range(3)
BURN, PARALYSIS, SLEEP, FREEZE, POISON, TOXIC = range(1, 7)
STATUSES = ("", "brn", "par", "slp", "frz", "psn", "tox")
SUN, RAIN, SAND, SNOW = range(1, 5)
WEATHERS = ("", "sunnyday", "raindance", "sandstorm", "snowscape")
ELECTRIC_TERRAIN, GRASSY_TERRAIN, PSYCHIC_TERRAIN = range(1, 4)
TERRAINS = ("", "electricterrain", "grassyterrain", "psychicterrain")
# A side's conditions: four hazards, which have layers, then four that last some turns.
SPIKES, TOXIC_SPIKES, ROCKS, WEB, REFLECT, LIGHT_SCREEN, VEIL, TAILWIND = range(8)
SIDE_CONDITIONS = (
    *("spikes", "toxicspikes", "stealthrock", "stickyweb"),
    *("reflect", "lightscreen", "auroraveil", "tailwind"),
)
