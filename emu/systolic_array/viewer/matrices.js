// Paints A, B and C as a product is written by hand: B above C, and A to its left.

import { Surface, brief } from "common.js";
import { COLOURS } from "array.js";

const LABEL = 18;
const GAP = 8;
const MOST_PITCH = 44;
const SMALLEST_PITCH_WITH_TEXT = 13;
const FINEST_CELL = 3;

export class MatricesPainter extends Surface {
  paint(model, cycle, tokens, followed, width, height) {
    const { m, n, k } = model;
    const regions = model.regions(cycle);
    this.begin(width, height);
    this.pitch = Math.min(
      (width - GAP - 4) / (k + n),
      (height - GAP - 2 * LABEL) / (k + m),
      MOST_PITCH,
    );
    const [x, y] = [2 + k * this.pitch + GAP, LABEL + k * this.pitch + GAP];
    this.origins = { a: [2, y], b: [x, LABEL], c: [x, y] };
    const shapes = { a: [m, k], b: [k, n], c: [m, n] };

    for (const role of ["a", "b", "c"])
      this.box("wash", ...this.#rectangle(role, 0, 0, ...shapes[role]));
    this.#written(model, cycle);
    const inArray = tokens.filter(({ row, column }) => row >= 0 && row < model.rows && column >= 0);
    for (const role of ["a", "b"]) {
      this.box(COLOURS[role], ...this.#rectangle(role, ...regions[role]), {
        alpha: model.isCube && cycle ? 0.5 : 0.12,
      });
      const path = new Path2D();
      for (const { index } of inArray.filter((token) => token.role === role))
        path.rect(...this.#rectangle(role, ...index, 1, 1));
      this.fill(COLOURS[role], path, 0.45);
    }
    for (const role of ["a", "b", "c"]) {
      if (this.pitch >= SMALLEST_PITCH_WITH_TEXT) this.#values(model, cycle, role, shapes[role]);
      this.frame("edge", ...this.#rectangle(role, 0, 0, ...shapes[role]));
      this.frame(COLOURS[role], ...this.#rectangle(role, ...regions[role]), { thickness: 1.5 });
    }
    for (const { role, index } of followed)
      this.frame("ink", ...this.#rectangle(role, ...index, 1, 1), { thickness: 2 });
    const style = { size: 13, weight: 600 };
    this.text("A", 2, y - LABEL / 2, COLOURS.a, style);
    this.text("B", x, LABEL / 2, COLOURS.b, style);
    this.text("C, in memory", x + n * this.pitch, y + m * this.pitch + LABEL / 2 + 1, COLOURS.c, {
      ...style,
      align: "right",
    });
  }

  #rectangle(role, i, j, rows, columns) {
    const [x, y] = this.origins[role];
    return [x + j * this.pitch, y + i * this.pitch, columns * this.pitch, rows * this.pitch];
  }

  // A finished value of C is darker than a partial sum. A large matrix is sampled.
  #written(model, cycle) {
    const stride = Math.ceil(FINEST_CELL / this.pitch);
    const [partial, whole] = [new Path2D(), new Path2D()];
    for (let i = 0; i < model.m; i += stride) {
      for (let j = 0; j < model.n; j += stride) {
        const terms = model.termsWritten(cycle, i, j);
        const cell = this.#rectangle(
          "c",
          i,
          j,
          Math.min(stride, model.m - i),
          Math.min(stride, model.n - j),
        );
        if (terms) (terms < model.k ? partial : whole).rect(...cell);
      }
    }
    this.fill(COLOURS.c, partial, 0.15);
    this.fill(COLOURS.c, whole, 0.45);
  }

  #values(model, cycle, role, [rows, columns]) {
    const style = { size: Math.min(0.6 * this.pitch, 17), align: "center", room: 0.9 * this.pitch };
    for (let i = 0; i < rows; i++) {
      for (let j = 0; j < columns; j++) {
        const terms = role === "c" && model.termsWritten(cycle, i, j);
        const [x, y] = this.#rectangle(role, i + 0.5, j + 0.5, 0, 0);
        if (role !== "c") this.text(brief(model.valueOf(role, [i, j]), 2), x, y + 1, "ink", style);
        else if (terms)
          this.text(brief(model.partialSum(i, j, 0, terms), 2), x, y + 1, "ink", style);
      }
    }
  }
}
