// Paints the array: its elements, the values in their registers, and the skewed queues beside it.

import { Surface, brief, clamp, polyline } from "common.js";
import { tokenValue } from "model.js";

export const COLOURS = { a: "blue", b: "green", c: "orange" };
const LABEL = 24;
const QUEUE_PITCH = 0.42;
const LONGEST_QUEUE = 7;
const OUT_ROWS = 2;
const MOST_PITCH = 130;
const SMALLEST_TEXT = 7;
// Where each register lies in its element, and its width, in units of the pitch.
const LANES = {
  across: { x: 0.26, y: 0.66, width: 0.34 },
  down: { x: 0.66, y: 0.26, width: 0.34 },
  sum: { x: 0.68, y: 0.68, width: 0.46 },
};
const CHIP_HEIGHT = 0.34;

export class ArrayPainter extends Surface {
  // Fits the array and its queues into the room. `reach` is how many places of a queue show.
  layOut(model, width, height, zoom) {
    const { rows, columns } = model;
    this.reach = Math.min(model.length + Math.max(rows, columns) - 1, LONGEST_QUEUE);
    // What is loaded to stay has no skew, and so a shorter queue.
    this.topReach = model.phases[0].name === "load" ? Math.min(rows, LONGEST_QUEUE) : this.reach;
    const across = columns + this.reach * QUEUE_PITCH;
    const down = rows + (this.topReach + OUT_ROWS) * QUEUE_PITCH;
    this.pitch =
      zoom * Math.min((width - 2 * LABEL) / across, (height - 2 * LABEL) / down, MOST_PITCH);
    const size = [across, down].map((cells) => cells * this.pitch + 2 * LABEL);
    this.begin(Math.floor(Math.max(width, size[0])), Math.floor(Math.max(height, size[1])));
    this.left = (this.width - size[0]) / 2 + LABEL + this.reach * QUEUE_PITCH * this.pitch;
    this.top = (this.height - size[1]) / 2 + LABEL + this.topReach * QUEUE_PITCH * this.pitch;
  }

  elementAt(model, x, y) {
    const [row, column] = [y - this.top, x - this.left].map((offset) =>
      Math.floor(offset / this.pitch),
    );
    return row >= 0 && row < model.rows && column >= 0 && column < model.columns
      ? { row, column }
      : null;
  }

  // The tokens are `arrival` of the way, from 0 to 1, from their last places to their present ones.
  paint(model, cycle, tokens, chosen, arrival) {
    this.#elements(model, cycle, tokens, arrival);
    this.#edges(model);
    for (const token of tokens)
      if (token.row >= -this.topReach && token.row < model.rows + OUT_ROWS)
        this.#token(model, token, arrival);
    const { pitch } = this;
    const [x, y] = [this.left + chosen.column * pitch, this.top + chosen.row * pitch];
    this.frame("ink", x + 0.03 * pitch, y + 0.03 * pitch, 0.94 * pitch, 0.94 * pitch, {
      thickness: 2,
      radius: 0.1 * pitch,
    });
  }

  // An element is lit while it multiplies, and pale if this fold leaves it without work.
  #elements(model, cycle, tokens, arrival) {
    const { pitch } = this;
    const { height, width } = model.part(model.locate(cycle).fold);
    const paths = {
      used: new Path2D(),
      unused: new Path2D(),
      busy: new Path2D(),
      wires: new Path2D(),
    };
    const add = (path, row, column) =>
      path.roundRect(
        this.left + (column + 0.04) * pitch,
        this.top + (row + 0.04) * pitch,
        0.92 * pitch,
        0.92 * pitch,
        0.1 * pitch,
      );
    for (let row = 0; row < model.rows; row++) {
      for (let column = 0; column < model.columns; column++)
        add(row < height && column < width ? paths.used : paths.unused, row, column);
      paths.wires.addPath(
        polyline(
          ...[-0.1, model.columns - 0.5].map((x) => [
            this.left + x * pitch,
            this.top + (row + LANES.across.y) * pitch,
          ]),
        ),
      );
    }
    for (let column = 0; column < model.columns; column++)
      paths.wires.addPath(
        polyline(
          ...[-0.1, model.rows + 0.1].map((y) => [
            this.left + (column + LANES.down.x) * pitch,
            this.top + y * pitch,
          ]),
        ),
      );
    for (const { lane, row, column } of tokens)
      if (lane === "across" && column >= 0 && column < width) add(paths.busy, row, column);
    this.stroke("edge", paths.wires, { thickness: clamp(pitch / 50, 0.3, 2) });
    this.fill("paper", paths.unused);
    this.stroke("rule", paths.unused);
    this.fill("wash", paths.used);
    this.fill("gold", paths.busy, 0.32 * arrival);
    this.stroke("edge", paths.used, { thickness: Math.min(pitch / 20, 1) });
  }

  #edges(model) {
    const { pitch, pen } = this;
    const queue = (reach) => reach * QUEUE_PITCH * pitch + LABEL / 2;
    const middle = this.left + (model.columns * pitch) / 2;
    const style = { size: 14, weight: 600, align: "center" };
    this.text(
      `${model.edges.down}  ↓`,
      middle,
      this.top - queue(this.topReach),
      COLOURS[model.roles.down],
      style,
    );
    const bottom = this.top + (model.rows + OUT_ROWS * QUEUE_PITCH) * pitch + LABEL / 2;
    this.text("C, to memory  ↓", middle, bottom, COLOURS.c, style);
    pen.save();
    pen.translate(this.left - queue(this.reach), this.top + (model.rows * pitch) / 2);
    pen.rotate(-Math.PI / 2);
    this.text(model.edges.across, 0, 0, COLOURS[model.roles.across], style);
    pen.restore();
  }

  // The centre of a place along one axis, in units of the pitch. Queues are packed more tightly.
  #centre(place, size, within) {
    if (place < 0) return (place + 0.5) * QUEUE_PITCH;
    return place < size ? place + within : size + (place - size + 0.5) * QUEUE_PITCH;
  }

  #token(model, token, arrival) {
    const { pitch } = this;
    const lane = LANES[token.lane];
    const { row, column, moved } = token;
    const between = (place, step, size, within) =>
      arrival * this.#centre(place, size, within) +
      (1 - arrival) * this.#centre(place - step, size, within);
    const x = this.left + between(column, moved[1], model.columns, lane.x) * pitch;
    const y = this.top + between(row, moved[0], model.rows, lane.y) * pitch;
    const [width, height] = [lane.width * pitch, CHIP_HEIGHT * pitch];
    const isInside = row >= 0 && row < model.rows && column >= 0;
    const colour = COLOURS[token.role];
    this.box(colour, x - width / 2, y - height / 2, width, height, {
      alpha: isInside ? 1 : 0.25,
      radius: height / 4,
    });
    const size = 0.7 * height;
    if (size < SMALLEST_TEXT) return;
    // A sum gains its new product when its operands have arrived.
    const isGrowing = token.role === "c" && arrival < 1 && token.gained;
    const value = tokenValue(
      model,
      isGrowing ? { ...token, terms: [token.terms[0], token.terms[1] - 1] } : token,
    );
    this.text(brief(value, 2), x, y + 0.05 * size, isInside ? "paper" : "ink", {
      size,
      weight: 600,
      align: "center",
      room: 0.92 * width,
    });
  }
}
