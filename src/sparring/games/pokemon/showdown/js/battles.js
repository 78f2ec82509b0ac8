// Many battles in one process, driven over standard input and output.
//
//   node battles.js SIMULATOR_FOLDER [--stock]
//
// Each line in is a JSON list of [slot, start or null, choices]; a choice is
// [seat, text]. Each gets one reply: a 4-byte length, then three NUL-separated fields per
// entry: what the first side is told, what the second is told, and how the battle ended.
'use strict';

const {createHash} = require('crypto');
const fs = require('fs');
const path = require('path');
const readline = require('readline');

const load = name => require(path.join(process.argv[2], name));
const {Battle} = load('battle');
const {PRNG} = load('prng');
if (!process.argv.includes('--stock')) require('./shortcuts').install(load);

class Table {
  constructor({format, seeds, teams}) {
    this.told = ['', ''];
    // Some formats, such as Random Roulette, ask for fresh seeds with which to deal their teams.
    let drawn = 0;
    PRNG.generateSeed = () => `sodium,${createHash('sha256').update(`${seeds} ${drawn++}`).digest('hex').slice(0, 32)}`;
    this.battle = new Battle({
      formatid: format,
      seed: seeds[0],
      send: (kind, data) => this.receive(kind, data),
      p1: {name: 'Player 1', seed: seeds[1], team: teams[0]},
      p2: {name: 'Player 2', seed: seeds[2], team: teams[1]},
    });
    this.battle.sendUpdates();
  }

  receive(kind, data) {
    if (kind === 'sideupdate') this.told[data[1] - 1] += data.slice(3) + '\n';
    if (kind !== 'update') return;
    for (let i = 0; i < data.length; i++) {
      const line = data[i];
      if (line.startsWith('|split|')) {
        // The next line is for the named side alone; the one after it is for everyone else.
        const seat = line[8] - 1;
        if (data[i + 1]) this.told[seat] += data[i + 1] + '\n';
        if (data[i + 2]) this.told[1 - seat] += data[i + 2] + '\n';
        i += 2;
      } else if (!line.startsWith('|t:|') && !line.startsWith('|debug|')) {
        this.told[0] += line + '\n';
        this.told[1] += line + '\n';
      }
    }
  }

  choose(seat, choice) {
    if (this.battle.ended) return;
    if (choice === 'forfeit') this.battle.lose(`p${seat + 1}`);
    else this.battle.choose(`p${seat + 1}`, choice);
    this.battle.sendUpdates();
  }

  report() {
    const {ended, winner, p1} = this.battle;
    const ending = !ended ? '' : !winner ? 'tie' : winner === p1.name ? 'p1' : 'p2';
    const report = `${this.told[0]}\0${this.told[1]}\0${ending}`;
    this.told = ['', ''];
    return report;
  }
}

const tables = new Map();

function play([slot, start, choices]) {
  try {
    if (start) tables.set(slot, new Table(start));
    const table = tables.get(slot);
    for (const [seat, choice] of choices) table.choose(seat, choice);
    return table.report();
  } catch (error) {
    tables.delete(slot);
    return `\0\0The simulator failed: ${String(error.stack).split('\n', 2).join('')}`;
  }
}

function reply(line) {
  const body = JSON.parse(line).map(play).join('\0');
  const message = Buffer.allocUnsafe(4 + 3 * body.length); // UTF-8 takes at most three bytes each.
  const end = 4 + message.write(body, 4);
  message.writeUInt32BE(end - 4);
  // `process.stdout` would hold back the end of a long reply until the next batch was played.
  for (let sent = 0; sent < end;) sent += fs.writeSync(1, message, sent, end - sent);
}

// Ctrl-C is for the parent, which saves its work first and then ends this process.
process.on('SIGINT', () => {});
// The parent's death closes the pipe, unless a fork of the parent still holds it open.
const parent = process.ppid;
setInterval(() => process.ppid === parent || process.exit(), 1000).unref();
readline.createInterface({input: process.stdin}).on('line', reply).on('close', () => process.exit());
