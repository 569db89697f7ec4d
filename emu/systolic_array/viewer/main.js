// The player: its state, the words around the pictures, and the controls.

import {
  Surface,
  addressState,
  bindKeys,
  brief,
  byId,
  clamp,
  counted,
  element,
  facts,
  followTheme,
  number,
  oncePerFrame,
  pageData,
  percent,
  range,
  remember,
  showTotals,
  table,
  unpack,
} from "common.js";
import { ArrayPainter } from "array.js";
import { CubePainter } from "cube.js";
import { MatricesPainter } from "matrices.js";
import { modelsOf, tokenValue } from "model.js";

const PHASE_COLOURS = { load: "purple", compute: "teal", drain: "pink" };
const MOVE_MS = 320;
const ZOOM_STEP = 1.5;
const MOST_CANVAS_PIXELS = 4096;
const THUMB = 16;
const MOST_DRAWN_FOLDS = 300;

const data = pageData();
export const models = modelsOf({ ...data, a: await unpack(data.a), b: await unpack(data.b) });
export const state = {
  dataflow: data.dataflow,
  cycle: 0,
  chosen: { row: 0, column: 0 },
  zoom: 1,
  playing: false,
};
export const array = new ArrayPainter(byId("array"));
const cube = new CubePainter(byId("array"));
const matrices = new MatricesPainter(byId("matrices"));
const phases = new Surface(byId("phases"));
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const paintSoon = oncePerFrame(paint);
let movedAt = -Infinity; // when the values last set out for their next places
let due = 0; // when the next cycle is to be played

const model = () => models[state.dataflow];
const period = () => 1000 / Number(byId("speed").value);

// ---- Painting

function paint() {
  const now = performance.now();
  const { clientWidth: width, clientHeight: height } = byId("stage");
  if (state.playing && now >= due) play(now);
  const arrival = Math.min(
    (now - movedAt) / Math.min(MOVE_MS, state.playing ? period() / 2 : Infinity),
    1,
  );
  const { cycle, chosen } = state;
  if (model().isCube) cube.paint(model(), cycle, width, height);
  else array.layOut(model(), width, height, state.zoom);
  const tokens = [...model().tokens(cycle, array.reach)];
  markGains(tokens);
  const followed = tokens.filter(
    ({ row, column }) => row === chosen.row && column === chosen.column,
  );
  if (!model().isCube) array.paint(model(), cycle, tokens, chosen, arrival * (2 - arrival));
  matrices.paint(
    model(),
    cycle,
    tokens,
    followed,
    byId("matrices-box").clientWidth,
    byId("matrices-box").clientHeight,
  );
  paintPhases();
  showWords(followed);
  if (state.playing || arrival < 1) paintSoon();
}

// A sum has gained a product in this cycle if an operand has just come into its element.
function markGains(tokens) {
  const fed = new Set(
    tokens.filter(({ lane }) => lane === "across").map(({ row, column }) => `${row} ${column}`),
  );
  for (const token of tokens)
    if (token.lane === "sum") token.gained = fed.has(`${token.row} ${token.column}`);
}

function paintPhases() {
  const width = byId("track").clientWidth - THUMB;
  const { folds, foldCycles } = model();
  const drawn = Math.min(folds, MOST_DRAWN_FOLDS);
  const scale = width / (drawn * foldCycles);
  phases.begin(width, 12);
  for (const fold of range(drawn)) {
    let start = 0;
    for (const { name, end } of model().phases) {
      const gap = end === foldCycles && scale * foldCycles > 8 ? 2 : 0;
      phases.box(
        PHASE_COLOURS[name],
        (fold * foldCycles + start) * scale,
        0,
        (end - start) * scale - gap,
        12,
      );
      start = end;
    }
  }
}

function showWords(followed) {
  const { cycle } = state;
  const { cycles, folds, isCube, rows, columns, fractal, m, n, k } = model();
  const phase = model().phaseAt(cycle).name;
  const counters = model().counters(cycle);
  const fold =
    folds > 1 && !isCube
      ? `, fold ${number(model().locate(cycle).fold + 1)} of ${number(folds)}`
      : "";
  byId("cycle").textContent =
    `${isCube ? "Step" : "Cycle"} ${number(cycle)} of ${number(cycles)}${fold}`;
  byId("phase").textContent = phase;
  byId("phase").style.background = `var(--${PHASE_COLOURS[phase]})`;
  byId("words").textContent = model().story(phase);
  Object.assign(byId("scrub"), { max: cycles, value: cycle });
  byId("play").textContent = state.playing ? "Pause" : "Play";
  for (const name of Object.keys(models))
    byId(`use-${name}`).ariaPressed = String(name === state.dataflow);

  const multipliers = isCube ? fractal ** 3 : rows * columns;
  const busy = counters.macs - model().counters(Math.max(cycle - 1, 0)).macs;
  byId("counters").replaceChildren(
    facts([
      ["busy now", `${number(busy)} of ${number(multipliers)} (${percent(busy / multipliers)})`],
      ["multiply-adds", `${number(counters.macs)} of ${number(m * n * k)}`],
      ["reads of A, B", `${number(counters.a)}, ${number(counters.b)}`],
      ["writes of C", number(counters.c)],
    ]),
  );
  byId("element").replaceChildren(...(isCube ? cubeStep() : arithmetic(followed)));
}

const named = (role, axes) =>
  element("b", `${role.toUpperCase()}[${axes.join(", ")}]`, { className: `${role} name` });

function cubeStep() {
  if (!state.cycle)
    return [element("b", "The cube"), element("div", "Step on to see its first fractals.")];
  const [i, j, p] = model()
    .extents(state.cycle - 1)
    .map(([start, size]) => `${start}:${start + size}`);
  return [
    element("b", "This step"),
    element("div", [named("c", [i, j]), " += ", named("a", [i, p]), " × ", named("b", [p, j])]),
  ];
}

// What the chosen element holds, and what it did in this cycle.
function arithmetic(followed) {
  const { row, column } = state.chosen;
  const lines = [element("b", `Element ${row}, ${column}`)];
  const [a, b, c] = ["a", "b", "c"].map((role) => followed.find((token) => token.role === role));
  const value = (token) => brief(tokenValue(model(), token));
  const held = [a, b]
    .filter(Boolean)
    .map((token, i) => [i ? ", " : "", named(token.role, token.index), ` = ${value(token)}`]);
  if (held.length) lines.push(element("div", held));
  if (a && b && c) {
    const before = value({ ...c, terms: [c.terms[0], c.terms[1] - 1] });
    lines.push(
      element("div", [
        named("c", c.index),
        `: ${before} + ${value(a)} × ${value(b)} = ${value(c)}`,
      ]),
    );
  } else if (c) {
    lines.push(element("div", [named("c", c.index), ` = ${value(c)}`]));
  }
  if (!(a && b && c))
    lines.push(element("div", "It does not multiply in this cycle.", { className: "faint" }));
  return lines;
}

// ---- Actions

function goTo(cycle) {
  cycle = clamp(cycle, 0, model().cycles);
  const glides = cycle === state.cycle + 1 && !stillness.matches;
  movedAt = glides ? performance.now() : -Infinity;
  state.cycle = cycle;
  remember(new URLSearchParams({ dataflow: state.dataflow, cycle }));
  paintSoon();
}

function play(now) {
  const cycles = 1 + Math.floor((now - due) / period());
  due = now + period();
  goTo(state.cycle + Math.min(cycles, Math.ceil(100 / period())));
  state.playing = state.cycle < model().cycles;
}

function stopAt(cycle) {
  state.playing = false;
  goTo(cycle);
}

function togglePlay() {
  state.playing = !state.playing;
  due = performance.now();
  goTo(state.playing && state.cycle === model().cycles ? 0 : state.cycle);
}

// To the end of this phase or the next, or back to the end of the last.
function stepPhase(direction) {
  const { fold } = model().locate(state.cycle);
  const ends = [-1, 0, 1].flatMap((offset) =>
    model().phases.map(({ end }) => (fold + offset) * model().foldCycles + end),
  );
  stopAt(
    direction > 0
      ? ends.find((end) => end > state.cycle)
      : (ends.findLast((end) => end < state.cycle) ?? 0),
  );
}

function use(dataflow) {
  state.dataflow = dataflow;
  stopAt(0);
}

function choose(row, column) {
  state.chosen = { row: clamp(row, 0, data.rows - 1), column: clamp(column, 0, data.columns - 1) };
  paintSoon();
}

function zoom(factor) {
  const most = (state.zoom * MOST_CANVAS_PIXELS) / Math.max(array.width, array.height, 1);
  state.zoom = clamp(state.zoom * factor, 1, Math.max(most, 1));
  paint();
  const { clientWidth, clientHeight } = byId("stage");
  const { row, column } = state.chosen;
  byId("stage").scrollTo(
    array.left + column * array.pitch - clientWidth / 3,
    array.top + row * array.pitch - clientHeight / 3,
  );
}

function followAddress() {
  const address = addressState();
  if (Object.hasOwn(models, address.get("dataflow"))) state.dataflow = address.get("dataflow");
  state.cycle = clamp(Math.floor(Number(address.get("cycle"))) || 0, 0, model().cycles);
  paintSoon();
}

// ---- Controls

const arrow =
  (rows, columns) =>
  ({ shiftKey }) =>
    shiftKey || rows
      ? choose(state.chosen.row + rows, state.chosen.column + columns)
      : stopAt(state.cycle + columns);
bindKeys(document, {
  " ": togglePlay,
  ArrowLeft: arrow(0, -1),
  ArrowRight: arrow(0, 1),
  ArrowUp: arrow(-1, 0),
  ArrowDown: arrow(1, 0),
  PageUp: () => stepPhase(-1),
  PageDown: () => stepPhase(1),
  Home: () => stopAt(0),
  End: () => stopAt(model().cycles),
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  ...Object.fromEntries(Object.keys(models).map((name, i) => [i + 1, () => use(name)])),
});
for (const name of Object.keys(models)) byId(`use-${name}`).onclick = () => use(name);
byId("play").onclick = togglePlay;
byId("back").onclick = () => stopAt(state.cycle - 1);
byId("on").onclick = () => stopAt(state.cycle + 1);
byId("zoom-in").onclick = () => zoom(ZOOM_STEP);
byId("zoom-out").onclick = () => zoom(1 / ZOOM_STEP);
byId("scrub").oninput = ({ target }) => stopAt(Number(target.value));
byId("array").onclick = ({ offsetX, offsetY }) => {
  const found = !model().isCube && array.elementAt(model(), offsetX, offsetY);
  if (found) choose(found.row, found.column);
};
window.onhashchange = followAddress;
new ResizeObserver(paintSoon).observe(byId("stage"));

const [header, ...rows] = data.comparison;
byId("comparison").append(table(header, rows, range(header.length).slice(1)));
byId("cube-note").textContent = data.cubeNote;
showTotals([
  counted(data.m * data.n * data.k, "multiply-add"),
  counted(data.rows * data.columns, "element"),
]);
followTheme(paintSoon);
followAddress();
paint();
