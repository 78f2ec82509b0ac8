// Reads a file of one or more teams: Showdown's export text, its packed form or its JSON.
//
// Showdown's importer does the reading. It knows each line in one spelling only and skips any other
// without a word, so export text is first put into that spelling.
'use strict';

const {Dex, Teams} = require(process.argv[2]);

const BARS_IN_A_PACKED_SET = 11;
const LABELS = new Map([
  'Ability', 'Trait', 'Item', 'Nature', 'Level', 'Shiny', 'Happiness', 'Pokeball', 'Hidden Power',
  'Dynamax Level', 'Gigantamax', 'Tera Type', 'EVs', 'IVs',
].map(label => [Dex.toID(label), label]));
const OLD_STAT_NAMES = new Map([['satk', 'spa'], ['sdef', 'spd']]);
const MOVE = /^[-~*\u2010-\u2015\u2022\u2212] ?(.*)/;
const COMMENT = /^(#|\/\/|===)/;
const TITLE = /^={3,} ?(?:\[([^\]]*)\])?(.*?)=*$/;
const EXPORT_IT = "Write the team as Showdown's teambuilder exports it.";

// Its message follows the file's name.
class Unreadable extends Error {}

const isPacked = line => line.text.split('|').length > BARS_IN_A_PACKED_SET;
const notUnderstood = ({number, text}) => new Unreadable(
  `has a line that is not understood, line ${number}: ${JSON.stringify(text.slice(0, 80))}. ${EXPORT_IT}`);

function toLines(text) {
  return text.split(/[\n\u0085\u2028\u2029]/)
    .map((line, i) => ({number: i + 1, text: line.replace(/[\s\u200b]+/g, ' ').trim()}));
}

// Returns a file's teams, at least one. Each has the `title` and `format` that a backup gives it,
// its first `line`, and its `sets` or else why it is `unreadable`.
function readTeams(text) {
  const read = ({lines, ...team}) => {
    try {
      return {...team, line: lines[0].number, sets: readTeam(lines)};
    } catch (error) {
      if (error instanceof Unreadable) return {...team, line: lines[0].number, unreadable: error.message};
      throw error;
    }
  };
  // A backup lists empty teams too, and a title without a format may head a note.
  const meant = part => part.format && part.lines.some(line => line.text && !COMMENT.test(line.text));
  const lines = toLines(text);
  const teams = splitAtTitles(lines).flatMap(splitPacked).flatMap(part => {
    const team = read(part);
    return team.unreadable || team.sets.length || meant(part) ? [team] : [];
  });
  return teams.length ? teams : [read({title: '', format: '', lines})];
}

// The teambuilder's backup begins each team with `=== [format] Folder/Name ===`.
function splitAtTitles(lines) {
  const parts = [];
  for (const line of lines) {
    const [, format = '', title = ''] = TITLE.exec(line.text) ?? [];
    const nicknamed = ({known, name}) => known && name && !line.text.endsWith('===');
    const isTitle = (format || /[^= ]/.test(title)) && !nicknamed(readHeading(line.text));
    if (isTitle || !parts.length) parts.push({title: isTitle ? title.trim() : '', format: isTitle ? Dex.toID(format) : '', lines: []});
    parts.at(-1).lines.push(isTitle ? {...line, text: ''} : line);
  }
  return parts;
}

// A packed team is one line, or goes on where a line ends in `]`.
function splitPacked(part) {
  const teams = [];
  for (const line of part.lines.filter(isPacked)) {
    if (teams.at(-1)?.lines.at(-1).text.endsWith(']')) {
      teams.at(-1).lines.push(line);
    } else {
      const [, format = part.format, title = part.title] = packedTitle(line.text) ?? [];
      teams.push({title, format: Dex.toID(format), lines: [line]});
    }
  }
  return teams.length ? teams : [part];
}

// The teambuilder's packed backup puts the format and the team's name first.
function packedTitle(text) {
  return text.split('|').length % BARS_IN_A_PACKED_SET === 2 ? /^(\w+(?:-box)?)\]([^|]*)\|/.exec(text) : null;
}

// Returns the sets as a server gets them from the teambuilder, which is packed. What packing leaves
// out, such as EVs that are all 0, then gets the format's default from the validator.
function readTeam(lines) {
  const packed = lines.filter(isPacked);
  const whole = lines.map(line => line.text).filter(line => !COMMENT.test(line) && !line.startsWith('```')).join('\n').trim();
  const sets = /^(\[\s*)?\{\s*["']/.test(whole) ? fromJSON(whole) : packed.length ? fromPacked(packed) : fromExport(lines);
  for (const set of sets) set.name = String(set.name ?? '').replaceAll('|', ' ');
  return Teams.unpack(Teams.pack(sets)) ?? [];
}

// `Teams.import` would cut every name in JSON to 18 letters, such as Urshifu-Rapid-Strike's.
function fromJSON(text) {
  try {
    const sets = [JSON.parse(text)].flat();
    if (!sets.every(set => Array.isArray(set.moves))) throw new Error('each Pokémon needs a list of "moves"');
    const numbers = sets.flatMap(set => [set.level, set.happiness, set.dynamaxLevel, ...[set.evs, set.ivs].flatMap(x => Object.values(x ?? {}))]);
    const odd = numbers.find(number => number != null && !/^\d+$/.test(number));
    if (odd !== undefined) throw new Error(`${JSON.stringify(odd)} stands where a whole number belongs`);
    Teams.pack(sets);
    return sets;
  } catch (error) {
    throw new Unreadable(`is not a team in JSON: ${error.message}. ${EXPORT_IT}`);
  }
}

function fromPacked(lines) {
  const whole = lines.map(line => line.text).join('').replace(/\]$/, '');
  const text = whole.slice(packedTitle(whole)?.[0].length);
  const sets = Teams.unpack(text);
  if (!sets || text.split('|').length !== sets.length * BARS_IN_A_PACKED_SET + 1) {
    throw new Unreadable(`is a packed team with fields missing or to spare. ${EXPORT_IT}`);
  }
  return sets;
}

function fromExport(all) {
  const written = line => line?.text && !/^-{3,}$/.test(line.text);
  const lines = all.map((line, i) => ({...line, afterGap: !written(all[i - 1])})).filter(written);
  let next = {};
  for (const line of [...lines].reverse()) {
    Object.assign(line, {heading: readHeading(line.text), detail: readDetail(line.text), next});
    if (!COMMENT.test(line.text) || beginsSet(line)) next = line;
  }
  const sets = [];
  for (const line of lines) {
    if (beginsSet(line)) {
      sets.push({...line.heading, details: []});
    } else if (line.detail && sets.length) {
      sets.at(-1).details.push(...line.detail);
    } else if (line.detail || (sets.length && !COMMENT.test(line.text) && meansSomething(line.text))) {
      throw notUnderstood(line);
    }
  }
  return sets.map(importSet);
}

// A nickname may look like anything else: `#1 Fan`, `~Luna~`, `Mother Nature`.
function beginsSet({text, heading, detail, afterGap, next}) {
  const described = !!next.detail && !(next.afterGap && next.heading.known && next.heading.name);
  if (COMMENT.test(text)) {
    const likeASet = afterGap || (heading.name && /^(Ability|Trait):/i.test(next.text));
    return heading.known && described && !!likeASet && !text.endsWith('===');
  }
  if (detail) return heading.known && !!heading.name && (afterGap || !!heading.item);
  // The validator names a misspelt species.
  return heading.known || (afterGap && described && !meansSomething(text)) || (described && !!heading.item);
}

// `Nickname (Species) (F) @ Item`, read from the right, since a nickname may hold `(` and `@`.
function readHeading(text) {
  const readings = [[text], /^(.*)@(.*)$/.exec(text)?.slice(1)].filter(Boolean).map(([left, item = '']) => {
    const [, who, gender = ''] = /^(.*?) ?(?:\(([MF])\))?$/i.exec(left.trim());
    const [, name, species] = /^(.*)\(([^()]*)\)$/.exec(who) ?? [who, '', who];
    const known = !species.includes('@') && Dex.species.get(species).exists;
    return {name: name.trim(), species, gender: gender.toUpperCase(), item: item.trim(), known};
  });
  return readings.find(reading => reading.known) ?? readings.at(-1);
}

// Returns what a line says of a Pokémon, as [label, value] pairs, or null if it is no such line.
function readDetail(text) {
  let match;
  if ((match = MOVE.exec(text))) return [['-', match[1].replace(/^Hidden Power ?[[(](\w+)[\])]$/i, 'Hidden Power [$1]')]];
  if ((match = /^([a-z]+) nature\b/i.exec(text))) return [['Nature', match[1]]];
  if (/^(shiny|gigantamax)$/i.test(text)) return readDetail(`${text}: Yes`);
  // The newer teambuilder writes `[Ability] @ Item`, with a prompt in brackets for either if unset.
  if ((match = /^(?=[[@])(?:\[([^\]]*)\])? ?(?:@ ?(.*))?$/.exec(text))) {
    return [['Ability', match[1]], ['Item', match[2]]].filter(([, value]) => value && !value.startsWith('('));
  }
  match = /^([^:]+): ?(.*)$/.exec(text);
  const label = match && !COMMENT.test(text) && LABELS.get(Dex.toID(match[1].normalize('NFD')));
  if (!label) return null;
  const value = match[2];
  if (!value) return [];
  if (label === 'EVs' || label === 'IVs') return readSpread(label, value);
  if (label === 'Shiny' || label === 'Gigantamax') return /^(yes|true)$/i.test(value) ? [[label, 'Yes']] : [];
  return /Level|Happiness/.test(label) && !/^\d+$/.test(value) ? null : [[label, value]];
}

// `252 HP / 4 Def`. The newer teambuilder adds the nature, as in `252+ Atk / - SpA (Adamant)`.
function readSpread(label, value) {
  const [, spread, named] = /^(.*?) ?(?:\((\w+)\))?$/.exec(value);
  const amounts = [];
  const marked = {};
  for (const part of spread.split(/[/,]/).map(text => text.trim()).filter(Boolean)) {
    const [, amount, mark, name] = /^(\d*)([+-]?) ?(.*)$/.exec(part);
    const stat = Dex.stats.getID(name) ?? OLD_STAT_NAMES.get(Dex.toID(name));
    if (typeof stat !== 'string' || !(amount || mark)) return null;
    amounts.push(`${amount || 0} ${stat}`);
    marked[mark] = stat;
  }
  const nature = Dex.natures.all().find(x => x.plus && x.plus === marked['+'] && x.minus === marked['-'])?.name ?? named;
  return [[label, amounts.join(' / ')], ...(nature ? [['Nature', nature]] : [])];
}

// Showdown skips a line that it does not know. That suits a note, but not a mistyped move or label.
function meansSomething(text) {
  const value = text.replace(/^[^:]*:|^\d+[.)]/, '').trim();
  const names = word => [Dex.moves, Dex.abilities, Dex.items, Dex.natures, Dex.types].some(table => table.get(word).exists);
  return (
    LABELS.has(Dex.toID(text.split(':')[0])) || names(value) || /^\d+$/.test(value) ||
    /^\w+ /.test(text) && (names(text.replace(/^\w+ /, '')) || Dex.natures.get(text.split(' ')[0]).exists || /^\w+ \d+$/.test(text)) ||
    /^(\w+:? )?\d+ ?(hp|atk|def|sp[acde])\b ?($|\/)/i.test(text)
  );
}

function importSet({name, species, gender, item, details}) {
  const last = wanted => details.findLast(([label]) => label === wanted)?.[1];
  const spell = ([label, value]) => (label === '-' ? `- ${value}` : label === 'Nature' ? `${value} Nature` : `${label}: ${value}`);
  const held = last('Item') ?? item;
  const heading = `${species.replace(/[(|=]/g, '').trim() || '?'}${held ? ` @ ${held.replaceAll('|', '')}` : ''}`;
  const [set] = Teams.import([heading, ...details.filter(([, value]) => value).map(spell)].join('\n'));
  // The importer skips this line, which the teambuilder writes and reads.
  return {...set, name, gender, dynamaxLevel: Math.min(Number(last('Dynamax Level') ?? 10), 10)};
}

module.exports = {readTeams};
