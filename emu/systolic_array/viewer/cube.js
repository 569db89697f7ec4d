// Paints the product as a solid of m x n x k multiply-adds, which the cube fills step by step.

import { Surface, polyline, range } from "common.js";
import { COLOURS } from "array.js";

const MARGIN = 56;
const SLANT = [0.55, -0.4];

export class CubePainter extends Surface {
  // Seen from the front, m goes down and n goes right. k goes away from the reader.
  #point([i, j, p]) {
    return [
      this.left + (j + p * SLANT[0]) * this.pitch,
      this.top + (i + p * SLANT[1]) * this.pitch,
    ];
  }

  // The three faces that show. Each is named after the matrix that has its two axes.
  #faces([i, j, p], [m, n, k]) {
    const face = (...corners) => {
      const path = polyline(...corners.map((corner) => this.#point(corner)));
      path.closePath();
      return path;
    };
    return {
      c: face([i, j, p], [i, j + n, p], [i + m, j + n, p], [i + m, j, p]),
      b: face([i, j, p], [i, j, p + k], [i, j + n, p + k], [i, j + n, p]),
      a: face([i, j + n, p], [i, j + n, p + k], [i + m, j + n, p + k], [i + m, j + n, p]),
    };
  }

  #grid(origin, sizes, counts) {
    const path = new Path2D();
    sizes.forEach((size, axis) => {
      for (const cut of range(counts[axis])) {
        const slab = this.#faces(
          origin.with(axis, origin[axis] + (cut * size) / counts[axis]),
          sizes.with(axis, size / counts[axis]),
        );
        for (const [role, face] of Object.entries(slab))
          if (role !== ["b", "a", "c"][axis]) path.addPath(face);
      }
    });
    return path;
  }

  paint(model, cycle, width, height) {
    const [down, across, deep] = model.grid;
    const extent = [across + deep * SLANT[0], down - deep * SLANT[1]];
    this.begin(width, height);
    this.pitch = Math.min((width - 2 * MARGIN) / extent[0], (height - 2 * MARGIN) / extent[1]);
    this.left = (width - extent[0] * this.pitch) / 2;
    this.top = (height - extent[1] * this.pitch) / 2 - deep * SLANT[1] * this.pitch;

    // What is finished: whole slabs of m, then whole columns of k, then the steps of one column.
    const [i, j, p] = model.place(model.locate(cycle).fold);
    const finished = [
      [
        [i, j, 0],
        [1, 1, p],
      ],
      [
        [i, 0, 0],
        [1, j, deep],
      ],
      [
        [0, 0, 0],
        [i, across, deep],
      ],
    ];
    for (const [origin, sizes] of finished.filter(([, sizes]) => !sizes.includes(0))) {
      for (const [role, face] of Object.entries(this.#faces(origin, sizes))) {
        this.fill("paper", face);
        this.fill(COLOURS[role], face, 0.25);
      }
    }
    this.stroke("edge", this.#grid([0, 0, 0], model.grid, model.grid));
    if (cycle)
      this.#step(
        model,
        [i, j, p],
        model.extents(cycle - 1).map(([, size]) => size),
      );
    this.#labels(model);
  }

  // The frame is all that the cube could do in the step, and the solid is what it does.
  #step(model, origin, counts) {
    const sizes = counts.map((count) => count / model.fractal);
    for (const [role, face] of Object.entries(this.#faces(origin, sizes)))
      this.fill(COLOURS[role], face);
    if (this.pitch > 3 * model.fractal)
      this.stroke("paper", this.#grid(origin, sizes, counts), { thickness: 0.5, alpha: 0.6 });
    this.stroke("ink", this.#grid(origin, [1, 1, 1], [1, 1, 1]), { thickness: 1.5 });
  }

  #labels(model) {
    const [down, across, deep] = model.grid;
    const style = { size: 14, weight: 600, align: "center" };
    const label = (words, colour, point, dx, dy) => {
      const [x, y] = this.#point(point);
      this.text(words, x + dx, y + dy, colour, style);
    };
    label(`C, ${model.m} × ${model.n}`, COLOURS.c, [down, across / 2, 0], 0, 18);
    label(`B, ${model.k} × ${model.n}`, COLOURS.b, [0, across / 2, deep], 0, -16);
    label(`A, ${model.m} × ${model.k}`, COLOURS.a, [down, across, deep / 2], 52, 14);
  }
}
