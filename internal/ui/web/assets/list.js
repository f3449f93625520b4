import {html} from './dom.js';

const spareRows = 4;

// List draws only the rows that are in sight.
export class List {
  items = [];
  // heightOf may be replaced, for rows of several heights.
  heightOf = () => this.rowHeight;
  // onDraw hears the first row drawn, and the one after the last.
  onDraw = () => {};
  onResize = () => {};
  #tops = [0]; // of each row, and of the end
  #drawn = new Map();

  constructor(element, rowHeight, drawRow) {
    Object.assign(this, {element, rowHeight, drawRow});
    this.rows = html('div', {class: 'rows'});
    this.content = html('div', {class: 'content'}, this.rows);
    element.append(this.content);
    element.addEventListener('scroll', () => this.#draw());
    new ResizeObserver(() => {
      this.onResize();
      this.#draw();
    }).observe(element);
  }

  // set draws anew, with other items or the same, and may scroll to one.
  set(items = this.items, index = undefined) {
    this.items = items;
    this.#tops = [0];
    for (const item of items) this.#tops.push(this.#tops.at(-1) + this.heightOf(item));
    this.content.style.height = `${this.#tops.at(-1)}px`;
    for (const row of this.#drawn.values()) row.remove();
    this.#drawn.clear();
    if (index === undefined) this.#draw();
    else this.scrollTo(index);
  }

  topOf = (index) => this.#tops[Math.max(0, Math.min(index, this.items.length))];

  // indexAt returns the row that lies at a distance from the top.
  indexAt(y) {
    let [low, high] = [0, this.items.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#tops[middle + 1] <= y) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  isInSight = (index) => this.topOf(index) >= this.element.scrollTop && this.topOf(index + 1) <= this.element.scrollTop + this.element.clientHeight;

  // reveal scrolls to a row, unless it is in sight.
  reveal(index) {
    if (index >= 0 && !this.isInSight(index)) this.scrollTo(index);
  }

  scrollTo(index) {
    const above = Math.min(this.element.clientHeight / 3, this.element.clientHeight - (this.topOf(index + 1) - this.topOf(index)));
    this.element.scrollTop = this.topOf(index) - Math.max(0, Math.floor(above / this.rowHeight)) * this.rowHeight;
    this.#draw();
  }

  #draw() {
    const {scrollTop, scrollLeft, clientHeight, clientWidth} = this.element;
    const first = Math.max(0, this.indexAt(scrollTop) - spareRows);
    const end = Math.min(this.items.length, this.indexAt(scrollTop + clientHeight) + 1 + spareRows);
    for (const [index, row] of this.#drawn) {
      if (index < first || index >= end) {
        row.remove();
        this.#drawn.delete(index);
      }
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.#drawn.has(index)) continue;
      const row = this.drawRow(this.items[index], index);
      Object.assign(row.style, {top: `${this.topOf(index)}px`, height: `${this.topOf(index + 1) - this.topOf(index)}px`});
      this.rows.insertBefore(row, this.#drawn.get(index + 1) ?? null);
      this.#drawn.set(index, row);
    }
    this.rows.style.width = `${clientWidth}px`;
    this.rows.style.setProperty('--scrolled', `${scrollLeft}px`);
    this.onDraw(first, end);
  }
}
