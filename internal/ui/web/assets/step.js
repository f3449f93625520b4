// What stands around the IR: the step's heading, and its reasons and remarks.

import {byId, count, html, number, passName, show, span} from './dom.js';
import {longName, shortName} from './functions.js';
import {link} from './route.js';

const maxRemarks = 500;

export const stateName = (rev) => (rev === '0' ? 'Base' : `After ${rev.includes('.') ? 'event' : 'step'} ${rev}`);

export function countsOf(totals) {
  return Object.entries({added: '+', removed: '−', changed: '~', moved: '↷'}).map(([kind, sign]) =>
    totals[kind] > 0 && html('span', {class: `figure ${kind}`, title: `${count(totals[kind], 'line')} ${kind}`}, sign, number(totals[kind])));
}

function titleOf(diff, view, summary) {
  const {step} = diff;
  const subject = diff.function ? longName(diff.function, diff.demangled) : 'the module';
  if (view.view === 'remarks') return [span('pass', 'Remarks'), span('faint', ' on '), subject];
  if (view.alone) {
    const {head, failed_in: failed} = summary.branches.find(({name}) => name === diff.branch) ?? {};
    const died = failed && diff.after === String(head);
    return [span('pass', died ? `What ${failed.pass} died on` : stateName(diff.after)), span('faint', ' in '), subject];
  }
  if (view.from) return [span('pass', diff.before, ' → ', diff.after), span('faint', ' in '), subject];
  if (!step.step) return [span('pass', 'Base'), span('faint', ' of '), subject];
  const elsewhere = step.function && step.function !== diff.function;
  return [
    span('faint', diff.rev.includes('.') ? 'Event ' : 'Step ', diff.rev, ' '),
    span('pass', step.pass), step.reverted && [' ', span('chip reverted', 'reverted')], span('faint', ' on '),
    elsewhere ? html('a', {href: link({func: step.function, rev: diff.rev, value: ''})}, shortName(step.function)) : step.function ? subject : 'the module',
    step.scope && step.scope !== `(${step.function})` && span('faint', ', ', step.scope),
    diff.function && step.function !== diff.function && [span('faint', ', seen in '), subject],
  ];
}

export function showHeading(diff, view, summary) {
  const title = show(byId('title'), titleOf(diff, view, summary));
  const {pipeline, events, bisect_limit: limit} = diff.step;
  title.title = [title.textContent, diff.demangled, count(events, 'event'), pipeline && `-passes=${pipeline}`, limit && `-opt-bisect-limit=${limit}`].filter(Boolean).join('\n');
  document.title = `${title.textContent} · sbstore`;
  const totals = {added: 0, removed: 0, changed: 0, moved: 0};
  for (const section of diff.sections) for (const kind in totals) totals[kind] += section[kind];
  const counts = countsOf(totals);
  show(byId('counts'), view.view !== 'remarks' && (counts.some(Boolean) ? counts : diff.before !== diff.after && span('faint', 'no change')));

  const tab = (name, changes, isCurrent = view.view === changes.view) =>
    html('a', {href: link(changes), 'data-view': changes.view, 'aria-current': isCurrent && 'page'}, name);
  const ofFunction = {func: view.func || diff.step.function, rev: view.rev || diff.rev, alone: view.alone};
  show(byId('views'),
    tab('Changes', {view: '', lines: ''}, !view.view && view.lines !== 'all'),
    tab('All lines', {view: '', lines: 'all'}, !view.view && view.lines === 'all'),
    tab('Graph', {view: 'graph', ...ofFunction}),
    tab('Source', {view: 'source', ...ofFunction}),
    tab('Remarks', {view: 'remarks'}));
}

function drawRemark(remark, diff) {
  return html('li', {class: remark.idle && 'idle'},
    span(`chip ${remark.kind}`, remark.kind),
    span('message',
      remark.idle && span('faint', passName(remark.pass), ': '), remark.message,
      span('faint', remark.location && `  ${remark.location.replace(/.*[/\\]/, '')}`,
        remark.function && remark.function !== (diff.function ?? diff.step.function) && `  in ${shortName(remark.function)}`, remark.count > 1 && `  ×${remark.count}`)));
}

export function showRemarks(diff, view) {
  const {reason, notes = []} = diff.step;
  const facts = [{key: 'reason', value: reason}, ...notes].filter(({value}) => value);
  const remarks = diff.remarks.slice(0, maxRemarks);
  const later = remarks.filter((remark) => remark.idle);
  const pane = byId('remarks');
  pane.hidden = view.view === 'remarks' || (view.from && !view.alone) || facts.length + remarks.length === 0;
  show(pane, html('ul', {},
    facts.map(({key, value}) => html('li', {}, span('chip clip', key), span('message', value))),
    remarks.filter((remark) => !remark.idle).map((remark) => drawRemark(remark, diff)),
    later.length > 0 && html('li', {}, html('h2', {}, 'From later runs that changed nothing')),
    later.map((remark) => drawRemark(remark, diff)),
    diff.remarks.length > maxRemarks && html('li', {class: 'faint'}, `The tab Remarks lists the other ${number(diff.remarks.length - maxRemarks)}.`)));
}
