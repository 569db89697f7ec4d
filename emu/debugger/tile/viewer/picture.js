// One matrix in one memory: its elements shaded by address, its fractals, and the memory's strip.

import { Surface, brief, range } from "common.js";

const COLOURS = { a: "blue", b: "green", c: "orange", tile: "teal" };
const STRIP = 22;
const GAP = 8;
const SHADES = 24;
const MOST_PITCH = 34;
const SMALLEST_PITCH_WITH_VALUES = 20;
const MOST_STRETCH = 3;
const LEAST_SIDE = 48;

export class Picture extends Surface {
  constructor(canvas, matrix, place) {
    super(canvas);
    const [rows, columns] = matrix.shape;
    const known = place.offsets.filter((offset) => offset >= 0).sort();
    Object.assign(this, {
      matrix,
      place,
      rows,
      columns,
      known,
      low: known[0],
      high: known.at(-1) + place.elementBytes,
    });
    this.background = new Surface(document.createElement("canvas"));
  }

  fractalOf(row, column) {
    const offset = this.place.offsets[row * this.columns + column];
    return offset < 0 ? -1 : Math.floor((offset - this.#firstFractal) / this.place.fractalBytes);
  }

  get #firstFractal() {
    return this.low - (this.low % this.place.fractalBytes);
  }

  elementAt(x, y) {
    const [row, column] = [Math.floor(y / this.pitch[0]), Math.floor(x / this.pitch[1])];
    return row >= 0 && row < this.rows && column >= 0 && column < this.columns
      ? [row, column]
      : null;
  }

  // Paints what does not depend on the pointer. A flat or thin matrix is stretched.
  layOut(width, height) {
    const { rows, columns, background } = this;
    const square = Math.min(width / columns, height / rows, MOST_PITCH);
    const stretched = (room, count) =>
      Math.min(Math.max(MOST_STRETCH * square, LEAST_SIDE / count), room / count, MOST_PITCH);
    const isLong = Math.max(rows, columns) > 1.5 * Math.min(rows, columns);
    this.pitch = isLong ? [stretched(height, rows), stretched(width, columns)] : [square, square];
    this.size = [rows * this.pitch[0], columns * this.pitch[1]];
    this.begin(width, Math.ceil(this.size[0]) + GAP + STRIP);
    background.begin(this.width, this.height);
    background.box("wash", 0, 0, this.size[1], this.size[0]);
    this.#shades();
    if (this.place.fractalBytes) this.#fractals();
    if (square >= SMALLEST_PITCH_WITH_VALUES) this.#values();
    background.frame("edge", 0.5, 0.5, this.size[1] - 1, this.size[0] - 1);
    background.box("wash", 0, this.height - STRIP, width, STRIP);
    background.fill(COLOURS[this.matrix.role], this.#ticks(this.known, 0, STRIP), 0.25);
  }

  #cell(row, column, rows = 1, columns = 1) {
    return [
      column * this.pitch[1],
      row * this.pitch[0],
      columns * this.pitch[1],
      rows * this.pitch[0],
    ];
  }

  #eachElement(visit) {
    for (let row = 0; row < this.rows; row++)
      for (let column = 0; column < this.columns; column++)
        visit(row, column, row * this.columns + column);
  }

  // Each shade has an equal share of the elements, so the gaps between GM's rows do not count.
  #shades() {
    const limits = range(SHADES).map(
      (shade) => this.known[Math.floor((shade * this.known.length) / SHADES)],
    );
    const paths = limits.map(() => new Path2D());
    this.#eachElement((row, column, at) => {
      const shade = limits.findLastIndex((limit) => limit <= this.place.offsets[at]);
      paths[shade]?.rect(...this.#cell(row, column));
    });
    paths.forEach((path, shade) =>
      this.background.fill(COLOURS[this.matrix.role], path, 0.08 + (0.6 * shade) / SHADES),
    );
  }

  #fractals() {
    const borders = new Path2D();
    const boxes = new Map();
    this.#eachElement((row, column) => {
      const fractal = this.fractalOf(row, column);
      const [x, y, width, height] = this.#cell(row, column);
      if (column && this.fractalOf(row, column - 1) !== fractal)
        borders.rect(x - 0.5, y, 1, height);
      if (row && this.fractalOf(row - 1, column) !== fractal) borders.rect(x, y - 0.5, width, 1);
      const box = boxes.get(fractal) ?? { left: x, top: y, right: x, bottom: y, count: 0 };
      boxes.set(fractal, {
        ...box,
        right: Math.max(box.right, x + width),
        bottom: y + height,
        count: box.count + 1,
      });
    });
    this.background.fill("ink", borders, 0.45);
    if (Math.min(...this.pitch) >= SMALLEST_PITCH_WITH_VALUES) return;
    for (const [fractal, { left, top, right, bottom, count }] of boxes) {
      // img2col scatters a fractal over the matrix, and then it has no one place for a number.
      const [width, height] = [right - left, bottom - top];
      const isWhole = count * this.pitch[0] * this.pitch[1] > 0.9 * width * height;
      const size = Math.min(width / (0.7 * String(fractal).length + 0.4), 0.7 * height, 18);
      if (fractal >= 0 && isWhole && size >= 7)
        this.background.text(String(fractal), left + width / 2, top + height / 2, "ink", {
          size,
          align: "center",
        });
    }
  }

  #values() {
    const style = { size: 0.45 * this.pitch[0], align: "center", room: 0.92 * this.pitch[1] };
    this.#eachElement((row, column, at) => {
      const [x, y] = this.#cell(row + 0.5, column + 0.5);
      const { values, undefined: isUndefined } = this.matrix;
      if (this.place.offsets[at] >= 0)
        this.background.text(isUndefined[at] ? "?" : brief(values[at], 2), x, y, "ink", style);
    });
  }

  // Marks on the strip for some offsets.
  #ticks(offsets, top, height, least = 1) {
    const path = new Path2D();
    const scale = (this.width - least) / (this.high - this.low);
    const starts = new Set(
      Array.from(
        offsets.filter((o) => o >= 0),
        (offset) => Math.floor((offset - this.low) * scale),
      ),
    );
    for (const x of starts)
      path.rect(
        x,
        this.height - STRIP + top,
        Math.max(Math.ceil(this.place.elementBytes * scale), least),
        height,
      );
    return path;
  }

  // `fractal` is the part of the matrix that the step uses, as a row, a column, rows and columns.
  paint([row, column], fractal) {
    const { offsets } = this.place;
    const { rows, columns } = this;
    this.begin(this.width, this.height);
    this.pen.drawImage(this.background.canvas, 0, 0, this.width, this.height);
    if (fractal) this.frame("gold", ...this.#cell(...fractal), { thickness: 2.5 });
    const thick = (rectangle) =>
      rectangle.map((value, i) => (i < 2 ? value : Math.max(value, 1.5)));
    this.box("pink", ...thick(this.#cell(row, 0, 1, columns)), { alpha: 0.55 });
    this.box("purple", ...thick(this.#cell(0, column, rows, 1)), { alpha: 0.55 });
    const [x, y, width, height] = this.#cell(row, column);
    this.frame("ink", x - 1.5, y - 1.5, width + 3, height + 3, { thickness: 2 });

    this.fill(
      "pink",
      this.#ticks(offsets.subarray(row * columns, (row + 1) * columns), 0, STRIP / 2),
    );
    this.fill(
      "purple",
      this.#ticks(
        range(rows).map((i) => offsets[i * columns + column]),
        STRIP / 2,
        STRIP / 2,
      ),
    );
    this.fill("ink", this.#ticks([offsets[row * columns + column]], -4, STRIP + 4, 3));
  }
}
