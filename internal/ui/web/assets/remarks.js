// All the remarks of a function or of the module, with counts and filters.

import {byId, count, html, number, passName, show, span} from './dom.js';
import {shortName} from './functions.js';
import {List} from './list.js';
import {amend, go, link, route} from './route.js';

const [passes, kinds, words] = ['remark-pass', 'remark-kind', 'remark-words'].map(byId);
const list = new List(byId('remark-list'), 24, drawRow);

const total = (remarks) => remarks.reduce((sum, remark) => sum + remark.count, 0);

function drawRow(remark) {
  // An idle run has no step of its own, so its link shows the state that it saw.
  const href = link({view: '', func: remark.function, rev: remark.step, from: '', alone: remark.idle ? 1 : '', pass: '', value: ''});
  return html('a', {class: 'row', href, title: [remark.message, remark.location].filter(Boolean).join('\n')},
    span('step', remark.step), span(`chip ${remark.kind}`, remark.kind), span('clip pass', passName(remark.pass)),
    span('clip words', remark.message), remark.count > 1 && span('figure', `×${number(remark.count)}`),
    span('clip faint place', [remark.location?.replace(/.*[/\\]/, ''), !route.func && shortName(remark.function)].filter(Boolean).join(' in ')));
}

function offer(select, title, remarks, field, chosen, spell = String) {
  const groups = Map.groupBy(remarks, (remark) => remark[field]);
  if (chosen && !groups.has(chosen)) groups.set(chosen, []);
  show(select, html('option', {value: ''}, `${title} (${number(total(remarks))})`),
    [...groups.keys()].sort().map((value) => html('option', {value}, `${spell(value)} (${number(total(groups.get(value)))})`)));
  select.value = chosen;
}

export function showRemarkList({remarks}, view) {
  const wanted = view.says.toLowerCase().split(/\s+/).filter(Boolean);
  const saying = remarks.filter((r) => wanted.every((word) => `${r.message} ${r.location ?? ''}`.toLowerCase().includes(word)));
  const [isBy, isKind] = [(r) => !view.by || r.pass === view.by, (r) => !view.kind || r.kind === view.kind];
  const shown = saying.filter(isBy).filter(isKind);
  offer(passes, 'All passes', saying.filter(isKind), 'pass', view.by, passName);
  offer(kinds, 'All kinds', saying.filter(isBy), 'kind', view.kind);
  words.value = view.says;
  show(byId('remark-count'), remarks.length ? count(total(shown), 'remark') : 'No remarks. sbstore record --remarks keeps them.');
  list.set(shown);
}

passes.addEventListener('change', () => go({by: passes.value}));
kinds.addEventListener('change', () => go({kind: kinds.value}));
words.addEventListener('input', () => amend({says: words.value}));
