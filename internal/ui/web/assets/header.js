// The bar at the top, and the page that introduces a store.

import {byId, count, html, number, passName, show, span} from './dom.js';
import {shortName} from './functions.js';
import {go, link, route} from './route.js';

const branches = byId('branch');
const [from, rev] = [byId('from'), byId('rev')];

let summary;

// The pass that died made no step, so its link shows the state that it was given.
export const deathLink = (head, failed) => link({func: failed?.function, from: '', rev: head, alone: 1, pass: '', value: '', view: ''});

function outcomeOf({outcome, head, failed_in: failed}) {
  if (failed) {
    return html('a', {class: 'chip died', href: deathLink(head, failed)}, `died in ${passName(failed.pass)}`, failed.function && ` on ${shortName(failed.function)}`);
  }
  return outcome !== 'finished' && span(`chip ${outcome === 'failed' ? 'died' : 'changed'}`, outcome);
}

export function showHeader(answer, view, trouble) {
  const branch = answer.branches.find(({name}) => name === (view.branch || answer.branch));
  if (answer !== summary) {
    summary = answer;
    show(byId('origin'), !summary.key && (summary.module || summary.store), span('faint', '  ', summary.tool));
    show(branches, summary.branches.map(({name}) => html('option', {value: name}, name))).hidden = summary.branches.length < 2;
    show(byId('refs'), [{name: 'base'}, {name: 'head'}, ...summary.tags, ...summary.branches].map(({name}) => html('option', {value: name})));
  }
  branches.value = branch?.name;
  const warn = (text, title) => html('span', {class: 'chip died', title}, text);
  show(byId('outcome'), branch && outcomeOf(branch), summary.warning && warn('the last steps may be lost', summary.warning),
    summary.unrecorded?.includes('link') && span('chip changed', 'stops before link time'), trouble && warn('waiting for the server', trouble));
}

let typedAt; // the route during which a revision was last typed

// showRevisions leaves alone what is being typed.
export function showRevisions(view) {
  if (typedAt === route) return;
  from.value = view.from;
  rev.value = view.rev;
}

export function overview(answer) {
  const {head} = answer.branches.find(({name}) => name === branches.value) ?? answer.branches[0];
  const identity = {exact: 'exact', inferred: 'inferred from names, structure and operands'}[answer.identity];
  const facts = {Store: answer.store, Tool: answer.tool, Command: answer.command, Stages: answer.stages.join(', '), Identity: identity, Warning: answer.warning};
  return html('div', {class: 'overview'},
    html('h2', {}, answer.module || answer.store),
    html('p', {class: 'faint'}, `${count(answer.steps, 'step')}, ${number(answer.events)} events`),
    html('dl', {}, Object.entries(facts).map(([name, fact]) => fact && [html('dt', {}, name), html('dd', {}, fact)])),
    html('p', {}, 'Choose a function on the left, or press ', html('kbd', {}, '→'), ' to walk through the whole module. ', html('kbd', {}, '?'), ' lists the keys.'),
    head > 0 && html('p', {class: 'actions'},
      html('a', {href: link({rev: head})}, 'Go to the last step'), html('a', {href: link({from: 0, rev: head})}, 'Compare the input with the output')));
}

export function toggleTheme() {
  const {dataset} = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.theme = dataset.theme = isDark ? 'light' : 'dark';
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
byId('theme').addEventListener('click', toggleTheme);
branches.addEventListener('change', () => go({branch: branches.value, rev: summary.branches[branches.selectedIndex].head, from: '', value: ''}));
byId('revisions').addEventListener('input', () => (typedAt = route));
byId('revisions').addEventListener('submit', (event) => {
  event.preventDefault();
  document.activeElement.blur();
  go({from: from.value.trim(), rev: rev.value.trim()});
});
