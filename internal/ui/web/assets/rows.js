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
        if (!line) continue;
        if (line.value && line.text[0] !== ' ') blocks[side] = definedName(line.text);
        Object.assign(line, {number: ++numbers[side], block: blocks[side]});
      }
    }
  }
}

export const lineOf = (row) => row.after ?? row.before;

export const isChange = (item) => item?.row !== undefined && item.row.change !== 'same';

export const differs = (section) => section.added + section.removed + section.changed + section.moved > 0;

// shorten drops the middle of a line whose first mark would otherwise lie beyond a column.
export function shorten(line, row, columns) {
  const {text, marks = []} = line;
  const first = (side) => row[side]?.marks?.[0];
  if (!sides.some((side) => first(side) && Math.min(first(side)[1], first(side)[0] + 12) > columns)) return line;
  const start = text.lastIndexOf(' ', columns / 3) + 1;
  const end = text.lastIndexOf(' ', (marks[0] ?? first('before') ?? first('after'))[0] - columns / 4);
  if (end - start < 8) return line;
  return {text: `${text.slice(0, start)}…${text.slice(end)}`, marks: marks.map((mark) => mark.map((at) => at - (end - start - 1)))};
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
    const kept = keptRows(section, whole, opened);
    for (let i = 0; i < kept.length; ) {
      let end = i;
      while (end < kept.length && !kept[end]) end++;
      if (end - i >= leastGap) {
        items.push({gap: section.rows.slice(i, end), next: section.rows[end]});
        i = end;
      } else {
        items.push({row: section.rows[i++], section});
      }
    }
  }
  return items;
}
