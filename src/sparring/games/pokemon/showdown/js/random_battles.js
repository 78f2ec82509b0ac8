// Writes what our own simulator takes from Showdown, as JSON on standard output: the data of
// everything that gen9randombattle can deal, and teams from its generator.
//
//   node random_battles.js SIMULATOR_FOLDER TEAMS
'use strict';

const {Dex, Teams} = require(process.argv[2]);

const STATS = ['hp', 'atk', 'def', 'spa', 'spd', 'spe'];
const generator = Teams.getGenerator('gen9randombattle', `sodium,${'0'.repeat(31)}1`);
const table = (ids, describe) => Object.fromEntries([...ids].sort().map(id => [id, describe(id)]));

// A forme that differs only in its looks counts as the plain one.
const looks = {};
function plain(name) {
  const forme = Dex.species.get(name);
  const base = Dex.species.get(forme.baseSpecies);
  if (!base.cosmeticFormes?.includes(forme.name)) return forme.id;
  return (looks[forme.id] = base.id);
}

const sets = new Map();
const kinds = {}; // Formes that share their sets, such as Pikachu in its caps, are of one kind.
const teams = Array.from({length: Number(process.argv[3])}, () => generator.getTeam().map(set => {
  const species = plain(set.species);
  if (species !== set.speciesId && !Dex.species.get(set.speciesId).battleOnly) kinds[species] = set.speciesId;
  const key = JSON.stringify({
    species,
    level: set.level,
    moves: set.moves.map(Dex.toID).sort(),
    ability: Dex.toID(set.ability),
    item: Dex.toID(set.item),
    tera: Dex.toID(set.teraType),
    spread: STATS.map(stat => set.ivs[stat] + Math.floor(set.evs[stat] / 4)),
  });
  if (!sets.has(key)) sets.set(key, sets.size);
  return [sets.get(key), 'NMF'.indexOf(set.gender)];
}));

const dealt = [...sets.keys()].map(JSON.parse);
const listed = Object.values(generator.randomSets).flatMap(entry => entry.sets);
const species = new Set(dealt.map(set => set.species));
for (const forme of Dex.species.all()) {
  const from = [forme.battleOnly ?? []].flat().map(Dex.toID);
  if (!forme.isNonstandard && from.some(id => species.has(id))) species.add(forme.id);
}
const moves = new Set(['struggle', 'behemothblade', 'behemothbash', ...listed.flatMap(set => set.movepool).map(Dex.toID)]);
const items = new Set(dealt.map(set => set.item).filter(Boolean));
const abilities = new Set(listed.flatMap(set => set.abilities).map(Dex.toID));
for (const id of species) if (Dex.species.get(id).battleOnly) abilities.add(Dex.toID(Dex.species.get(id).abilities[0]));
const types = Dex.types.names();

process.stdout.write(JSON.stringify({
  version: require(`${process.argv[2]}/../../package.json`).version,
  chart: table(types.map(Dex.toID), attack => table(types.map(Dex.toID), id => (
    Dex.types.get(id).damageTaken[Dex.types.get(attack).name]))),
  species: table(species, id => {
    const forme = Dex.species.get(id);
    return {
      base: Dex.toID(forme.baseSpecies),
      kind: kinds[id] ?? id,
      number: forme.num,
      types: forme.types.map(Dex.toID),
      stats: STATS.map(stat => forme.baseStats[stat]),
      weight: forme.weighthg,
      ability: Dex.toID(forme.abilities[0]),
      evolves: forme.nfe,
      paradox: forme.tags.includes('Paradox'),
    };
  }),
  moves: table(moves, id => Dex.moves.get(id)),
  abilities: table(abilities, id => Object.keys(Dex.abilities.get(id).flags)),
  items: table(items, id => ({plate: Dex.toID(Dex.items.get(id).onPlate), berry: Dex.items.get(id).isBerry})),
  looks,
  sets: dealt,
  teams,
}));
