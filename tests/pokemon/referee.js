// Replays battles of the compiled engine on the real Showdown, with the same teams, choices and dice.
//
//   node referee.js SIMULATOR_FOLDER [--stock]
//
// The first line in gives the simulator's numbers for names, and each later one a battle. Each
// battle gets one line back: after each decision, what both sides were told and the true state.
'use strict';

const fs = require('fs');
const path = require('path');
const readline = require('readline');

const load = name => require(path.join(process.argv[2], name));
const {Battle} = load('battle');
const {Dex} = load('dex');
if (!process.argv.includes('--stock')) {
  require('../../src/sparring/games/pokemon/showdown/js/shortcuts').install(load);
}

const STREAMS = 31, MOVE_COIN = 31, OTHER_COIN = 32, MOVE_ORDER = 200;
const STATS = ['atk', 'def', 'spa', 'spd', 'spe'];
const CONDITIONS = ['spikes', 'toxicspikes', 'stealthrock', 'stickyweb', 'reflect', 'lightscreen', 'auroraveil', 'tailwind'];
let numbers;

// SplitMix64, as in core/seeds.py.
function mix(key, number) {
  const wrap = x => BigInt.asUintN(64, x);
  let z = wrap(key + BigInt(number + 1) * 0x9E3779B97F4A7C15n);
  z = wrap((z ^ (z >> 30n)) * 0xBF58476D1CE4E5B9n);
  z = wrap((z ^ (z >> 27n)) * 0x94D049BB133111EBn);
  return z ^ (z >> 31n);
}

// Only the source of random numbers is replaced. Showdown decides when to draw, and what it means.
function keyDice(battle, seed) {
  const counts = new Map();
  const keyed = (stream, count, size) => Number((mix(seed, (battle.turn * 64 + stream) * 4096 + count) >> 32n) * BigInt(size) >> 32n);
  const draw = size => {
    if (size === 1) return 0;
    const stream = size % STREAMS, key = battle.turn * 64 + stream;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return keyed(stream, counts.get(key), size);
  };
  const {queue, prng} = battle;
  let inserting = false;
  const insertChoice = queue.insertChoice.bind(queue);
  queue.insertChoice = (...choice) => {
    inserting = true; // Its draw orders two entries whose effects are sorted again later.
    insertChoice(...choice);
    inserting = false;
  };
  prng.random = (from, to) => inserting ? from : to === undefined ? draw(from) : from + draw(to - from);
  const seatOf = entry => (entry.effectHolder ?? entry.pokemon ?? entry).side?.n;
  prng.shuffle = (list, start, end) => {
    const tied = list.slice(start, end);
    const first = keyed(tied[0].order === MOVE_ORDER ? MOVE_COIN : OTHER_COIN, 0, 2);
    const late = entry => 2 * (seatOf(entry) !== first) + (entry.effect?.id === 'partiallytrapped');
    list.splice(start, tied.length, ...tied.sort((a, b) => late(a) - late(b)));
  };
}

function number(kind, name) {
  const found = numbers[kind][Dex.toID(name === '???' ? 'typeless' : name)];
  if (found === undefined) throw new Error(`The simulator has no number for ${name} among ${kind}.`);
  return found;
}

const four = values => [...values, 0, 0, 0].slice(0, 4);

// The order of all these is that of `true_state` in referee.py.
function describe(mon) {
  const status = mon.hp ? mon.status : '';
  return [
    number('species', mon.species.id), mon.hp, mon.maxhp, number('statuses', status),
    status === 'slp' ? mon.statusState.time : 0, number('items', mon.item), +!!mon.terastallized,
    mon.timesAttacked, ...STATS.map(stat => mon.storedStats[stat]),
    ...four(mon.moveSlots.map(slot => number('moves', slot.id))), ...four(mon.moveSlots.map(slot => slot.pp)),
  ];
}

function describeActive(mon, team) {
  const v = mon.volatiles, move = id => number('moves', id ?? '');
  const paradox = v.protosynthesis ?? v.quarkdrive;
  const values = [
    mon.ignoringAbility() ? 0 : number('abilities', mon.ability),
    ...[...mon.types, ''].slice(0, 2).map(type => number('types', type)), ...Object.values(mon.boosts),
    ...['partiallytrapped', 'disable', 'encore', 'healblock', 'magnetrise', 'lockedmove', 'stall', 'taunt', 'throatchop', 'yawn'].map(id => v[id]?.duration ?? 0),
    v.confusion?.time ?? 0, v.substitute?.hp ?? 0, v.stall?.counter ?? 0,
    mon.status === 'tox' ? mon.statusState.stage : 0,
    mon.ability === 'slowstart' ? mon.abilityState.counter ?? 0 : 0, mon.abilityState.fallen ?? 0,
    paradox ? STATS.indexOf(paradox.bestStat) + 1 : 0, team.indexOf(mon.illusion) + 1,
    move(v.choicelock?.move), move(mon.lastMove?.id), move(v.meteorbeam?.id ?? v.solarbeam?.id),
    mon.activeTurns, mon.activeMoveActions, +mon.transformed, +(mon.moveLastTurnResult === false),
    ...['attract', 'charge', 'curse', 'destinybond', 'flashfire', 'glaiverush', 'leechseed', 'mustrecharge', 'noretreat', 'saltcure', 'trapped', 'truant'].map(id => +!!v[id]),
  ];
  return mon.fainted ? values.fill(0) : values;
}

function trueState(battle, team) {
  const {field} = battle;
  return [
    battle.turn, number('weathers', field.weather), field.weatherState.duration ?? 0,
    number('terrains', field.terrain), field.terrainState.duration ?? 0, field.pseudoWeather.trickroom?.duration ?? 0,
    ...team.flatMap(describe),
    ...battle.sides.flatMap(side => [
      ...side.pokemon.map(mon => team.indexOf(mon)),
      ...CONDITIONS.map(id => side.sideConditions[id]).map(state => state ? state.layers ?? state.duration ?? 1 : 0),
      Math.floor(side.slotConditions[0].wish?.hp ?? 0), team.indexOf(side.slotConditions[0].futuremove?.source) + 1,
      +!!side.slotConditions[0].healingwish, ...describeActive(side.active[0], team),
    ]),
  ];
}

function makeSet({species, spread, teraType, ...rest}) {
  const stats = part => Object.fromEntries(['hp', ...STATS].map((stat, i) => [stat, part(spread[i])]));
  const {name, baseSpecies} = Dex.species.get(species);
  return {...rest, teraType: Dex.types.get(teraType).name, species: name, name: baseSpecies, ivs: stats(x => Math.min(x, 31)), evs: stats(x => 4 * Math.max(x - 31, 0))};
}

function replay({seed, sets, choices}) {
  const steps = [];
  let told = ['', ''];
  const battle = new Battle({formatid: 'gen9randombattle', send(kind, data) {
    if (kind === 'sideupdate') told[data[1] - 1] += data.slice(3) + '\n';
    for (let i = 0; kind === 'update' && i < data.length; i++) {
      const secret = data[i].startsWith('|split|') ? data[i][8] - 1 : -1;
      for (const seat of [0, 1]) told[seat] += data[secret < 0 ? i : seat === secret ? i + 1 : i + 2] + '\n';
      if (secret >= 0) i += 2;
    }
  }});
  keyDice(battle, BigInt(seed));
  for (const seat of [0, 1]) battle.setPlayer(`p${seat + 1}`, {name: `Player ${seat + 1}`, team: sets.slice(6 * seat, 6 * seat + 6).map(makeSet)});
  const team = battle.sides.flatMap(side => [...side.pokemon]);
  for (const pair of [[], ...choices]) {
    pair.forEach((choice, seat) => choice && battle.choose(`p${seat + 1}`, choice));
    battle.sendUpdates();
    steps.push({told, state: trueState(battle, team)});
    told = ['', ''];
    if (battle.ended) break;
  }
  return {steps, winner: battle.ended ? Number(battle.winner.at(-1) ?? 0) : null};
}

readline.createInterface({input: process.stdin}).on('line', line => {
  if (!numbers) return void (numbers = JSON.parse(line));
  const reply = Buffer.from(JSON.stringify(replay(JSON.parse(line))) + '\n');
  for (let sent = 0; sent < reply.length;) sent += fs.writeSync(1, reply, sent);
});
