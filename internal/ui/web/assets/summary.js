// Follows the store that the route names, while it is written, tagged, bisected or replaced.

import {fetchJSON, forgetAnswers} from './api.js';
import {amend, queryString, route} from './route.js';

const pollInterval = 2000;

export let summary;
// trouble says why the last poll failed, if it did.
export let trouble = '';
let listener, timer;

async function fetchSummary() {
  const ask = (parameters) => fetchJSON(`api/summary${queryString(parameters)}`);
  const answer = await ask({store: route.store});
  // In a build, a link may name a function and leave it to the server to find its store.
  return answer.key && !route.store && route.func ? ask({func: route.func}).catch(() => answer) : answer;
}

async function poll() {
  clearTimeout(timer);
  const [asked, hadTrouble] = [route.store, trouble];
  let changed = false;
  try {
    const latest = !summary || !isCurrent() || !document.hidden ? await fetchSummary() : summary;
    if (asked !== route.store) return; // a later poll is under way
    trouble = '';
    changed = JSON.stringify(latest) !== JSON.stringify(summary) || !isCurrent();
    if (changed) take(latest);
  } catch (error) {
    trouble = error.message;
  }
  if (changed || trouble !== hadTrouble) listener();
  clearTimeout(timer);
  timer = setTimeout(poll, pollInterval);
}

function take(latest) {
  const isReplaced = summary && latest.key === summary.key && latest.id !== summary.id;
  forgetAnswers(latest.id === summary?.id);
  summary = latest;
  // The numbers of steps and values mean nothing in another history.
  const dropped = isReplaced && {branch: '', pass: '', from: '', rev: '', value: ''};
  if (isReplaced || !isCurrent()) amend({store: latest.key, ...dropped});
}

const isCurrent = () => (summary.key ?? '') === route.store;

let pollingFor;

// isReady reports whether the summary is of the route's store. If not, it asks for that one.
export function isReady() {
  if (summary && isCurrent()) {
    pollingFor = undefined;
    return true;
  }
  if (pollingFor !== route.store) {
    pollingFor = route.store;
    poll();
  }
  return false;
}

export const onSummary = (changed) => (listener = changed);
