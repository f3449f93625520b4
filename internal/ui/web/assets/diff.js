// The IR before and after, side by side.

import {byId, classes, count, html, largest, show, span, svg} from './dom.js';
import {definedName, highlight, maxColumns} from './highlight.js';
import {List} from './list.js';
import {amend, go, link, route} from './route.js';
import {isChange, isFolded, itemsOf, lineOf, prepare, shorten, sides, signs} from './rows.js';
import {countsOf, stateName} from './step.js';

const rowHeight = 20;
const gutter = 28;
// A side has this many characters before its text.
const margin = 9;
// A comment on a changed line is cut to this many lines.
const commentLines = 2;

const list = new List(byId('diff'), rowHeight, drawItem);
list.heightOf = ({row}) => rowHeight * Math.max(1, ...sides.map((side) => (wraps(row) ? Math.ceil(wrapped(row[side]).length / columns) : 1)));
list.onResize = () => list.element.offsetParent && columns !== measureColumns() && layOut();
const arrows = list.rows.appendChild(svg('svg', {class: 'arrows', 'aria-hidden': 'true'}));

let diff = {sections: []};
let asked; // the answer that diff is, or is the unfolded form of
let askUnfolded;
let whole = false;
let columns = 1; // that a side has room for
let opened = new Set(); // rows that stay unfolded
let placeOf = new Map(); // of each row among the items
let moves = []; // as pairs of places
let selected = {}; // the value, its rows, and its name on each side
let related = new Map(); // its operands and users

function measureColumns() {
  const probe = list.rows.appendChild(html('code', {style: {width: '100ch'}}));
  const characterWidth = probe.getBoundingClientRect().width / 100;
  probe.remove();
  return Math.max(16, Math.floor((list.element.clientWidth - gutter) / 2 / characterWidth) - margin);
}

// A line with marks wraps, so that all of them are in sight. Any other scrolls.
const wraps = (row) => sides.some((side) => row?.[side]?.marks);

function wrapped(line) {
  if (!line) return {length: 0};
  const {text, marks} = whole && line.text.length <= maxColumns ? line : shorten(line, columns);
  const room = line.marks || whole ? maxColumns : columns;
  const shown = text.length > room ? `${text.slice(0, room - 1)}…` : text;
  const comment = line.comment ? `  ; ${line.comment}`.slice(0, commentLines * columns) : '';
  return {text: shown, marks, comment, length: shown.length + comment.length};
}

function drawItem({heading, gap, next, row, section}) {
  if (heading) return drawHeading(heading);
  if (gap) {
    const block = next && lineOf(next).block;
    return html('div', {class: 'gap', click: () => unfoldGap(gap, section)}, `⋯ ${count(gap.length, 'unchanged line')}`, block && `, then in ${block}`);
  }
  return html('div', {class: `pair ${row.change}`}, sides.map((side) => drawSide(row, side, section)));
}

function drawHeading(section) {
  const title = section.function ? html('a', {class: 'clip', href: link({func: section.function})}, section.title) : span('clip', section.title);
  return html('div', {class: 'section'}, title, countsOf(section), !section.rows && span('faint', 'open the function to see its lines'));
}

function drawSide(row, side, section) {
  const line = row[side];
  if (!line) return html('div', {class: `side ${side} empty`}, row.partner !== undefined && drawMove(row, section.rows[row.partner]));
  const attributes = {
    class: classes('side', side, line.value && (line.value === selected.value ? 'selected' : related.get(line.value))),
    'data-value': line.value,
    title: line.text.length > columns && line.text.trim().slice(0, maxColumns),
    click: (event) => pick(event, line, side, section),
  };
  const {text, marks, comment = line.comment && `  ; ${line.comment}`} = wraps(row) ? wrapped(line) : line;
  const code = html('code', {class: wraps(row) && 'wraps'}, highlight(text, marks, selected[side]), comment && span('faint', comment));
  return html('div', attributes, span('number', line.number), span('sign', signs[row.change]), span('text', code));
}

function drawMove(row, partner) {
  const {block = 'the entry block', number} = lineOf(partner);
  const arrow = placeOf.get(partner) < placeOf.get(row) ? '↑' : '↓';
  const click = () => list.scrollTo(placeOf.get(partner));
  return html('span', {class: 'move clip', click}, `${arrow} ${row.change === 'moved-from' ? 'moved to' : 'moved from'} line ${number}, in ${block}`);
}

// A move is a line across the gutter, from its old row to its new one.
list.onDraw = (first, end) => {
  const middle = (place) => list.topOf(place) - list.topOf(first) + rowHeight / 2;
  const near = moves.filter((ends) => ends.some((place) => place >= first && place < end));
  Object.assign(arrows.style, {top: `${list.topOf(first)}px`, height: `${list.topOf(end) - list.topOf(first)}px`});
  show(arrows, near.map(([from, to]) =>
    svg('path', {d: `M0 ${middle(from)}C${gutter * 0.7} ${middle(from)} 0 ${middle(to)} ${gutter - 6} ${middle(to)}H${gutter - 1}m-4 -3l4 3l-4 3`})));
};

const headerOf = (section, side) => section.rows.find((row) => row[side]?.arguments);

const argumentsOf = (section, side) => headerOf(section, side)?.[side].arguments ?? {};

// A click on an operand picks that; elsewhere, the line's own value.
async function pick(event, line, side, section) {
  if (!getSelection().isCollapsed) return;
  const operand = event.target.closest('.local')?.textContent;
  if (operand && operand !== definedName(line.text) && isFolded(section)) [section] = (await loadUnfolded()).sections;
  const definition = operand && section.rows.find((row) => row[side] && definedName(row[side].text) === operand);
  const value = argumentsOf(section, side)[operand] ?? (definition?.[side] ?? line).value;
  if (value) go({func: section.function, value});
}

function layOut(startOf = () => undefined) {
  columns = measureColumns();
  list.element.style.setProperty('--columns', `${columns + 0.5}ch`);
  const items = itemsOf(diff, whole, opened);
  placeOf = new Map(items.map((item, place) => [item.row, place]));
  moves = items.filter(({row}) => row?.change === 'moved-from').map(({row, section}) => [placeOf.get(row), placeOf.get(section.rows[row.partner])]);
  const width = (line) => (line ? Math.min(line.text.length, maxColumns + 40) + (line.comment?.length ?? 0) : 0);
  list.content.style.width = `calc(50% + ${largest(items.map(({row}) => Math.max(width(row?.before), width(row?.after)))) + 2 * margin}ch)`;
  list.set(items, startOf(items));
}

function unfold(rows) {
  for (const row of rows) opened.add(row);
  layOut();
}

// loadUnfolded puts the answer with all its rows in the place of a folded one.
async function loadUnfolded() {
  const folded = asked;
  const answer = await askUnfolded();
  prepare(answer.sections);
  if (folded === asked) {
    diff = answer;
    select(selected.value);
    layOut();
  }
  return answer;
}

async function unfoldGap({start, length}, section) {
  if (isFolded(section)) [section] = (await loadUnfolded()).sections;
  unfold(section.rows.slice(start, start + length));
}

function select(value) {
  selected = {value};
  for (const side of value && diff.sections[0]?.rows ? sides : []) {
    [selected[side]] = Object.entries(argumentsOf(diff.sections[0], side)).find(([, id]) => id === value) ?? [];
    if (selected[side]) selected.row = headerOf(diff.sections[0], side);
  }
  for (const row of (value && diff.sections[0]?.rows) || []) {
    for (const side of sides) {
      if (row.folded || row[side]?.value !== value) continue;
      selected[side] ??= definedName(row[side].text);
      if (!selected.row || (side === 'after' && !selected.row.after)) selected.row = row;
    }
  }
}

export async function showDiff(answer, view, wasHidden, unfolded) {
  const isNew = wasHidden || answer !== asked || whole !== (view.lines === 'all');
  const moved = view.value !== selected.value;
  if (answer !== asked) prepare((diff = answer).sections);
  [asked, askUnfolded] = [answer, unfolded];
  whole = view.lines === 'all';
  show(byId('sides'), span('', stateName(diff.before)), span('', diff.step.reverted && !view.from ? 'What it tried' : stateName(diff.after)));
  select(view.value);
  if (view.value && !selected.row && isFolded(diff.sections[0])) await loadUnfolded();
  if (moved) related = new Map();
  if (isNew) {
    opened = new Set([selected.row]);
    layOut((items) => (selected.row ? placeOf.get(selected.row) : items.findIndex(isChange)));
  } else {
    if (selected.row && !placeOf.has(selected.row)) unfold([selected.row]);
    else list.set();
    if (moved) revealSelected();
  }
}

// revealSelected stays put if either row of a moved value is in sight.
export function revealSelected() {
  const {scrollTop, clientHeight} = list.element;
  const inSight = list.items.slice(list.indexAt(scrollTop + rowHeight - 1), list.indexAt(scrollTop + clientHeight));
  const isSelected = ({row}) => sides.some((side) => row?.[side]?.value === selected.value);
  if (selected.row && !inSight.some(isSelected)) list.reveal(placeOf.get(selected.row));
}

// showRelatives marks the selected value's operands and users.
export function showRelatives({operands, users}) {
  related = new Map([...operands.map((o) => [o.value, 'operand']), ...users.map((u) => [u.value, 'user'])]);
  list.set();
}

// selectLine selects the next line in a direction that passes a test.
function selectLine(direction, test) {
  const start = selected.row ? placeOf.get(selected.row) + direction : list.indexAt(list.element.scrollTop + rowHeight - 1);
  for (let place = start; list.items[place]; place += direction) {
    const {row, section} = list.items[place];
    const value = row && row.change !== 'moved-from' && lineOf(row).value;
    if (value && value !== selected.value && test(place)) return (route.value ? amend : go)({func: section.function, value});
  }
}

export const selectNextLine = (direction) => selectLine(direction, () => true);

export const selectNextChange = (direction) => selectLine(direction, (place) => isChange(list.items[place]));
