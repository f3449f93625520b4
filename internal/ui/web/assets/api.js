import {queryString, route} from './route.js';

const keptAnswers = 20;
const answers = new Map(); // by URL, the least recently used first

export async function fetchJSON(url) {
  const response = await fetch(url).catch(() => {
    throw new Error('the server does not answer; run sbstore serve again');
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

// ask gives the very same object for a recent question, so a pane can tell that it has nothing to redraw.
export function ask(path, parameters = {}) {
  const url = `api/${path}${queryString({store: route.store, ...parameters})}`;
  let answer = answers.get(url);
  if (!answer) {
    answer = fetchJSON(url);
    answer.catch(() => answers.delete(url));
  }
  answers.delete(url);
  answers.set(url, answer);
  if (answers.size > keptAnswers) answers.delete(answers.keys().next().value);
  return answer;
}

// forgetAnswers may keep the changes of numbered steps, which more steps cannot alter. The page then stays as it is scrolled.
export function forgetAnswers(keepChanges) {
  for (const url of answers.keys()) {
    const isFixed = /^api\/(diff|graph)\?/.test(url) && !/[?&](rev|from)=(?![\d.]+(&|$))/.test(url);
    if (!keepChanges || !isFixed) answers.delete(url);
  }
}

let busyPanes = 0;

// pane returns a function that updates one part of the page. Calls that come
// while it works are merged into one, so a held key queues up nothing.
export function pane(update, fail) {
  let running = false;
  let stale = false;
  return async () => {
    stale = true;
    if (running) return;
    running = true;
    document.body.ariaBusy = ++busyPanes > 0;
    while (stale) {
      stale = false;
      await update().catch(fail);
    }
    running = false;
    document.body.ariaBusy = --busyPanes > 0;
  };
}
