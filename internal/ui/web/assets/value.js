// The selected value: its operands, users, blame and life.

import {byId, classes, html, number, passName, show, span} from './dom.js';
import {shortName} from './functions.js';
import {highlight} from './highlight.js';
import {link} from './route.js';

// A longer list is cut, and says so.
const maxRows = 400;

const pane = byId('value');
const words = {'use-set': 'operand', reshape: 'flags or type', attach: 'metadata'};

const code = (text) => html('code', {class: 'clip', title: text}, highlight(text));

const closer = () => html('a', {class: 'close', href: link({value: ''}), title: 'Close (Esc)', 'aria-label': 'Close'}, '×');

function listOf(items, draw) {
  if (!items.length) return html('p', {class: 'faint'}, 'None');
  return [items.slice(0, maxRows).map(draw), items.length > maxRows && html('p', {class: 'faint'}, `and ${number(items.length - maxRows)} more`)];
}

const drawRelative = ({value, text}) => html(value ? 'a' : 'div', {class: 'row', href: value && link({value})}, code(text));

function drawStamp(verb, stamp) {
  if (!stamp) return [];
  const href = link({rev: stamp.step, from: ''});
  return span('stamp', span('faint', verb), html('a', {href}, stamp.step ? `${stamp.step} ${passName(stamp.pass)}` : 'base'));
}

const drawPlace = ({where, source, inlined_at: calls = []}) =>
  where && html('span', {class: 'clip faint where', title: [source, ...calls].join('\ninlined at ')}, where);

function drawEntry(entry, value, diff) {
  const href = link({rev: entry.step, from: '', func: entry.function ?? diff.function, value: entry.value ?? value});
  const detail = [
    entry.kind === 'move' && entry.block && `to ${entry.block}`,
    entry.function && entry.function !== diff.function && `in ${shortName(entry.function)}`,
  ];
  const isCurrent = entry.step === diff.step.step;
  return html('a', {class: classes('row', entry.role, isCurrent && 'current'), href, title: entry.was && `was ${entry.was}`},
    span('step', entry.step),
    span('clip pass', passName(entry.pass)),
    span('kind', span(`chip ${entry.kind}`, words[entry.kind] ?? entry.kind.replace('-', ' '))),
    code(entry.text),
    span('clip faint detail', detail.filter(Boolean).join(' · ')), drawPlace(entry),
    entry.inferred && html('span', {class: 'chip', title: entry.inferred}, 'inferred'));
}

export function showValue(answer, diff) {
  const {value, at, text, operands, users, created, changed, life} = answer;
  const place = at === diff.after ? '' : at ? 'gone after this change' : 'not in this revision';
  const scrolled = pane.dataset.value === value ? byId('life')?.scrollTop : undefined;
  pane.hidden = false;
  pane.dataset.value = value;
  show(pane,
    html('div', {class: 'bar'}, span('chip', value), text && code(text), place && span('chip removed', place), drawPlace(answer),
      span('blame', drawStamp('created', created), drawStamp('last changed', changed)), closer()),
    html('div', {id: 'relatives'},
      at && [html('h2', {}, 'Operands'), html('div', {id: 'operands'}, listOf(operands, drawRelative))],
      at && [html('h2', {}, 'Users'), html('div', {id: 'users'}, listOf(users, drawRelative))]),
    html('div', {id: 'life'}, html('h2', {}, 'Life'), listOf(life, (entry) => drawEntry(entry, value, diff))));
  if (scrolled) byId('life').scrollTop = scrolled;
  pane.querySelector('.current')?.scrollIntoView({block: scrolled === undefined ? 'center' : 'nearest'});
}

export function failValue(error) {
  pane.hidden = false;
  show(pane, html('div', {class: 'bar'}, span('blame removed', error.message), closer()));
}

export const hideValue = () => (pane.hidden = true);
