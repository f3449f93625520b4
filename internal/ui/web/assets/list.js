import {html} from './dom.js';

const spareRows = 4;

// List draws only the rows that are in sight. All have one height.
export class List {
  items = [];
  // onDraw hears the first row drawn, and the one after the last.
  onDraw = () => {};
  #drawn = new Map();

  constructor(element, rowHeight, drawRow) {
    Object.assign(this, {element, rowHeight, drawRow});
    this.rows = html('div', {class: 'rows'});
    this.content = html('div', {class: 'content'}, this.rows);
    element.append(this.content);
    element.addEventListener('scroll', () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(element);
  }

  // set draws anew, with other items or the same, and may scroll to one.
  set(items = this.items, index = undefined) {
    this.items = items;
    this.content.style.height = `${items.length * this.rowHeight}px`;
    for (const row of this.#drawn.values()) row.remove();
    this.#drawn.clear();
    if (index === undefined) this.#draw();
    else this.scrollTo(index);
  }

  // reveal scrolls to a row, unless it is in sight.
  reveal(index) {
    const top = index * this.rowHeight - this.element.scrollTop;
    if (index >= 0 && (top < 0 || top + this.rowHeight > this.element.clientHeight)) this.scrollTo(index);
  }

  scrollTo(index) {
    this.element.scrollTop = index * this.rowHeight - Math.round(this.element.clientHeight / 3 / this.rowHeight) * this.rowHeight;
    this.#draw();
  }

  #draw() {
    const {scrollTop, scrollLeft, clientHeight, clientWidth} = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.rowHeight) - spareRows);
    const end = Math.min(this.items.length, Math.ceil((scrollTop + clientHeight) / this.rowHeight) + spareRows);
    for (const [index, row] of this.#drawn) {
      if (index < first || index >= end) {
        row.remove();
        this.#drawn.delete(index);
      }
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.#drawn.has(index)) continue;
      const row = this.drawRow(this.items[index], index);
      Object.assign(row.style, {top: `${index * this.rowHeight}px`, height: `${this.rowHeight}px`});
      this.rows.insertBefore(row, this.#drawn.get(index + 1) ?? null);
      this.#drawn.set(index, row);
    }
    this.rows.style.width = `${clientWidth}px`;
    this.rows.style.setProperty('--scrolled', `${scrollLeft}px`);
    this.onDraw(first, end);
  }
}
