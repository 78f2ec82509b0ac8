// Answers one question about a format: JSON on standard input, JSON on standard output.
//
//   node ask.js SIMULATOR_FOLDER
'use strict';

const {Battle, Dex, Teams, TeamValidator} = require(process.argv[2]);
const {readTeams} = require('./teams');

const SEED = 'sodium,00000000000000000000000000000001';
const SETS_PER_SPECIES = 40;
const ENGINE_PARTS = ['actions', 'battle', 'field', 'pokemon', 'queue', 'side']; // A format may replace them.
const MOVE_FIELDS = [
  'name', 'type', 'category', 'basePower', 'accuracy', 'priority', 'target', 'flags', 'boosts',
  'self', 'selfBoost', 'secondaries', 'status', 'volatileStatus', 'sideCondition', 'weather',
  'terrain', 'pseudoWeather', 'heal', 'drain', 'recoil', 'multihit', 'critRatio', 'willCrit',
  'damage', 'ohko', 'selfSwitch', 'forceSwitch', 'selfdestruct', 'stallingMove', 'sleepUsable',
  'overrideOffensiveStat', 'overrideOffensivePokemon', 'overrideDefensiveStat', 'ignoreAbility',
  'ignoreDefensive', 'ignoreImmunity', 'hasCrashDamage', 'maxMove', 'zMove', 'isZ', 'pp',
];

const table = (things, describe) => Object.fromEntries(things.map(x => [x.id, describe(x)]));

function formats() {
  const playable = Dex.formats.all().filter(format => format.effectType === 'Format');
  return table(playable, format => ({
    name: format.name,
    gameType: format.gameType,
    mod: format.mod,
    random: !!format.team,
    oversized: !!format.team && format.ruleset.some(rule => /^(!! )?Max Team Size = ([7-9]|\d\d)/.test(rule)),
    official: /^gen\d$/.test(format.mod) && !ENGINE_PARTS.some(part => format[part]),
  }));
}

// How often each species gets each set in the generation's random battles: public knowledge,
// from which a player guesses what it has not yet seen.
function commonSets(gen) {
  const generator = Teams.getGenerator(`gen${gen}randombattle`, SEED);
  const sets = {}, samples = {};
  const listed = Object.keys(generator.randomSets ?? generator.randomData ?? {});
  // Generation 1's generator inherits generation 2's list, which lacks many of its own species.
  const unlisted = gen === 1 ? Object.keys(generator.randomData).filter(id => !listed.includes(id)) : [];
  for (const id of [...listed, ...unlisted]) {
    const counts = new Map(), types = {};
    for (let i = 0; i < SETS_PER_SPECIES; i++) {
      let set;
      try {
        set = generator.randomSet(generator.dex.species.get(id), {}, i % 6 === 0);
      } catch {
        break; // Listed for another kind of random battle only.
      }
      const ids = [set.ability, set.item, ...[...set.moves].sort()].map(Dex.toID).join();
      counts.set(ids, (counts.get(ids) ?? 0) + 1);
      (types[ids] ??= []).push(gen === 9 ? set.teraType : '');
    }
    if (counts.size) samples[id] = types;
    if (counts.size && !unlisted.includes(id)) sets[id] = [...counts];
  }
  return {sets, samples}; // Agents' features depend on `sets`. The text reads `samples`.
}

function dex({mod}) {
  const data = Dex.mod(mod);
  const types = data.types.names();
  const against = (attack, type) => (data.getImmunity(attack, type) ? 2 ** data.getEffectiveness(attack, type) : 0);
  // Hidden Power's typed variants share one id, but not one name.
  const moves = data.moves.all().map(move => [
    Dex.toID(move.name), Object.fromEntries(MOVE_FIELDS.filter(key => move[key]).map(key => [key, move[key]])),
  ]);
  const cosmetic = data.species.all().flatMap(x => x.cosmeticFormes ?? []).map(name => data.species.get(name));
  return {
    gen: data.gen,
    chart: Object.fromEntries(types.map(a => [a, Object.fromEntries(types.map(b => [b, against(a, b)]))])),
    moves: Object.fromEntries(moves),
    species: table([...cosmetic, ...data.species.all()], species => ({
      name: species.name,
      base: Dex.toID(species.baseSpecies),
      entersAs: Dex.toID([species.battleOnly ?? species.baseSpecies].flat()[0]),
      types: species.types,
      stats: ['hp', 'atk', 'def', 'spa', 'spd', 'spe'].map(stat => species.baseStats[stat]),
      height: species.heightm,
      weight: species.weightkg,
      abilities: Object.values(species.abilities).map(Dex.toID),
    })),
    items: table(data.items.all(), item => item.name),
    abilities: table(data.abilities.all(), ability => ability.name),
    descriptions: Object.fromEntries(['moves', 'items', 'abilities'].map(kind => [
      kind, Object.fromEntries(data[kind].all().map(x => [Dex.toID(x.name), x.shortDesc || ''])),
    ])),
    ...commonSets(data.gen),
  };
}

// For each file, its teams. A backup holds every format's, so those of other formats get no verdict.
function teams({format, texts}) {
  return JSON.parse(texts).map(readTeams).map(found => found.map(({sets, unreadable, ...team}) => {
    if (found.length > 1 && team.format && team.format !== format) return team;
    return {...team, ...(unreadable ? {unreadable} : validate(format, sets))};
  }));
}

function validate(format, sets) {
  if (!sets.length) return {problems: ['No Pokémon could be read.']};
  const problems = TeamValidator.get(format).validateTeam(sets);
  if (problems) return {problems};
  if (sets.length > 6) return {problems: [`The team has ${sets.length} Pokémon; at most 6 are supported.`]};
  const learned = sets.find(set => set.moves.length > 4);
  if (learned) return {problems: [`${learned.name || learned.species} has over 4 moves; at most 4 are supported.`]};
  // The protocol knows a Pokémon by its name alone, so two of a kind need different names.
  const names = new Set();
  for (const set of sets) {
    const name = set.name || set.species;
    for (let n = 2; names.has(set.name || name); n++) set.name = `${name.slice(0, 16)} ${n}`;
    names.add(set.name || name);
  }
  return {packed: Teams.pack(sets)};
}

// The places in a team that may be brought together, as the format's own rules judge them at team
// preview. The first are those that Showdown picks for a player who leaves the choice to it.
function selections({format, packed}) {
  const {p1} = new Battle({formatid: format, seed: SEED, p1: {team: packed}, p2: {team: packed}});
  const picked = choice => (p1.choose(choice) ? [p1.choice.actions.map(action => p1.pokemon.indexOf(action.pokemon))] : []);
  const subsets = p1.pokemon.reduce((sets, _, i) => [...sets, ...sets.map(set => [...set, i + 1])], [[]]);
  const candidates = subsets.filter(set => set.length === p1.pickedTeamSize());
  return ['default', ...candidates.map(set => `team ${set.join('')}`)].flatMap(picked);
}

const question = JSON.parse(require('fs').readFileSync(0, 'utf8'));
process.stdout.write(JSON.stringify({formats, dex, teams, selections}[question.about](question)));
