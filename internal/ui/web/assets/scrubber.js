// The strip above the IR: size over the timeline's steps, with its marks. An unseen slider serves the keyboard.

import {byId, html, number, show, span} from './dom.js';
import {sizePlot} from './plot.js';

// Marks of one kind that are nearer than a part in this many are drawn once.
const resolution = 400;

const slider = byId('scrub');
const needle = byId('needle');
let steps = [];

const share = (index) => (index + 0.5) / steps.length;

// ticks draws marks that are in the order of their steps.
function ticks(marks) {
  const drawn = new Map();
  let index = 0;
  for (const {step, kind} of marks) {
    while (steps[index + 1]?.step <= step) index++;
    const place = (index + (steps[index].step === step && kind !== 'died' ? 0.5 : 1)) / steps.length;
    const key = `${kind} ${Math.round(place * resolution)}`;
    if (!drawn.has(key)) drawn.set(key, html('i', {class: `tick ${kind}`, 'data-index': index, style: {left: `${100 * place}%`}}));
  }
  return [...drawn.values()];
}

export function drawScrubber(timeline, matches) {
  steps = timeline.steps;
  const as = (kind) => ({step}) => ({step, kind});
  slider.max = steps.length - 1;
  show(byId('plot'), sizePlot(steps.map((step) => step.size)),
    ticks(matches.map(as('match'))), ticks(steps.filter((step) => step.reverted).map(as('reverted'))), ticks(timeline.marks));
}

export function placeNeedle(index) {
  needle.hidden = !steps[index];
  if (needle.hidden) return;
  slider.value = index;
  slider.ariaValueText = `step ${steps[index].step}`;
  show(byId('size'), html('strong', {}, number(steps[index].size)), span('faint', 'instructions'));
  needle.style.left = `${100 * share(index)}%`;
}

// onScrub tells the listener whether a move is the first of its drag.
export function onScrub(listener) {
  const track = byId('track');
  const indexAt = ({clientX}) => {
    const {left, width} = track.getBoundingClientRect();
    return Math.max(0, Math.min(Math.floor(((clientX - left) / width) * steps.length), steps.length - 1));
  };
  let pressedAt;
  track.addEventListener('pointerdown', (event) => {
    pressedAt = event.clientX;
    listener(Number(event.target.dataset.index ?? indexAt(event)), true); // a mark may be wider than its step
    track.setPointerCapture(event.pointerId);
  });
  track.addEventListener('pointermove', (event) => {
    if (track.hasPointerCapture(event.pointerId) && event.clientX !== pressedAt) listener(indexAt(event), false);
  });
  slider.addEventListener('input', () => listener(slider.valueAsNumber, true));
}
