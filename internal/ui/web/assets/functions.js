// The searchable list of functions.

import {byId, classes, count, html, largest, number, span} from './dom.js';
import {List} from './list.js';
import {sizePlot} from './plot.js';
import {go, link, route} from './route.js';
import {lookElsewhere} from './stores.js';

const search = byId('search');
const order = byId('order');
const list = new List(byId('functions'), 26, drawRow);
const wholeModule = {name: ''};
const growth = (f) => f.sizes.at(-1) - f.sizes[0];
const orders = {
  size: (a, b) => b.sizes.at(-1) - a.sizes.at(-1) || largest(b.sizes) - largest(a.sizes),
  growth: (a, b) => growth(b) - growth(a),
  steps: (a, b) => b.steps - a.steps,
  name: (a, b) => a.title.localeCompare(b.title),
};

let functions = [];
let byName = new Map();
let current; // the name of the function that is shown
let drawnFor; // all that the rows' links depend on
let cursor = -1; // the row that Enter opens

list.heightOf = (f) => (f.detail ? 38 : list.rowHeight);

export const shortName = (name) => byName.get(name)?.title ?? name;

// longName is the demangled name if that fits in a heading.
export function longName(name, demangled) {
  const f = byName.get(name);
  return !f || demangled.length <= 48 ? demangled : [f.title, f.detail].filter(Boolean).join(' ');
}

// A timeline opens at its start, unless two revisions are being compared.
const opening = (f) => ({func: f.name, value: '', pass: '', rev: route.from && route.rev, view: f.name && route.view});

// A title that does not fit loses its scope first.
function drawTitle(title) {
  const [, scope, name] = title.match(/^(.*::)?(.*)$/s);
  return span('title', scope && span('clip faint', scope), span('clip', name));
}

function drawRow(f, index) {
  const attributes = {
    class: classes('row', f.name === current && 'current', index === cursor && 'cursor'),
    href: link(opening(f)),
    tabindex: -1,
  };
  if (f.missing && route.store) return html('a', {...attributes, href: lookElsewhere(search.value.trim())}, 'Not here. Look in the other modules');
  if (f.missing) return html('div', {class: 'row faint'}, 'No function matches.');
  if (f === wholeModule) {
    return html('a', attributes, html('strong', {class: 'clip'}, 'Whole module'), span('faint', count(functions.length, 'function')));
  }
  const [first, last] = [f.sizes[0], f.sizes.at(-1)];
  const title = `${f.demangled}\n${number(first)} → ${count(last, 'instruction')} in ${count(f.steps, 'step')}`;
  const figure = order.value === 'growth' ? growth(f).toLocaleString('en', {signDisplay: 'exceptZero'}) : last ? number(last) : 'gone';
  return html('a', {...attributes, title},
    span(classes('clip', !last && 'faint'), drawTitle(f.title), f.detail && span('clip faint detail', f.detail)), sizePlot(f.sizes), span('figure', figure));
}

const squeeze = (text) => text.replace(/\s|\[abi:\w+\]/g, '');

// fit is lower the more exactly a query names a function, in the order in which --func tries the spellings.
function fit(f, query) {
  const [demangled, signature, short] = f.spellings;
  const fits = [
    f.name === query, demangled === query, demangled.endsWith(query) && query.startsWith(short.split('::')[0]) && query.includes('('),
    query.includes('<') && demangled.includes(`${query}(`), signature === query, short === query, short.endsWith(`::${query}`), true,
  ];
  return fits.indexOf(true);
}

function filter() {
  const query = search.value.trim().replace(/^@"(.*)"$|^@/, '$1');
  const words = query.split(/\s+/).map((word) => squeeze(word).toLowerCase()).filter(Boolean);
  const matches = functions.filter((f) => words.every((word) => f.text.includes(word)));
  const fits = new Map(matches.map((f) => [f, f.name === query ? -1 : fit(f, squeeze(query))]));
  matches.sort((a, b) => fits.get(a) - fits.get(b) || orders[order.value](a, b));
  if (!words.length) matches.unshift(wholeModule);
  list.set(matches.length ? matches : [{missing: true}]);
}

export function showFunctions(answer, name) {
  const moved = name !== current || !functions.length;
  current = name;
  const links = link({rev: route.from && route.rev, value: '', pass: ''});
  if (answer.functions === functions) {
    if (moved || links !== drawnFor) list.set();
  } else {
    functions = answer.functions;
    byName = new Map(functions.map((f) => [f.name, f]));
    for (const f of functions) {
      f.spellings = [f.demangled, f.signature, f.short].map(squeeze);
      f.text = [f.name, ...f.spellings].join('\n').toLowerCase();
    }
    list.element.style.setProperty('--whole-height', `${functions.reduce((sum, f) => sum + list.heightOf(f), list.rowHeight + 1)}px`);
    filter();
  }
  drawnFor = links;
  if (moved) list.reveal(list.items.findIndex((f) => f.name === current));
}

function restart() {
  cursor = search.value ? 0 : -1;
  list.element.scrollTop = 0;
  filter();
}

search.addEventListener('input', restart);
order.addEventListener('change', restart);
search.addEventListener('keydown', (event) => {
  const move = {ArrowDown: 1, ArrowUp: -1}[event.key];
  const chosen = list.items[cursor];
  if (move) {
    event.preventDefault();
    cursor = Math.max(0, Math.min(cursor + move, list.items.length - 1));
    list.set();
    list.reveal(cursor);
  } else if (event.key === 'Enter' && chosen && !chosen.missing) {
    search.blur();
    go(opening(chosen));
  } else if (event.key === 'Enter') {
    list.rows.querySelector('a')?.click();
  }
});
