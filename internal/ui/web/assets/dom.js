// Elements are built from nodes and strings, never from markup, so text from a store stays text.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'style') Object.assign(element.style, value);
    else if (typeof value === 'function') element.addEventListener(name, value);
    else if (value || value === 0 || value === '') element.setAttribute(name, value);
  }
  return show(element, ...children);
}

// An attribute that is a function is a listener. One that is false or undefined is left out.
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const span = (kind, ...children) => html('span', {class: kind}, ...children);

// show replaces an element's children. Arrays are flattened, and what is false or empty is left out.
export function show(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const classes = (...names) => names.filter(Boolean).join(' ');

export const number = (n) => n.toLocaleString('en');

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

export const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

// passName leaves out what nearly every pass has in its name.
export const passName = (pass) => pass.replace(/(?<=.)Pass$/, '');
