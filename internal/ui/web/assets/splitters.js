// The edges that resize the side pane and its list of functions. Each sets a length that the style sheet uses.

import {byId} from './dom.js';

const keyDistance = 40;

function resizes(id, property, sizeAt, sizeNow) {
  const edge = byId(id);
  const set = (pixels) => document.body.style.setProperty(property, (localStorage[property] = `${Math.round(pixels)}px`));
  if (localStorage[property]) document.body.style.setProperty(property, localStorage[property]);
  edge.addEventListener('pointerdown', (event) => edge.setPointerCapture(event.pointerId));
  edge.addEventListener('pointermove', (event) => edge.hasPointerCapture(event.pointerId) && set(sizeAt(event)));
  edge.addEventListener('keydown', (event) => {
    const direction = {ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1}[event.key];
    if (!direction) return;
    event.stopPropagation();
    set(sizeNow() + direction * keyDistance);
  });
}

const functions = byId('functions');
resizes('aside-edge', '--aside-width', (event) => event.clientX, () => functions.offsetWidth);
resizes('functions-edge', '--functions-height', (event) => event.clientY - functions.getBoundingClientRect().top, () => functions.offsetHeight);
