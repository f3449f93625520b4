// The control-flow graph. The server has laid it out.

import {byId, classes, count, html, number, show, span, svg} from './dom.js';
import {amend, go, link, route} from './route.js';
import {signs} from './rows.js';

// These are as layout.go measures a block.
const lineHeight = 16;
const padding = 8;

const changes = ['same', 'changed', 'added', 'removed'];
// Unless the user has zoomed, a graph shrinks toward fitting, but no further than this.
const legibleZoom = 0.8;
// A mouse that moves no more pixels than this has clicked.
const clickSlack = 4;
const frame = byId('graph');

let graph;
let zoom = 1;
let isZoomed = false; // by the user

function drawBlock(block, selected) {
  const text = (line, attributes, ...children) => svg('text', {x: padding, y: padding + (line + 0.75) * lineHeight, ...attributes}, children);
  const holdsSelected = selected && block.value === graph.focus && [block, ...block.lines].some(({value}) => value === selected);
  return svg('g', {class: classes('block', block.change, holdsSelected && 'selected'), transform: `translate(${block.x} ${block.y})`, 'data-value': block.value},
    svg('a', {href: link({value: block.value}), 'aria-label': `${block.label}, ${block.change}`},
      svg('rect', {width: block.width, height: block.height, rx: 6}),
      text(0, {class: 'name'}, block.label),
      block.more > 0 && text(0, {class: 'aside', x: block.width - padding}, count(block.more, block.lines.length ? 'more line' : 'line')),
      block.hidden > 0 && text(block.lines.length + 1, {class: 'hidden'}, `${count(block.hidden, 'edge')} not drawn`)),
    block.lines.map((line, i) => svg('a', {href: link({value: line.value ?? block.value}), tabindex: -1},
      text(i + 1, {class: classes(line.change, selected && line.value === selected && 'selected')}, `${signs[line.change] ?? ' '} ${line.text}`))));
}

// curve rounds each corner of a route.
function curve(points) {
  const halfway = (i) => points[i].map((n, axis) => (n + points[i + 1][axis]) / 2);
  const corners = points.slice(1, -1).map((corner, i) => `L${halfway(i)}Q${corner} ${halfway(i + 1)}`);
  return `M${points[0]}${corners.join('')}L${points.at(-1)}`;
}

function drawEdge({points, change, label, label_at: labelAt}) {
  const [[x, y], [nextX, nextY]] = points;
  const along = Math.min(1, 14 / Math.hypot(nextX - x, nextY - y));
  const [labelX, labelY] = labelAt ?? [x + (nextX - x) * along, y + (nextY - y) * along];
  return svg('g', {class: `edge ${change}`},
    svg('path', {d: curve(points), 'marker-end': `url(#arrow-${change})`}),
    label && svg('text', {x: labelX, y: labelY + 4}, label));
}

const drawArrowhead = (change) =>
  svg('marker', {id: `arrow-${change}`, class: `edge ${change}`, viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: 'userSpaceOnUse', orient: 'auto'},
    svg('polygon', {points: '0,0 8,4 0,8'}));

function drawLegend() {
  const partial = graph.blocks.length < graph.total;
  const missing = graph.changed.filter((value) => !graph.blocks.some((block) => block.value === value));
  const button = (text, label, click) => html('button', {title: label, 'aria-label': label, click}, text);
  show(byId('legend'),
    span('clip', partial ? `${graph.blocks.length} of ${number(graph.total)} blocks; click one to see around it` : count(graph.total, 'block')),
    missing.length > 0 && html('a', {href: link({value: missing[0]})}, `${missing.length} of ${count(graph.changed.length, 'changed block')} not drawn`),
    changes.slice(1).map((change) => span(`chip ${change}`, change)),
    button('−', 'Zoom out (-)', () => zoomBy(0.8)), button('+', 'Zoom in (+)', () => zoomBy(1.25)), button('Fit', 'Fit (0)', zoomToFit));
}

function centre(x, y) {
  Object.assign(frame.firstChild.style, {width: `${graph.width * zoom}px`, height: `${graph.height * zoom}px`});
  frame.scrollTo(x * zoom - frame.clientWidth / 2, y * zoom - frame.clientHeight / 2);
}

export function zoomBy(factor) {
  if (!frame.offsetParent) return;
  const middle = (scrolled, seen, size) => (scrolled + Math.min(seen, size * zoom) / 2) / zoom;
  const [x, y] = [middle(frame.scrollLeft, frame.clientWidth, graph.width), middle(frame.scrollTop, frame.clientHeight, graph.height)];
  isZoomed = true;
  zoom = Math.max(0.05, Math.min(zoom * factor, 2));
  centre(x, y);
}

const fittingZoom = () => Math.min(1, (frame.offsetWidth - 2) / graph.width, (frame.offsetHeight - 2) / graph.height);

export const zoomToFit = () => graph && zoomBy(fittingZoom() / zoom);

export function showGraph(answer, view) {
  const samePicture = answer.width === graph?.width && answer.height === graph.height;
  const sameFocus = answer.focus === graph?.focus;
  const {scrollLeft, scrollTop} = frame;
  graph = answer;
  drawLegend();
  if (!isZoomed && !samePicture) zoom = Math.max(legibleZoom, fittingZoom());
  show(frame, svg('svg', {viewBox: `0 0 ${graph.width} ${graph.height}`},
    svg('defs', {}, changes.map(drawArrowhead)), graph.edges.map(drawEdge), graph.blocks.map((block) => drawBlock(block, view.value))));
  const focus = graph.blocks.find((block) => block.value === graph.focus);
  centre(focus.x + focus.width / 2, focus.y + focus.height / 2);
  if (samePicture) {
    frame.scrollTo(scrollLeft, scrollTop);
    if (!sameFocus) revealFocus();
  }
}

export const revealFocus = () => frame.querySelector(`[data-value="${graph?.focus}"]`)?.scrollIntoView({block: 'nearest', inline: 'nearest'});

function selectAmong(values, direction) {
  const at = route.value ? values.indexOf(graph.focus) : -1;
  const value = values[at < 0 ? 0 : at + direction];
  if (value) (route.value ? amend : go)({value});
}

export const selectNextBlock = (direction) => graph && selectAmong(graph.blocks.map((block) => block.value), direction);

export const selectNextChangedBlock = (direction) => graph && selectAmong(graph.changed, direction);

// A drag pans, and the click that ends it selects nothing.
let dragged = 0;
frame.addEventListener('pointerdown', () => (dragged = 0));
frame.addEventListener('dragstart', (event) => event.preventDefault());
frame.addEventListener('pointermove', (event) => {
  if (event.buttons !== 1 || event.pointerType !== 'mouse') return;
  dragged += Math.hypot(event.movementX, event.movementY);
  frame.scrollBy(-event.movementX, -event.movementY);
});
frame.addEventListener('click', (event) => {
  if (dragged <= clickSlack || event.detail === 0) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
frame.addEventListener('wheel', (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomBy(event.deltaY < 0 ? 1.1 : 1 / 1.1);
}, {passive: false});
