// Turns a comparison into the items of a list: headings, rows, and gaps for what is folded away.

import {definedName} from './highlight.js';

const context = 4;
// A gap hides at least this many rows, and a section no longer than shortSection has none.
const leastGap = 4;
const shortSection = 48;

export const sides = ['before', 'after'];

export const signs = {added: '+', removed: '−', changed: '~', 'moved-from': '↷', 'moved-to': '↳'};

// prepare numbers the lines of each side, and notes the block that each row is in.
export function prepare(sections) {
  for (const section of sections) {
    const numbers = {before: 0, after: 0};
    const blocks = {};
    for (const row of section.rows ?? []) {
      for (const side of sides) {
        const line = row[side];
        if (row.folded) numbers[side] += row.folded;
        if (!line) continue;
        if (line.value && line.text[0] !== ' ') blocks[side] = definedName(line.text);
        if (!row.folded) Object.assign(line, {number: ++numbers[side], block: blocks[side]});
      }
    }
  }
}

export const lineOf = (row) => row.after ?? row.before;

export const isChange = (item) => item?.row !== undefined && item.row.change !== 'same';

// The server folds a function when asked to, since most of a large one is never looked at.
export const isFolded = (section) => Boolean(section?.rows?.some((row) => row.folded));

export const differs = (section) => section.added + section.removed + section.changed + section.moved > 0;

// A cut saves at least this many characters.
const leastCut = 8;

// shorten drops what lies far from the marks of a line that is too long for its columns.
export function shorten({text, marks = []}, columns) {
  if (text.length <= columns || !marks.length) return {text, marks};
  const reach = Math.max(6, Math.floor(columns / 5));
  const kept = [[0, Math.floor(columns / 3)]];
  for (const [start, end] of marks) {
    if (start - reach < kept.at(-1)[1] + leastCut) kept.at(-1)[1] = Math.max(kept.at(-1)[1], end + reach);
    else kept.push([start - reach, end + reach]);
  }
  // The rest of the last line is free.
  const length = kept.reduce((sum, [start, end]) => sum + end - start + 1, 0);
  kept.at(-1)[1] += Math.ceil(length / columns) * columns - length;
  const short = {text: '', marks: []};
  for (const [start, end] of kept) {
    const shift = short.text.length - start;
    short.marks.push(...marks.filter(([at]) => at >= start && at < end).map((mark) => mark.map((at) => at + shift)));
    short.text += text.slice(start, end) + (end < text.length ? '…' : '');
  }
  return short;
}

// keptRows says which rows are near a change, or near one that has been opened.
function keptRows(section, whole, opened) {
  const {rows} = section;
  const kept = new Uint8Array(rows.length).fill(whole || rows.length <= shortSection || !differs(section));
  rows.forEach((row, i) => {
    if (row.change !== 'same' || opened.has(row)) kept.fill(1, Math.max(0, i - context), i + context + 1);
  });
  kept[0] = 1;
  return kept;
}

export function itemsOf(diff, whole, opened) {
  const items = [];
  for (const section of diff.sections) {
    if (!diff.function || !section.function) items.push({heading: section});
    if (!section.rows) continue;
    if (isFolded(section)) {
      let start = 0; // among the rows of the unfolded answer
      section.rows.forEach((row, i) => {
        items.push(row.folded ? {gap: {start, length: row.folded}, next: section.rows[i + 1], section} : {row, section});
        start += row.folded ?? 1;
      });
      continue;
    }
    const kept = keptRows(section, whole, opened);
    for (let i = 0; i < kept.length; ) {
      let end = i;
      while (end < kept.length && !kept[end]) end++;
      if (end - i >= leastGap) {
        items.push({gap: {start: i, length: end - i}, next: section.rows[end], section});
        i = end;
      } else {
        items.push({row: section.rows[i++], section});
      }
    }
  }
  return items;
}
