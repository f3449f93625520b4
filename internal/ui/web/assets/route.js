// The view is a function of the URL's query. Every control changes the query, and so Back undoes it.

const parameters = ['store', 'branch', 'func', 'pass', 'from', 'rev', 'alone', 'view', 'lines', 'value', 'line', 'by', 'kind', 'says', 'run'];

// Browsers refuse changes of the URL that come as fast as a held key's.
const urlDelay = 150;

export let route = parse(location.search);
let listener, pending;

function parse(search) {
  const query = new URLSearchParams(search);
  return Object.fromEntries(parameters.map((name) => [name, query.get(name) ?? '']));
}

export const queryString = (values) => '?' + new URLSearchParams(Object.entries(values).filter(([, v]) => v !== '' && v !== undefined));

// link returns the URL of this view with some changes. An empty value removes a parameter.
// Showing a state alone, without its step, does not carry over to another revision, nor a source line to another function.
export const link = (changes = {}) => queryString({...route, ...('rev' in changes && {alone: ''}), ...('func' in changes && {line: ''}), ...changes});

export const go = (changes) => visit(link(changes));

// amend is go without a new entry for Back.
export function amend(changes) {
  route = parse(link(changes));
  pending ??= setTimeout(writeURL, urlDelay);
  listener();
}

function writeURL() {
  pending = void clearTimeout(pending);
  history.replaceState(null, '', link());
}

function visit(search) {
  const before = link();
  if (pending) writeURL();
  route = parse(search);
  if (link() !== before) history.pushState(null, '', link());
  listener();
}

export function onRoute(changed) {
  listener = changed;
  addEventListener('popstate', () => {
    pending = void clearTimeout(pending);
    route = parse(location.search);
    listener();
  });
  addEventListener('click', (event) => {
    const search = event.target.closest('a[href^="?"]')?.getAttribute('href');
    if (!search || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    visit(search);
  });
}
