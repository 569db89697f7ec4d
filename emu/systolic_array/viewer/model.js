// Where every value is after any number of cycles, in closed form, so that scrubbing is instant.
// A test holds this to the registers of the stepped array in registers.py.
//
// A token is a value in a register, or in a queue beside the array if its row or column is outside.
// Its `lane` is the register: "across", "down" or "sum". Its `role` is the matrix that it is from.

import { clamp, counted, range } from "common.js";

const total = (count, term) => range(count).reduce((sum, index) => sum + term(index), 0);

class Model {
  constructor(problem) {
    Object.assign(this, problem);
  }

  // The part of C[i, j] that the positions `from` to `to` of k give.
  partialSum(i, j, from, to) {
    return total(to - from, (p) => this.a[i * this.k + from + p] * this.b[(from + p) * this.n + j]);
  }

  valueOf(role, [i, j]) {
    return role === "a" ? this.a[i * this.k + j] : this.b[i * this.n + j];
  }

  get cycles() {
    return this.folds * this.foldCycles;
  }

  // The fold that is under way after `cycle` cycles, and how many of its cycles are done.
  locate(cycle) {
    const fold = Math.max(Math.ceil(cycle / this.foldCycles) - 1, 0);
    return { fold, step: cycle - fold * this.foldCycles };
  }

  phaseAt(cycle) {
    const { step } = this.locate(cycle);
    return this.phases.find(({ end }) => step <= end);
  }
}

class ArrayModel extends Model {
  // Three of m, n and k lie along the array's rows, along its columns, and in time.
  constructor(problem, [alongRows, alongColumns, length]) {
    super(problem);
    Object.assign(this, { alongRows, alongColumns, length });
    this.rowFolds = Math.ceil(alongRows / this.rows);
    this.folds = this.rowFolds * Math.ceil(alongColumns / this.columns);
    this.computeCycles = this.rows + this.columns + length - 2;
    this.foldCycles = this.rows + this.computeCycles;
  }

  // The part of the problem that a fold takes: its first row and column, and how many of each.
  part(fold) {
    const top = (fold % this.rowFolds) * this.rows;
    const left = Math.floor(fold / this.rowFolds) * this.columns;
    const height = Math.min(this.rows, this.alongRows - top);
    const width = Math.min(this.columns, this.alongColumns - left);
    return { top, left, height, width };
  }

  foldOf(row, column) {
    return Math.floor(column / this.columns) * this.rowFolds + Math.floor(row / this.rows);
  }

  // How many of a fold's cycles are done after `cycle` cycles.
  stepOf(fold, cycle) {
    return clamp(cycle - fold * this.foldCycles, 0, this.foldCycles);
  }

  // Reads of A and of B, writes of C and multiply-adds, so far.
  counters(cycle) {
    const { fold, step } = this.locate(cycle);
    this.before ??= [{ a: 0, b: 0, c: 0, macs: 0 }];
    const add = (x, y) => Object.fromEntries(Object.keys(x).map((key) => [key, x[key] + y[key]]));
    for (let done = this.before.length - 1; done < fold; done++)
      this.before.push(add(this.before[done], this.foldCounters(this.part(done), this.foldCycles)));
    return add(this.before[fold], this.foldCounters(this.part(fold), step));
  }

  // How many values have entered `lanes` skewed lanes after `step` cycles.
  entered(lanes, step) {
    return total(lanes, (lane) => clamp(step - lane, 0, this.length));
  }

  // The tokens of skewed lanes, from `reach` places before the edge to the array's far side.
  *stream(lanes, step, reach, size) {
    for (let lane = 0; lane < lanes; lane++) {
      for (let place = -reach; place < size; place++) {
        const position = step - 1 - lane - place;
        if (position >= 0 && position < this.length) yield { lane, place, position };
      }
    }
  }
}

class OutputStationary extends ArrayModel {
  constructor(problem) {
    super(problem, [problem.m, problem.n, problem.k]);
    this.roles = { across: "a", down: "b" };
    this.edges = { across: "rows of A", down: "columns of B" };
    this.phases = [
      { name: "compute", end: this.computeCycles },
      { name: "drain", end: this.foldCycles },
    ];
  }

  *tokens(cycle, reach) {
    const { fold, step } = this.locate(cycle);
    const { top, left, height, width } = this.part(fold);
    const drained = Math.max(step - this.computeCycles, 0);
    for (const { lane, place, position } of this.stream(height, step, reach, this.columns))
      yield {
        lane: "across",
        role: "a",
        row: lane,
        column: place,
        index: [top + lane, position],
        moved: [0, 1],
      };
    for (const { lane, place, position } of this.stream(width, step, reach, this.rows))
      yield {
        lane: "down",
        role: "b",
        row: place,
        column: lane,
        index: [position, left + lane],
        moved: [1, 0],
      };
    for (let row = 0; row < height; row++) {
      for (let column = 0; column < width; column++) {
        const terms = [0, clamp(step - row - column, 0, this.length)];
        const index = [top + row, left + column];
        if (terms[1])
          yield {
            lane: "sum",
            role: "c",
            row: row + drained,
            column,
            index,
            terms,
            moved: [drained ? 1 : 0, 0],
          };
      }
    }
  }

  // How many positions of k the value of C[i, j] in memory holds.
  termsWritten(cycle, i, j) {
    const drained = this.stepOf(this.foldOf(i, j), cycle) - this.computeCycles;
    return (i % this.rows) + drained >= this.rows ? this.k : 0;
  }

  foldCounters({ height, width }, step) {
    const drained = Math.max(step - this.computeCycles, 0);
    return {
      a: this.entered(height, step),
      b: this.entered(width, step),
      c: width * Math.max(height + drained - this.rows, 0),
      macs: total(height, (row) => this.entered(width, step - row)),
    };
  }

  regions(cycle) {
    const { top, left, height, width } = this.part(this.locate(cycle).fold);
    return {
      a: [top, 0, height, this.k],
      b: [0, left, this.k, width],
      c: [top, left, height, width],
    };
  }

  story(phase) {
    if (phase === "drain")
      return "Every sum is complete. They shift down and leave, a row a cycle, and nothing is computed meanwhile.";
    return "Rows of A move right and columns of B move down, each lane a cycle behind the last, so that matching operands meet. Each element keeps one sum of C.";
  }
}

// Holding A is the same as holding B in the transposed product.
class OperandStationary extends ArrayModel {
  constructor(problem, held) {
    const { m, n, k } = problem;
    super(problem, held === "b" ? [k, n, m] : [k, m, n]);
    this.roles = { across: held === "b" ? "a" : "b", down: held };
    this.edges =
      held === "b"
        ? { across: "columns of A", down: "B, which stays" }
        : { across: "rows of B", down: "A, which stays" };
    this.oriented = (i, j) => (held === "b" ? [i, j] : [j, i]);
    this.phases = [
      { name: "load", end: this.rows },
      { name: "compute", end: this.foldCycles },
    ];
  }

  *tokens(cycle, reach) {
    const { fold, step } = this.locate(cycle);
    const { top, left, height, width } = this.part(fold);
    const computed = Math.max(step - this.rows, 0);
    const lift = Math.max(this.rows - step, 0);
    for (let row = 0; row < height; row++) {
      for (let column = 0; column < width; column++) {
        const index = this.oriented(top + row, left + column);
        const moved = [computed ? 0 : 1, 0];
        yield { lane: "down", role: this.roles.down, row: row - lift, column, index, moved };
      }
    }
    for (const { lane, place, position } of this.stream(height, computed, reach, this.columns)) {
      const index = this.oriented(position, top + lane);
      const moved = [0, computed ? 1 : 0];
      yield { lane: "across", role: this.roles.across, row: lane, column: place, index, moved };
    }
    for (const { lane, place, position } of this.stream(width, computed, 0, this.rows + reach)) {
      const index = this.oriented(position, left + lane);
      const terms = [top, top + Math.min(place + 1, height)];
      yield {
        lane: "sum",
        role: "c",
        row: place,
        column: lane,
        index,
        terms,
        moved: [place ? 1 : 0, 0],
      };
    }
  }

  termsWritten(cycle, i, j) {
    const [position, column] = this.oriented(i, j);
    const first = this.foldOf(0, column);
    const leavesAt = 2 * this.rows + position + (column % this.columns);
    const folds = clamp(
      Math.floor((cycle - leavesAt) / this.foldCycles) + 1 - first,
      0,
      this.rowFolds,
    );
    return Math.min(folds * this.rows, this.k);
  }

  foldCounters({ height, width }, step) {
    const computed = step - this.rows;
    return {
      [this.roles.across]: this.entered(height, computed),
      [this.roles.down]: width * clamp(height + computed, 0, height),
      c: this.entered(width, computed - this.rows + 1),
      macs: total(height, (row) => this.entered(width, computed - row)),
    };
  }

  regions(cycle) {
    const { top, left, height, width } = this.part(this.locate(cycle).fold);
    const region = (i, j, rows, columns) => [
      ...this.oriented(i, j),
      ...this.oriented(rows, columns),
    ];
    return {
      [this.roles.across]: region(0, top, this.length, height),
      [this.roles.down]: region(top, left, height, width),
      c: region(0, left, this.length, width),
    };
  }

  story(phase) {
    const [moving, held] = [this.roles.across, this.roles.down].map((role) => role.toUpperCase());
    if (phase === "load")
      return `${held} shifts in from the top, a row a cycle, until each element holds one value. Nothing is computed yet.`;
    return `${held} stays. ${moving} moves right, each lane a cycle behind the last. A sum gains one product in each row, and drains at the bottom as the work goes on.`;
  }
}

// A step multiplies a fractal of A by one of B. Each fractal of C is finished before the next.
class Cube extends Model {
  constructor(problem) {
    super(problem);
    this.grid = [this.m, this.n, this.k].map((size) => Math.ceil(size / this.fractal));
    this.folds = this.grid[0] * this.grid[1] * this.grid[2];
    Object.assign(this, { isCube: true, foldCycles: 1, phases: [{ name: "compute", end: 1 }] });
  }

  // A step's place among the fractals of m, n and k.
  place(step) {
    const [, across, deep] = this.grid;
    return [Math.floor(step / deep / across), Math.floor(step / deep) % across, step % deep];
  }

  // For m, n and k: where a step starts, and how far it reaches.
  extents(step) {
    const sizes = [this.m, this.n, this.k];
    return this.place(step).map((at, axis) => [
      at * this.fractal,
      Math.min(this.fractal, sizes[axis] - at * this.fractal),
    ]);
  }

  tokens() {
    return [];
  }

  termsWritten(cycle, i, j) {
    const [, across, deep] = this.grid;
    const first = (Math.floor(i / this.fractal) * across + Math.floor(j / this.fractal)) * deep;
    return clamp((cycle - first) * this.fractal, 0, this.k);
  }

  counters(cycle) {
    const counters = { a: 0, b: 0, c: 0, macs: 0 };
    for (const [[, m], [, n], [, k]] of range(cycle).map((step) => this.extents(step))) {
      counters.a += m * k;
      counters.b += k * n;
      counters.c += m * n;
      counters.macs += m * n * k;
    }
    return counters;
  }

  regions(cycle) {
    const [[i, m], [j, n], [p, k]] = this.extents(this.locate(cycle).fold);
    return { a: [i, p, m, k], b: [p, j, k, n], c: [i, j, m, n] };
  }

  story() {
    const side = this.fractal;
    return `Each cycle multiplies a ${side}×${side} fractal of A by one of B, and adds the result to a fractal of C: ${counted(side ** 3, "multiply-add")} at once, with no skew, load or drain between steps.`;
  }
}

export function modelsOf(problem) {
  return {
    os: new OutputStationary(problem),
    ws: new OperandStationary(problem, "b"),
    is: new OperandStationary(problem, "a"),
    cube: new Cube(problem),
  };
}

export function tokenValue(model, { role, index, terms }) {
  return role === "c" ? model.partialSum(...index, ...terms) : model.valueOf(role, index);
}
