// Shortcuts inside the simulator. None may change the protocol stream:
// `benchmarks/pokemon_checks.py shortcuts` compares it with the stock simulator's, battle by battle.
'use strict';

const MAX_EVENTS = 2048;
const eventNumbers = new Map();
const eventsOfEffect = new WeakMap();

function eventNumber(name) {
  let number = eventNumbers.get(name);
  if (number === undefined) {
    number = eventNumbers.size;
    if (number >= MAX_EVENTS) throw new Error('The simulator has more events than expected.');
    eventNumbers.set(name, number);
  }
  return number;
}

// An effect's handlers (onFoeTryHit) and the events that they handle (TryHit).
function eventsOf(effect) {
  let events = eventsOfEffect.get(effect);
  if (events === undefined) {
    events = [];
    for (const key in effect) {
      if (!key.startsWith('on') || effect[key] === undefined) continue;
      if (/(Priority|Order)$/.test(key) && key.replace(/(Priority|SubOrder|Order)$/, '') in effect) continue;
      const names = [key, key.slice(2), key.replace(/^on(Ally|Foe|Any|Source)/, '')];
      if (key === 'onStart') names.push('onSwitchIn', 'SwitchIn');
      events.push(...names.map(eventNumber));
    }
    eventsOfEffect.set(effect, events);
  }
  return events;
}

// A superset of the events that anything in one battle listens for. It only grows during a
// turn, so an effect that ends needs no notice, and is rebuilt between turns to stay small.
class Listeners {
  constructor(battle) {
    this.battle = battle;
    this.heard = new Uint8Array(MAX_EVENTS);
    this.seen = [];
    this.add(battle.format);
  }

  add(effect) {
    const events = eventsOf(effect);
    for (let i = 0; i < events.length; i++) this.heard[events[i]] = 1;
  }

  addCondition(id) {
    this.add(this.battle.dex.conditions.getByID(id));
  }

  // Moves assign these four fields directly, so they are compared at every event.
  addPokemon(pokemon) {
    for (let i = this.seen.length - 1; i >= 0; i--) {
      const seen = this.seen[i];
      if (seen.ability === pokemon.ability && seen.item === pokemon.item &&
          seen.status === pokemon.status && seen.species === pokemon.baseSpecies) return;
    }
    const {ability, item, status, baseSpecies} = pokemon;
    this.seen.push({ability, item, status, species: baseSpecies});
    this.add(pokemon.getAbility());
    this.add(pokemon.getItem());
    this.add(pokemon.getStatus());
    this.add(baseSpecies);
  }

  rebuild() {
    const {field, format, sides} = this.battle;
    this.heard.fill(0);
    this.seen.length = 0;
    this.add(format);
    this.addCondition(field.weather);
    this.addCondition(field.terrain);
    for (const id in field.pseudoWeather) this.addCondition(id);
    for (const side of sides) {
      for (const id in side.sideConditions) this.addCondition(id);
      for (const slot of side.slotConditions) for (const id in slot) this.addCondition(id);
      for (const pokemon of side.pokemon) for (const id in pokemon.volatiles) this.addCondition(id);
    }
  }
}

// Most of the simulator's time goes into searching for handlers of events that have none.
function skipUnheardEvents(Battle, Pokemon) {
  const {runEvent, findPokemonEventHandlers, initEffectState, commitChoices} = Battle.prototype;
  const listenersOf = battle => (battle.listeners ??= new Listeners(battle));

  // Every volatile, side condition, weather and terrain gets its state here as it starts.
  Battle.prototype.initEffectState = function (state, order) {
    if (state.id) listenersOf(this).addCondition(state.id);
    return initEffectState.call(this, state, order);
  };

  Battle.prototype.commitChoices = function () {
    listenersOf(this).rebuild();
    commitChoices.call(this);
  };

  function mayBeHeard(battle, event, target, source) {
    if (!battle.started || battle.events || battle.eventDepth >= 8) return true;
    const listeners = listenersOf(battle);
    const first = battle.sides[0].active[0];
    const second = battle.sides[1].active[0];
    if (first) listeners.addPokemon(first);
    if (second) listeners.addPokemon(second);
    if (source !== first && source !== second && source instanceof Pokemon) listeners.addPokemon(source);
    if (target !== first && target !== second) {
      if (target instanceof Pokemon) listeners.addPokemon(target);
      else if (Array.isArray(target)) for (const pokemon of target) listeners.addPokemon(pokemon);
    }
    return listeners.heard[eventNumber(event)] === 1;
  }

  Battle.prototype.runEvent = function (event, target, source, effect, relay, onEffect, fastExit) {
    if (mayBeHeard(this, event, target, source) ||
        (onEffect && (!effect || effect[`on${event}`] !== undefined))) {
      return runEvent.call(this, event, target, source, effect, relay, onEffect, fastExit);
    }
    // What an event returns when no handler touches it.
    if (Array.isArray(target)) return Array.isArray(relay) ? relay : target.map(() => true);
    if (relay === undefined || relay === null) return true;
    if (typeof relay === 'number' && relay === Math.abs(Math.floor(relay))) return this.modify(relay, 1);
    return relay;
  };

  Battle.prototype.findPokemonEventHandlers = function (pokemon, handler, key) {
    if (!key) {
      const listeners = listenersOf(this);
      listeners.addPokemon(pokemon);
      if (listeners.heard[eventNumber(handler)] === 0) return [];
    }
    return findPokemonEventHandlers.call(this, pokemon, handler, key);
  };
}

// Fields that the simulator adds to a move or a Pokémon in the course of a battle. One that is
// missing here costs speed and nothing else.
const LATE_MOVE_FIELDS = `allies auraBooster baseMove hasAuraBreak hasBounced hasSheerForce hitTargets
  infiltrates isExternal isZOrMaxPowered lastHit moveHitData multihitType pranksterBoosted ruinedAtk
  ruinedDef ruinedSpA ruinedSpD selfDropped sourceEffect stellarBoosted totalDamage
  typeChangerBoosted`.split(/\s+/);
const LATE_POKEMON_FIELDS = `bondTriggered heroMessageDisplayed lastMoveEncore lastMoveTargetLoc
  moveLastTurnResult moveThisTurnResult pendingStaleness shieldBoost showCure staleness swordBoost
  syrupTriggered terastallized volatileStaleness`.split(/\s+/);
const READ_ONLY_PARTS = ['condition', 'maxMove', 'zMove'];

// The simulator deep-copies a move some twenty times a turn, each time into a hash table.
// Here every copy has every field, so that all share one layout, which V8 compiles well.
function copyMovesQuickly(Dex) {
  const {getActiveMove} = Object.getPrototypeOf(Dex);
  const copiers = new Map();

  function copierFor(dex) {
    const moves = dex.moves.all();
    const fields = new Set([...moves.flatMap(Object.keys), ...LATE_MOVE_FIELDS]);
    const lines = [...fields].map(key => `this.${key} = move.${key};`);
    const Copy = new Function('move', `${lines.join('')} this.hit = 0;`);
    Copy.prototype = Object.getPrototypeOf(moves[0]);
    const models = new Map();
    for (const move of moves.filter(Object.isFrozen)) {
      const isNested = key => typeof move[key] === 'object' && move[key] && key !== 'flags';
      const nested = Object.keys(move).filter(key => isNested(key) && !READ_ONLY_PARTS.includes(key));
      models.set(move, {model: new Copy(move), flags: {...move.flags}, nested});
    }
    return move => {
      const found = models.get(move);
      if (found === undefined) return getActiveMove.call(dex, move);
      const copy = new Copy(found.model);
      copy.flags = {...found.flags};
      for (const key of found.nested) copy[key] = dex.deepClone(move[key]);
      return copy;
    };
  }

  Object.getPrototypeOf(Dex).getActiveMove = function (move) {
    if (move && typeof move.hit === 'number') return move;
    let copier = copiers.get(this);
    if (copier === undefined) copiers.set(this, (copier = copierFor(this)));
    return copier(this.moves.get(move));
  };
}

// Likewise, Pokémon keep one layout if they have their later fields from the start.
function shapePokemonAlike(Side) {
  const {addPokemon} = Side.prototype;
  const lines = LATE_POKEMON_FIELDS.map(key => `pokemon.${key} = pokemon.${key};`);
  const complete = new Function('pokemon', lines.join(''));
  Side.prototype.addPokemon = function (set) {
    const pokemon = addPokemon.call(this, set);
    if (pokemon) complete(pokemon);
    return pokemon;
  };
}

// Each look-up by name runs a regular expression before it reaches the simulator's own cache.
function rememberNames(Dex) {
  for (const table of [Dex.types, Dex.species, Dex.moves, Dex.abilities, Dex.items, Dex.conditions]) {
    const prototype = Object.getPrototypeOf(table);
    const {get} = prototype;
    prototype.get = function (name) {
      if (typeof name !== 'string') return get.call(this, name);
      let found = (this.byName ??= new Map()).get(name);
      if (found === undefined && (found = get.call(this, name)).exists) this.byName.set(name, found);
      return found;
    };
  }
}

// Dealing a team begins with sorting every species into the same pool as the last time.
function rememberPools(RandomTeams) {
  const {getPokemonPool} = RandomTeams.prototype;
  const pools = new Map();
  RandomTeams.prototype.getPokemonPool = function (type, excluded, monotype, list) {
    if (monotype || excluded?.length) return getPokemonPool.call(this, type, excluded, monotype, list);
    const key = `${this.format.id} ${list.length}`;
    if (!pools.has(key)) pools.set(key, getPokemonPool.call(this, type, excluded, monotype, list));
    const [formes, species] = pools.get(key);
    return [formes, [...species]];
  };
}

function alike(first, second) {
  if (first === second) return true;
  if (typeof first !== 'object' || typeof second !== 'object' || !first || !second) return false;
  if (Array.isArray(first)) return first.length === second.length && first.every((x, i) => x === second[i]);
  for (const key in first) if (!alike(first[key], second[key])) return false;
  return true;
}

// A request describes the whole team, most of which is as it was in the last one.
function reuseDescriptions(Side) {
  const {emitRequest} = Side.prototype;
  Side.prototype.emitRequest = function (request = this.activeRequest, updated = false) {
    if (updated || !request.side) return emitRequest.call(this, request, updated);
    const known = (this.descriptions ??= new Map());
    const members = request.side.pokemon.map(member => {
      let last = known.get(member.ident);
      if (!last || !alike(member, last.member)) {
        known.set(member.ident, (last = {member, text: JSON.stringify(member)}));
      }
      return last.text;
    });
    const frame = JSON.stringify({...request, side: {...request.side, pokemon: []}});
    const gap = frame.indexOf('"pokemon":[') + '"pokemon":['.length;
    const text = frame.slice(0, gap) + members.join() + frame.slice(gap);
    this.battle.send('sideupdate', `${this.id}\n|request|${text}`);
    this.activeRequest = request;
  };
}

function install(load) {
  const {Dex} = load('dex');
  skipUnheardEvents(load('battle').Battle, load('pokemon').Pokemon);
  copyMovesQuickly(Dex);
  shapePokemonAlike(load('side').Side);
  reuseDescriptions(load('side').Side);
  rememberNames(Dex);
  rememberPools(load('../data/random-battles/gen9/teams').RandomTeams);
}

module.exports = {install};
