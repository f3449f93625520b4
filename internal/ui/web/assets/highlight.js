// Colours for a line of IR. It goes by the look of tokens, so an unknown opcode needs nothing new.

import {classes, span} from './dom.js';

// A global's initializer can run to megabytes.
export const maxColumns = 2000;

const name = String.raw`(?:"[^"]*"|[-\w$.]+)`;
const tokens = new RegExp([
  `(?<label>^${name}:)`,
  `(?<local>%${name})`,
  `(?<global>[@$]${name})`,
  String.raw`(?<meta>[!#][-\w$.]+|;.*)`,
  '(?<literal>c?"[^"]*"|-?\\d[\\w.+-]*|(?:true|false|null|undef|poison|zeroinitializer)\\b)',
  String.raw`(?<type>(?:i\d+|ptr|void|half|bfloat|float|double|fp128|x86_fp80|label|metadata|token)\b)`,
  String.raw`(?<word>[\w.]+)`,
].join('|'), 'g');

// These may stand before a machine instruction's opcode.
const machineFlags = /^(renamable|dead|undef|early|clobber|frame|setup|destroy|n[su]w|exact|disjoint|nofpexcept)$/;

// definedName returns how users spell the value that a line defines, if it defines one.
export function definedName(text) {
  const [, result, label] = text.match(new RegExp(`^(?: *(%${name}) = |(${name}):)`)) ?? [];
  return result ?? (label && `%${label}`);
}

// highlight marks the tokens that lie in ranges, and those that spell the selected value.
export function highlight(text, marks = [], selected = '') {
  const shown = text.slice(0, maxColumns);
  const nodes = [];
  let at = 0;
  let seenOpcode = false;
  const add = (end, kind) => {
    while (at < end) {
      const mark = marks.find(([, stop]) => stop > at);
      const marked = mark?.[0] <= at;
      const stop = Math.min(end, mark?.[marked ? 1 : 0] ?? end);
      const piece = shown.slice(at, stop);
      nodes.push(kind || marked ? span(classes(kind, marked && 'mark'), piece) : piece);
      at = stop;
    }
  };
  for (const match of shown.matchAll(tokens)) {
    let kind = Object.keys(match.groups).find((group) => match.groups[group]);
    if (kind === 'word') kind = seenOpcode || machineFlags.test(match[0]) ? '' : 'opcode';
    seenOpcode ||= kind === 'type' || (kind === 'opcode' && !match[0].endsWith('tail'));
    add(match.index, '');
    add(match.index + match[0].length, classes(kind, match[0] === selected && 'same-value'));
  }
  add(shown.length, '');
  return text.length > maxColumns ? [nodes, span('faint', ' … sbstore show prints the rest')] : nodes;
}
