// Shortcuts inside the simulator. None may change the protocol stream:
// `benchmarks/pokemon.py shortcuts` compares it with the stock simulator's, battle by battle.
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

// The simulator deep-copies a move some twenty times a turn. A constructor written for that
// move makes the same copy without walking its keys.
function copyMovesQuickly(Dex) {
  const constructors = new WeakMap();

  function constructorFor(move) {
    const lines = Object.entries(move).map(([key, value]) => {
      const name = JSON.stringify(key);
      const nested = value !== null && typeof value === 'object';
      return `this[${name}] = ${nested ? `copy(move[${name}])` : `move[${name}]`};`;
    });
    const Copy = new Function('move', 'copy', `${lines.join('')} this.hit = 0;`);
    Copy.prototype = Object.getPrototypeOf(move);
    return Copy;
  }

  Object.getPrototypeOf(Dex).getActiveMove = function (move) {
    if (move && typeof move.hit === 'number') return move;
    move = this.moves.get(move);
    if (!Object.isFrozen(move)) return Object.assign(this.deepClone(move), {hit: 0});
    let Copy = constructors.get(move);
    if (Copy === undefined) constructors.set(move, (Copy = constructorFor(move)));
    return new Copy(move, this.deepClone);
  };
}

function install(load) {
  skipUnheardEvents(load('battle').Battle, load('pokemon').Pokemon);
  copyMovesQuickly(load('dex').Dex);
}

module.exports = {install};
