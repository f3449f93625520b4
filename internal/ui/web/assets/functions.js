// The searchable list of functions.

import {byId, classes, count, html, largest, number, span} from './dom.js';
import {List} from './list.js';
import {sizePlot} from './plot.js';
import {go, link, route} from './route.js';

const search = byId('search');
const order = byId('order');
const list = new List(byId('functions'), 26, drawRow);
const wholeModule = {name: ''};
const orders = {
  size: (a, b) => b.sizes.at(-1) - a.sizes.at(-1) || largest(b.sizes) - largest(a.sizes),
  steps: (a, b) => b.steps - a.steps,
  name: (a, b) => (a.short.toLowerCase() < b.short.toLowerCase() ? -1 : 1),
};

let functions = [];
let byName = new Map();
let current; // the name of the function that is shown
let drawnFor; // all that the rows' links depend on
let cursor = -1; // the row that Enter opens

export const shortName = (name) => byName.get(name)?.short ?? name;

// A timeline opens at its start, unless two revisions are being compared.
const opening = (f) => ({func: f.name, value: '', pass: '', rev: route.from && route.rev, view: f.name && route.view});

function drawRow(f, index) {
  const attributes = {
    class: classes('row', f.name === current && 'current', index === cursor && 'cursor'),
    href: link(opening(f)),
    tabindex: -1,
  };
  if (f.missing) return html('div', {class: 'row faint'}, 'No function matches.');
  if (f === wholeModule) {
    return html('a', attributes, html('strong', {class: 'clip'}, 'Whole module'), span('faint', count(functions.length, 'function')));
  }
  const [first, last] = [f.sizes[0], f.sizes.at(-1)];
  const title = `${f.demangled}\n${number(first)} → ${count(last, 'instruction')} in ${count(f.steps, 'step')}`;
  return html('a', {...attributes, title}, span(classes('clip', !last && 'faint'), f.short), sizePlot(f.sizes), span('figure', last ? number(last) : 'gone'));
}

function filter() {
  const words = search.value.toLowerCase().replace(/^@/, '').split(/\s+/).filter(Boolean);
  const matches = functions.filter((f) => words.every((word) => f.demangled.toLowerCase().includes(word) || f.name.toLowerCase().includes(word)));
  const isExact = (f) => f.short === search.value.trim();
  matches.sort((a, b) => isExact(b) - isExact(a) || orders[order.value](a, b));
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
    list.element.style.height = `${(functions.length + 1) * list.rowHeight + 1}px`;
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
  }
});
