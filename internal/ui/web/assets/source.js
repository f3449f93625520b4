// A function's source text beside its IR and its assembly. A line of any of them lights up its like in the others.

import {byId, classes, html, passName, show, span} from './dom.js';
import {highlight} from './highlight.js';
import {List} from './list.js';
import {go} from './route.js';
import {stateName} from './step.js';

const rowHeight = 20;
const bandColours = 6;

const text = new List(byId('source-text'), rowHeight, drawText);
const codes = ['source-ir', 'source-assembly'].map((id) => new List(byId(id), rowHeight, drawCode));

let shown = {};
let bands = new Map(); // a colour for each line that has code
let lit = []; // the lines that are selected
let selected = {};

const isLit = (lines = []) => lines.includes(lit[0]);

function drawText(content, index) {
  const line = index + 1;
  const attributes = {class: classes('line', bands.get(line), lit.includes(line) && 'lit'), 'data-line': line, click: () => bands.has(line) && go({line, value: ''})};
  return html('div', attributes, span('number', line), span('text', html('code', {}, content)));
}

function drawCode(code) {
  const stamp = ({step, pass}) => (step ? `${passName(pass)} in step ${step}` : 'the input');
  const attributes = {
    class: classes('line', bands.get(code.lines?.[0]), isLit(code.lines) && 'lit', code.value === selected.value && 'selected'),
    'data-value': code.value,
    title: [code.text, [code.source, ...(code.inlined_at ?? [])].join(' inlined at '), `made by ${stamp(code.created)}`].filter(Boolean).join('\n'),
    click: () => getSelection().isCollapsed && go({line: '', value: code.value}),
  };
  return html('div', attributes,
    span('number', code.lines?.[0]), span('sign', code.changed.step === selected.step && selected.step > 0 && (code.created.step === selected.step ? '+' : '~')),
    span('text', html('code', {}, code.label ? '' : '  ', highlight(code.text.trim()))));
}

function fill(list, items, lengthOf) {
  list.content.style.width = `${items.reduce((most, item) => Math.max(most, lengthOf(item)), 0) + 14}ch`;
  list.set(items);
}

export function showSource(answer, view, diff) {
  const isOther = answer.file !== shown.file || answer.line !== shown.line;
  const all = [...answer.ir, ...(answer.assembly ?? [])];
  const moved = answer !== shown || view.value !== selected.value || view.line !== selected.line;
  shown = answer;
  selected = {value: view.value, line: view.line, step: diff.step.step};
  lit = view.line ? [Number(view.line)] : all.find(({value}) => value === view.value)?.lines ?? [];
  const withCode = [...new Set(all.flatMap(({lines = []}) => lines))].sort((a, b) => a - b);
  bands = new Map(withCode.map((line, i) => [line, `band band${i % bandColours}`]));

  show(byId('source-file'), span('', answer.file?.replace(/.*[/\\]/, '') ?? 'Source'), answer.warning && span('removed figure', '  ', answer.warning)).title = answer.warning ?? answer.file;
  show(byId('source-ir-at'), `IR: ${stateName(diff.after).toLowerCase()}`);
  show(byId('source-assembly-at'), answer.assembly && `Machine code: ${stateName(answer.assembly_at).toLowerCase()}`);
  byId('source-assembly').parentElement.hidden = !answer.assembly;
  fill(text, answer.text, (line) => line.length);
  fill(codes[0], answer.ir, (code) => code.text.length);
  fill(codes[1], answer.assembly ?? [], (code) => code.text.length);
  if (isOther) text.scrollTo(answer.line - 1);
  if (moved) revealLinked();
}

export function revealLinked() {
  if (lit.length) text.reveal(lit[0] - 1);
  for (const list of codes) {
    const own = list.items.findIndex(({value}) => value === selected.value);
    const linked = list.items.flatMap(({lines}, index) => (isLit(lines) ? [index] : []));
    if (own >= 0) list.reveal(own);
    else if (linked.length && !linked.some(list.isInSight)) list.scrollTo(linked[0]);
  }
}
