// The list of steps, its filter, and moving among them.

import {byId, classes, count, html, number, passName, show, span} from './dom.js';
import {shortName} from './functions.js';
import {deathLink} from './header.js';
import {List} from './list.js';
import {amend, go, link, route} from './route.js';
import {drawScrubber, onScrub, placeNeedle} from './scrubber.js';
import {summary} from './summary.js';

const passes = byId('pass');
const list = new List(byId('steps'), 24, drawRow);
const maxFindings = 4;
const verdicts = ['good', 'bad', 'skip'];

let all = {steps: [], marks: []};
let chosen = all; // those that the filter lets through
let findingsFor;
let currentStep = 0;
let drawnFor; // all that the rows' links depend on

// indexAt returns the place of the last step that is not after a number, or -1.
const indexAt = (steps, step) => steps.findLastIndex((s) => s.step <= step);

const moveTo = (rev) => ({rev, view: route.view === 'remarks' ? '' : route.view});

function chip(mark) {
  const text = {fork: `⑂ ${mark.text}`, died: 'died', tag: mark.text, branch: mark.text, stage: mark.text}[mark.kind] ?? mark.kind;
  return html('span', {class: `chip clip ${mark.kind}`, title: `${mark.kind}: ${mark.text}`}, text);
}

function drawRow({step, marks, lone}) {
  const attributes = {class: 'row', tabindex: -1};
  if (lone) {
    const failed = summary.branches.find(({name}) => name === (route.branch || summary.branch))?.failed_in;
    const elsewhere = {fork: {branch: lone.text}, culprit: {func: ''}, suspect: {func: ''}, wrong: {func: ''}}[lone.kind];
    const href = lone.kind === 'died' ? deathLink(lone.step, failed) : link({rev: lone.step, from: '', ...elsewhere});
    const detail = lone.kind === 'fork' ? 'forks here' : !verdicts.includes(lone.kind) && !['tag', 'branch'].includes(lone.kind) && lone.text;
    return html('a', {...attributes, href, title: lone.text}, span('step', lone.step), chip(lone), span('clip faint', detail));
  }
  attributes['data-step'] = step.step;
  attributes.class = classes('row', step.step === currentStep && 'current', step.reverted && 'undone');
  const subject = !route.func && step.function && shortName(step.function);
  return html('a', {...attributes, href: link(moveTo(step.step)), title: [step.pass, subject].filter(Boolean).join(' on ')},
    span('step', step.step),
    span('clip', span('pass', step.step ? passName(step.pass) : 'base'), ' ', span('faint', subject)),
    marks?.map(chip),
    step.reverted && span('chip reverted', 'reverted'),
    step.growth !== 0 && span(`figure ${step.growth > 0 ? 'added' : 'removed'}`, step.growth > 0 ? '+' : '−', number(Math.abs(step.growth))));
}

// A mark stands on its step's row if it has one, and otherwise alone. Of the
// verdicts on steps that are not listed, only those beside a change of verdict do.
function rowsOf({steps, marks}) {
  const rows = new Map(steps.map((step) => [step.step, {step}]));
  const tested = marks.filter((mark) => verdicts.includes(mark.kind));
  const dull = new Set(tested.filter((mark, i) => [tested[i - 1], tested[i + 1]].every((next) => !next || next.kind === mark.kind)));
  const lone = [];
  for (const mark of marks) {
    const row = rows.get(mark.step);
    if (row && mark.kind !== 'died' && mark.kind !== 'fork') (row.marks ??= []).push(mark);
    else if (!dull.has(mark)) lone.push({lone: mark});
  }
  return [...rows.values(), ...lone].sort((a, b) => (a.step ?? a.lone).step - (b.step ?? b.lone).step);
}

function listPasses() {
  const runs = new Map();
  for (const {pass} of all.steps.slice(1)) runs.set(pass, (runs.get(pass) ?? 0) + 1);
  const selected = route.pass && (chosen.steps[0]?.pass ?? route.pass);
  if (selected && !runs.has(selected)) runs.set(selected, 0);
  show(passes, html('option', {value: ''}, 'All passes'),
    [...runs.keys()].sort().map((pass) => html('option', {value: pass}, `${passName(pass)} (${number(runs.get(pass))})`)));
  passes.value = selected;
}

export function showTimeline(allSteps, chosenSteps) {
  if (allSteps === all && chosenSteps === chosen) return;
  const grown = allSteps.steps.length > all.steps.length && allSteps.steps[all.steps.length - 1]?.step === all.steps.at(-1)?.step && all.steps.length > 1;
  [all, chosen] = [allSteps, chosenSteps];
  const total = count(all.steps.length - 1, 'step');
  show(byId('step-count'), chosen === all ? total : `${number(chosen.steps.length)} of ${total}`);
  listPasses();
  list.set(rowsOf(chosen));
  drawScrubber(all, chosen === all ? [] : chosen.steps);
  showFindings();
  if (!grown) revealCurrent();
}

// showFindings names what a bisection or a check found, and where each later stage starts.
function showFindings() {
  findingsFor = route.func;
  const words = {culprit: 'bisect: step', suspect: 'bisect suspects step', wrong: 'wrong: step'};
  const found = all.marks.filter(({kind}) => words[kind] || kind === 'stage').slice(0, maxFindings);
  const passOf = (step) => passName(all.steps.find((s) => s.step === step)?.pass ?? '');
  show(byId('findings'), found.map(({step, kind, text}) => {
    const href = link({rev: step, from: '', pass: '', value: '', func: passOf(step) ? route.func : ''});
    return html('a', {class: `chip clip ${kind}`, href, title: text}, kind === 'stage' ? `${text} starts at step ${step}` : `${words[kind]} ${step} ${passOf(step)}`);
  })).hidden = !found.length;
}

export function failTimeline(error) {
  all = chosen = {steps: [], marks: []};
  list.set([]);
  listPasses();
  show(byId('step-count'), html('span', {class: 'removed', title: error.message}, 'No such steps'));
}

const revealCurrent = () => list.reveal(list.items.findLastIndex((row) => row.step?.step <= currentStep));

export const redrawSteps = () => list.set();

export function markStep(step) {
  const moved = step !== currentStep;
  currentStep = step;
  const links = link(moveTo(''));
  if (drawnFor !== links) list.set();
  if (route.func !== findingsFor) showFindings();
  drawnFor = links;
  for (const row of list.rows.children) row.classList.toggle('current', row.dataset.step === String(step));
  if (moved) revealCurrent();
  placeNeedle(indexAt(all.steps, step));
}

export const stepAfter = (step) => chosen.steps[indexAt(chosen.steps, step) + 1]?.step;

// stepBy goes by the route where it can, which is ahead of the page while a key is held.
export function stepBy(distance, navigate = go) {
  const from = /^\d+$/.test(route.rev) ? Number(route.rev) : currentStep;
  const at = indexAt(chosen.steps, from);
  const between = distance < 0 && chosen.steps[at]?.step !== from;
  const target = chosen.steps[Math.max(0, Math.min(at + distance + between, chosen.steps.length - 1))];
  if (target && (target.step - from) * distance > 0) navigate(moveTo(target.step));
}

// Under a filter, a place on the strip means the nearest step that passes it.
onScrub((index, isFirst) => {
  const at = indexAt(chosen.steps, all.steps[index]?.step);
  const distance = ({step}) => Math.abs(indexAt(all.steps, step) - index);
  const [target] = chosen.steps.slice(Math.max(0, at), at + 2).sort((a, b) => distance(a) - distance(b));
  if (target) (isFirst ? go : amend)(moveTo(target.step));
});
list.onResize = revealCurrent;
passes.addEventListener('change', () => go({pass: passes.value}));
byId('previous').addEventListener('click', () => stepBy(-1));
byId('next').addEventListener('click', () => stepBy(1));
