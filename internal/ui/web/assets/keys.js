import {selectNextChange, selectNextLine} from './diff.js';
import {byId, html, show} from './dom.js';
import {selectNextBlock, selectNextChangedBlock, zoomBy, zoomToFit} from './graph.js';
import {toggleTheme} from './header.js';
import {amend, go, route} from './route.js';
import {stepBy} from './timeline.js';

const help = byId('keys');
const symbols = {ArrowLeft: '←', ArrowRight: '→', ArrowUp: '↑', ArrowDown: '↓', Escape: 'Esc'};

const inGraph = () => route.view === 'graph';
const focus = (id) => () => byId(id).focus();
const toggleView = (view) => () => document.querySelector(`#views [data-view="${route.view === view ? '' : view}"]`)?.click();
const step = (distance) => (event) => stepBy(event.shiftKey ? 10 * distance : distance, event.repeat ? amend : go);
const line = (direction) => () => (inGraph() ? selectNextBlock : selectNextLine)(direction);
const change = (direction) => () => (inGraph() ? selectNextChangedBlock : selectNextChange)(direction);

const bindings = [
  ['Previous or next step; ten with Shift', {ArrowLeft: step(-1), ArrowRight: step(1)}],
  ['First or last step', {Home: step(-Infinity), End: step(Infinity)}],
  ['Select the previous or next line or block', {ArrowUp: line(-1), ArrowDown: line(1)}],
  ['Select the previous or next change', {p: change(-1), n: change(1)}],
  ['Enter the selected value’s life, then Tab', {l: () => (document.querySelector('#life .current') ?? document.querySelector('#life a'))?.focus()}],
  ['Search functions, then ↑ ↓ and Enter', {'/': () => byId('search').select()}],
  ['Whole module', {m: () => go({func: '', value: '', view: '', rev: byId('rev').value})}],
  ['Filter by pass', {f: focus('pass')}],
  ['Type a revision', {r: () => byId('rev').select()}],
  ['Compare others with this revision, or stop', {c: () => go({from: route.from ? '' : byId('rev').value})}],
  ['All lines, or just the changes', {a: () => go({view: '', lines: route.lines && !inGraph() ? '' : 'all'})}],
  ['Graph, or IR', {g: toggleView('graph')}],
  ['Source beside the IR, or the changes', {s: toggleView('source')}],
  ['Remarks, or IR', {e: toggleView('remarks')}],
  ['Zoom the graph', {'-': () => zoomBy(0.8), '+': () => zoomBy(1.25), 0: zoomToFit}],
  ['Light or dark', {t: toggleTheme}],
  ['Drop the selection, or leave a field', {Escape: () => go({value: '', line: ''})}],
  ['This list', {'?': () => help.togglePopover()}],
];
const actions = new Map(bindings.flatMap(([, keys]) => Object.entries(keys)));

show(help, html('h2', {}, 'Keys'), html('dl', {}, bindings.map(([meaning, keys]) => [
  html('dt', {}, Object.keys(keys).map((key) => html('kbd', {}, symbols[key] ?? key))), html('dd', {}, meaning)])));

// A drop-down list keeps ↑ and ↓. The page's other keys work straight after a choice, and leave the choice alone.
function ownsKey(target, key) {
  if (target.matches('select')) return ['ArrowUp', 'ArrowDown', 'Escape'].includes(key);
  return target.matches('input:not([type=range])');
}

addEventListener('keydown', (event) => {
  const {target, key} = event;
  if (event.ctrlKey || event.metaKey || event.altKey || (key === 'Escape' && help.matches(':popover-open'))) return;
  if (ownsKey(target, key)) {
    if (key === 'Escape') target.blur();
  } else if (actions.has(key)) {
    event.preventDefault();
    if (target.matches('select')) target.blur();
    actions.get(key)(event);
  }
});
