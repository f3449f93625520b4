// Moving through a build: from module to module, and from stage to stage.

import {byId, html, show} from './dom.js';
import {go, link, route} from './route.js';

// More links than this to other stores are left to the list.
const maxLinks = 2;

const chooser = byId('store');

const opening = (store, func = '') => ({store, func, branch: '', pass: '', from: '', rev: '', value: '', view: func && route.view});

// lookElsewhere leaves it to the server to find a function's store.
export const lookElsewhere = (func) => link(opening('', func));

export function showStores({stores}) {
  const stages = Map.groupBy(stores, (s) => s.stages.join(', '));
  const namesakes = Map.groupBy(stores, (s) => `${s.stages} ${s.module}`);
  const nameOf = (s) => (namesakes.get(`${s.stages} ${s.module}`).length > 1 ? s.store : s.module);
  show(chooser, [...stages].map(([label, members]) => html('optgroup', {label}, members.map((s) => html('option', {value: s.store}, nameOf(s))))));
  chooser.hidden = !stores.length;
  chooser.value = route.store;

  const {follows = []} = stores.find((s) => s.store === route.store) ?? {};
  const links = (members, text) => members.length <= maxLinks &&
    members.map((s) => html('a', {class: 'chip stage clip', href: link(opening(s.store, route.func)), title: s.store}, text(s)));
  show(byId('joins'),
    links(stores.filter((s) => follows.includes(s.store)), (s) => `← ${s.stages.at(-1)}: ${s.module}`),
    links(stores.filter((s) => s.follows?.includes(route.store)), (s) => `${s.stages[0]}: ${s.module} →`));
}

chooser.addEventListener('change', () => go(opening(chooser.value)));
