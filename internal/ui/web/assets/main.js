// Joins the route to the panes: each asks the server for what it shows, so a slow one holds up no other.

import {ask, pane} from './api.js';
import {revealSelected, showDiff, showRelatives} from './diff.js';
import {byId, html, show} from './dom.js';
import {showFunctions} from './functions.js';
import {revealFocus, showGraph} from './graph.js';
import {overview, showHeader, showRevisions} from './header.js';
import './keys.js';
import {showRemarkList} from './remarks.js';
import {amend, link, onRoute, route} from './route.js';
import {revealLinked, showSource} from './source.js';
import './splitters.js';
import {showHeading, showRemarks} from './step.js';
import {showStores} from './stores.js';
import {isReady, onSummary, summary, trouble} from './summary.js';
import {failTimeline, markStep, redrawSteps, showTimeline, stepAfter} from './timeline.js';
import {failValue, hideValue, showValue} from './value.js';

const askSteps = ({branch, func}, pass) => ask('steps', {branch, func, pass});
const askDiff = ({branch, func, from, rev, lines}, fold = 1) => ask('diff', {branch, func, from, rev, ...(lines !== 'all' && {brief: 1, fold})});
const askValue = ({branch, func, from, rev, value}) => ask('value', {branch, func, from, rev, value});
const askGraph = ({branch, func, from, rev, value}) => ask('graph', {branch, func, from, rev, value});

// currentView is the route with its revision filled in: a function opens at its first step, the module at the base.
async function currentView() {
  const view = route;
  if (view.rev) return view.alone ? {...view, from: view.rev} : view;
  const first = (view.func || view.pass) && (await askSteps(view, view.pass)).steps.find(({step}) => step > 0);
  return {...view, rev: String(first?.step ?? 0)};
}

const stepsAhead = 4;
let askingSteps = Promise.resolve(); // the timeline, which says what comes next
let askingAhead; // the view that it is for

// askAhead has the next few steps ready, one at a time. If one fails, so will the real question, which says why.
async function askAhead(view, step) {
  askingAhead = view;
  for (let i = 0, rev = stepAfter(step); i < stepsAhead && rev && askingAhead === view; i++, rev = stepAfter(rev)) {
    await askDiff({...view, rev}).catch(() => {});
  }
}

function stage(id) {
  for (const child of byId('stage').children) child.hidden = child.id !== id;
  return byId(id);
}

const tell = (message, ...more) => show(stage('notice'), html('p', {class: 'message'}, message), more);

async function updateChange() {
  showRevisions(route);
  const asked = route;
  const view = await currentView();
  const diff = await askDiff(view);
  // Where there is a choice the URL names the branch, so that a link outlasts a switch of the store's current one.
  if (asked === route && summary.branches.length > 1 && diff.branch !== view.branch) amend({branch: diff.branch});
  showRevisions({...view, from: asked.from});
  showHeading(diff, view, summary);
  showRemarks(diff, view);
  if (view.view === 'remarks') {
    const remarks = await ask('remarks', {branch: view.branch, func: view.func});
    stage('remarked');
    if (asked === route) showRemarkList(remarks, view);
  } else if (diff.absent) {
    tell(diff.absent);
  } else if (view.view === 'graph') {
    await askGraph(view).then((graph) => stage('drawing') && showGraph(graph, view), (error) => tell(error.message));
  } else if (view.view === 'source') {
    const asking = ask('source', {branch: view.branch, func: view.func, from: view.from, rev: view.rev});
    await asking.then((source) => stage('sourced') && showSource(source, view, diff), (error) => tell(error.message));
  } else if (diff.sections.length) {
    const wasHidden = byId('compared').hidden;
    stage('compared');
    await showDiff(diff, view, wasHidden, () => askDiff(view, ''));
    if (view.func && !view.alone) askingSteps.then(() => asked === route && askAhead(view, diff.step.step));
  } else if (diff.after === '0' && !view.from) {
    show(stage('notice'), overview(summary));
  } else {
    tell(diff.before === diff.after ? 'Choose a function to see it in this state.' : 'The IR is the same on both sides.');
  }
}

const start = {branch: '', func: '', pass: '', from: '', rev: '', value: '', view: ''};

function failChange(error) {
  for (const id of ['counts', 'views']) show(byId(id));
  show(byId('title'), 'Nothing to show');
  byId('remarks').hidden = true;
  tell(error.message, html('p', {}, html('a', {href: summary && isReady() ? link(start) : '?'}, 'Start over')));
}

async function updateTimeline() {
  const view = await currentView();
  const shown = Promise.all([askSteps(view), askSteps(view, view.pass)]).then((answers) => showTimeline(...answers));
  askingSteps = shown.catch(() => {});
  await shown;
  const step = /^\d+$/.test(view.rev) ? Number(view.rev) : (await askDiff(view).catch(() => null))?.step.step;
  if (step !== undefined) markStep(step);
}

async function updateValue() {
  const asked = route;
  if (!asked.value) return hideValue();
  const view = await currentView();
  const [value, diff] = await Promise.all([askValue(view), askDiff(view)]);
  if (asked !== route) return;
  if (value.value !== view.value) return amend({value: value.value});
  const opens = byId('value').hidden;
  showValue(value, diff);
  showRelatives(value);
  if (opens) ({graph: revealFocus, source: revealLinked}[view.view] ?? revealSelected)(); // the pane may have covered it
}

let listed;

async function updateFunctions() {
  const view = route;
  const answer = await ask('functions', {branch: view.branch});
  const isKnown = !view.func || answer.functions.some(({name}) => name === view.func);
  showFunctions(answer, isKnown ? view.func : (await currentView().then(askDiff).catch(() => null))?.function);
  if (answer !== listed) {
    listed = answer;
    redrawSteps();
    update(); // the other panes can now demangle
  }
}

const panes = [
  pane(updateChange, failChange),
  pane(updateTimeline, failTimeline),
  pane(updateValue, failValue),
  pane(updateFunctions, () => {}), // what fails here fails the change as well, which says so
  pane(async () => route.store && showStores(await ask('stores', {store: ''})), () => {}),
];

function update() {
  if (!isReady()) return trouble && failChange(new Error(trouble));
  showHeader(summary, route, trouble);
  for (const updatePane of panes) updatePane();
}

onRoute(update);
onSummary(update);
update();
