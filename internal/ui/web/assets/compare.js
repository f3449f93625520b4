// Two histories side by side: the functions, their aligned runs, and both sides of one run.

import {fetchJSON, pane} from './api.js';
import {byId, classes, count, html, largest, number, passName, show, span} from './dom.js';
import {highlight, maxColumns} from './highlight.js';
import {List} from './list.js';
import {amend, go, link, onRoute, queryString, route} from './route.js';

const sideNames = ['A', 'B'];
const signs = {added: '+', removed: '−'};

const functions = new List(byId('functions'), 27, drawFunction);
const runs = new List(byId('steps'), 27, drawRun);
const lines = new List(byId('diff'), 20, (pair) => html('div', {class: 'pair same'}, pair.map(drawLine)));

let overview, view;

function drawFunction(f) {
  const size = (side) => (f.fates[side] === 'kept' ? number(f.sizes[side]) : f.fates[side]);
  const attributes = {class: classes('row', f.function === view?.function && 'current'), href: link({func: f.function, run: ''}), title: f.demangled};
  return html('a', attributes, span(classes('clip', f.same && 'faint'), f.demangled),
    f.same ? span('faint', 'same') : [span('chip clip changed', passName(f.cause)), span('figure', `${size(0)} · ${size(1)}`)]);
}

const isCause = (index) => view.cause?.function === view.function && view.cause.run === index;

function drawRun(run, index) {
  const step = (side) => span('step', index === 0 ? '0' : run.steps[side] || (run.lacking[side] ? '✕' : '–'));
  return html('a', {class: classes('row', index === view.run && 'current'), href: link({func: view.function, run: index})},
    step(0), step(1), span('clip', passName(run.pass)), isCause(index) && span('chip culprit', 'cause'),
    span(classes('figure', !run.same && 'changed'), run.same ? '=' : run.distance || '≠'));
}

function drawLine(line, side) {
  const place = side ? 'after' : 'before';
  if (!line) return html('div', {class: `side ${place} empty`});
  return html('div', {class: classes('side', place, line.change, line.matters && 'matters'), title: line.text.trim().slice(0, maxColumns)},
    html('span', {class: 'differs', title: line.differs && 'The other side has no line like this'}, line.differs && '≠'),
    span('sign', signs[line.change]), span('text', html('code', {}, highlight(line.text, line.marks))));
}

function listFunctions() {
  const words = byId('search').value.toLowerCase();
  functions.set(overview.functions.filter((f) => f.demangled.toLowerCase().includes(words) || f.function.toLowerCase().includes(words)));
  functions.reveal(functions.items.findIndex((f) => f.function === view?.function));
}

function showOverview() {
  const differing = overview.functions.filter((f) => !f.same).length;
  const only = overview.sides.flatMap(({only}, side) => (only ? `only ${sideNames[side]} runs ${only.join(', ')}` : []));
  const notes = [...(overview.notes ?? []), ...only].join('; ');
  document.title = `${overview.sides.map(({label}) => label).join(' · ')} · sbstore`;
  show(byId('origin'), `${number(differing)} of ${count(overview.functions.length, 'function')} end differently`);
  show(byId('outcome'), html('span', {class: 'clip', title: notes}, notes));
}

function showCause({cause}) {
  if (!cause) return show(byId('cause'), span('faint', view.runs.at(-1).same ? 'It ends the same on both sides.' : 'It ends differently.'));
  const name = passName(cause.pass) + (cause.function && cause.function !== view.function ? ` on ${cause.demangled}` : '');
  const why = [cause.input && 'The difference is already in the input.', cause.evidence].filter(Boolean).join(' ');
  show(byId('cause'), span('chip culprit', cause.sure ? 'cause' : 'likely cause'),
    cause.run < 0 ? name : html('a', {href: link({func: cause.function, run: cause.run})}, name), html('span', {class: 'clip faint', title: why}, why));
}

function showRun() {
  const run = view.runs[view.run];
  const state = (side) => (view.run === 0 ? 'the input' : run.steps[side] ? `step ${run.steps[side]}` : run.lacking[side] ? 'lacks this run' : 'no change');
  show(byId('title'), span('pass', run.pass), ' on ', view.demangled);
  show(byId('sides'), overview.sides.map(({label, command}, side) => html('span', {class: 'clip', title: command}, `${sideNames[side]}  ${label}: ${state(side)}`)));
  showCause(view);
  runs.set(view.runs);
  runs.reveal(view.run);
  lines.content.style.width = `calc(50% + ${Math.min(maxColumns, largest(view.lines.flat().map((line) => line?.text.length ?? 0))) + 8}ch)`;
  const first = (test) => view.lines.findIndex((pair) => pair.some((line) => line && test(line)));
  lines.set(view.lines, [first((line) => line.matters), first((line) => line.change !== 'same'), first((line) => line.differs), 0].find((at) => at >= 0));
  show(byId('remarks'), view.remarks.map((list) => html('ul', {}, [...new Set(list)].map((text) => html('li', {}, text)))));
  byId('remarks').hidden = !view.remarks.some(Boolean);
}

function notify(message) {
  show(byId('notice'), message && html('p', {class: 'message'}, message));
  byId('notice').hidden = !message;
  byId('compared').hidden = Boolean(message);
}

const update = pane(async () => {
  if (!overview) {
    overview = await fetchJSON('api/compare');
    showOverview();
    listFunctions();
  }
  if (!overview.functions.length) return notify('Neither side ends with a function.');
  view = await fetchJSON(`api/compare/run${queryString({func: route.func, run: route.run})}`);
  notify('');
  listFunctions();
  showRun();
}, (error) => notify(error.message));

function move(by, change) {
  const run = Number(route.run || view?.run) + by;
  if (view?.runs[run]) change({func: view.function, run});
}

byId('previous').addEventListener('click', () => move(-1, go));
byId('next').addEventListener('click', () => move(1, go));
byId('search').addEventListener('input', () => overview && listFunctions());
addEventListener('keydown', (event) => {
  const by = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  if (!by || event.target.matches('input') || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  move(by, event.repeat ? amend : go);
});

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
onRoute(update);
update();
