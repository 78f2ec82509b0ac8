// Plays seeded battles of random choices. Each is one line of JSON: for every pause, what the first
// side has been told since the last, and the simulator's own state.
//
//   node true_states.js SIMULATOR_FOLDER SHORTCUTS_FILE FIRST_SEED BATTLES FORMAT...
//
// `genNcustomgame` gets teams of any species, moves, items and abilities of that generation.
'use strict';

const fs = require('fs');
const path = require('path');

const [simulator, shortcuts, first, battles, ...formats] = process.argv.slice(2);
const load = name => require(path.join(simulator, name));
const {Battle, Dex, Pokemon, PRNG, toID} = load('index');
const {extractChannelMessages} = load('battle');
require(shortcuts).install(load);

const {heal} = Pokemon.prototype;
Pokemon.prototype.heal = function (...amount) {
  this.regenerated ||= this.battle.effect.id === 'regenerator';
  return heal.apply(this, amount);
};

const MOST_TURNS = 150;
const POWERS = {canTerastallize: 'terastallize', canDynamax: 'dynamax', canMegaEvo: 'mega', canUltraBurst: 'ultra', canZMove: 'zmove'};

const pools = new Map();

function anyTeam(dex, random) {
  const pool = kind => dex[kind].all().filter(x => x.exists && !x.isNonstandard && !x.battleOnly && !x.requiredItems && !x.isZ && !x.isMax && !x.realMove);
  if (!pools.has(dex)) pools.set(dex, ['species', 'moves', 'items', 'abilities'].map(pool));
  const draw = (things, count) => {
    const names = new Set();
    while (things.length && names.size < count) names.add(random.sample(things).name);
    return [...names];
  };
  const [species, moves, items, abilities] = pools.get(dex);
  return draw(species, 6).map((name, i) => ({
    name: `Member ${i}`,
    species: name,
    moves: draw(moves.filter(move => move.id !== 'struggle'), 4),
    item: draw(items, 1)[0] ?? '',
    ability: draw(abilities, 1)[0] ?? 'No Ability',
  }));
}

function choice(request, random) {
  if (request.teamPreview) return 'default';
  const reviving = !!request.side.pokemon[0].reviving;
  const switches = request.side.pokemon.flatMap((x, i) => (i && x.condition.endsWith('fnt') === reviving ? [`switch ${i + 1}`] : []));
  if (request.forceSwitch || (switches.length && random.randomChance(1, 6))) return random.sample(switches);
  const [options] = request.active;
  const power = Object.keys(POWERS).find(key => options[key]);
  return `move ${random.random(options.moves.length) + 1} ${power && random.randomChance(1, 3) ? POWERS[power] : ''}`;
}

const member = x => ({
  name: x.name,
  species: toID(x.details.split(',')[0]),
  level: x.level,
  hp: x.hp / x.maxhp,
  status: x.hp ? x.status : '',
  moves: x.baseMoveSlots.map(slot => slot.id),
  ability: x.baseAbility,
  item: x.item,
  tera: x.terastallized ?? '',
  regenerated: !!x.regenerated,
});

const active = x => x && {
  name: x.name,
  species: x.species.id,
  types: x.volatiles.roost && !x.terastallized ? [...x.types, x.addedType].filter(Boolean) : x.getTypes(), // Roost ends with the turn.
  ability: x.ability,
  moves: x.moveSlots.map(slot => slot.id),
  boosts: x.boosts,
  transformed: x.transformed,
  volatiles: Object.keys(x.volatiles),
};

const state = battle => ({
  weather: battle.field.weather,
  fields: [battle.field.terrain, ...Object.keys(battle.field.pseudoWeather)],
  sides: battle.sides.map(side => ({
    team: side.pokemon.map(member),
    previewed: side.team.map(set => toID(set.species)),
    active: active(side.active[0]),
    conditions: Object.fromEntries(Object.entries(side.sideConditions).map(([id, x]) => [id, x.layers ?? 1])),
    illusion: side.pokemon.some(x => toID(x.set.ability) === 'illusion' || x.illusion),
  })),
});

function play(format, number) {
  const seed = part => `gen5,${[number >> 16, number & 0xffff, part, 77].map(x => x.toString(16).padStart(4, '0')).join('')}`;
  const player = part => ({
    name: `Player ${part}`,
    seed: seed(part),
    team: format.endsWith('customgame') ? anyTeam(Dex.forFormat(format), new PRNG(seed(part))) : null,
  });
  const battle = new Battle({formatid: format, seed: seed(0), p1: player(1), p2: player(2)});
  const random = new PRNG(seed(3));
  const pauses = [];
  for (let heard = 0; !battle.ended && battle.turn < MOST_TURNS;) {
    const told = extractChannelMessages(battle.log.slice(heard).join('\n'), [1])[1].join('\n');
    heard = battle.log.length;
    pauses.push(JSON.stringify([told, state(battle)]));
    for (const side of battle.sides.filter(side => !side.isChoiceDone())) {
      for (let tries = 0; !battle.choose(side.id, tries < 9 ? choice(side.activeRequest, random) : 'default'); tries++);
    }
    battle.sendUpdates();
  }
  return `["${format}",${number},[${pauses}]]\n`;
}

for (const format of formats) {
  for (let i = 0; i < battles; i++) fs.writeFileSync(1, play(format, Number(first) + i));
}
