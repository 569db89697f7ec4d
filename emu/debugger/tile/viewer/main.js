// The cursor, which is one multiply-add of the product, and the words that say where it lies.

import {
  addressState,
  bindKeys,
  brief,
  byId,
  clamp,
  element,
  followTheme,
  number,
  oncePerFrame,
  pageData,
  range,
  remember,
  showTotals,
  unpack,
} from "common.js";
import { Picture } from "picture.js";

const FRACTAL_LINES = 16;
const MOST_WIDTH = 420;
const LEAST_WIDTH = 170;
const FIGURE_GAP = 16;
const PAGE_MARGINS = 50;
const MOST_SUMS = 9;
// Which two of the cursor's axes each matrix has.
const AXES = { a: ["i", "p"], b: ["p", "j"], c: ["i", "j"], tile: ["i", "j"] };

const data = pageData();
const { matrices, depth, partialSums } = data;
for (const owner of [...matrices, partialSums, ...matrices.flatMap(({ places }) => places)].filter(
  Boolean,
))
  for (const [key, value] of Object.entries(owner))
    if (value?.base64 !== undefined) owner[key] = await unpack(value);

export const cursor = { i: 0, j: 0, p: 0 };
export const pictures = [];
const sizes = { i: 1, j: 1, p: 1 };
const strides = { i: FRACTAL_LINES, j: FRACTAL_LINES, p: depth };
for (const { role, shape } of matrices) AXES[role].forEach((axis, n) => (sizes[axis] = shape[n]));
const paintSoon = oncePerFrame(paint);
let isHeld = false;

const positionIn = ({ role }) => AXES[role].map((axis) => cursor[axis]);
const flatIn = (matrix) => positionIn(matrix)[0] * matrix.shape[1] + positionIn(matrix)[1];
const valueText = ({ values, undefined: isUndefined }, at) =>
  isUndefined[at] ? "undefined" : brief(values[at], 6);
const nameOf = (matrix) =>
  element("b", `${matrix.role.toUpperCase()}[${positionIn(matrix).join(", ")}]`, {
    className: `${matrix.role} name`,
  });

// ---- Building

function figureOf(matrix, place, order) {
  const canvas = element("canvas", [], {
    tabIndex: 0,
    role: "application",
    ariaLabel: `${place.name} in ${place.memory}`,
  });
  // A place before the trail's start lists the copies that leave it. A later one lists those that
  // fill it.
  const copies = order <= matrix.start ? matrix.places[order - 1]?.copies : place.copies;
  const arrival = copies?.length ? `→ ${copies.join("; ")}` : "\u00a0";
  const where = [0, 1].map(() => element("div", [], { className: "where" }));
  const figure = element("figure", [
    element("figcaption", arrival, { className: "copies faint", title: arrival }),
    element("figcaption", [
      element("b", place.memory),
      ` ${place.name}, ${place.type}, `,
      element("b", place.layout),
    ]),
    canvas,
    where,
  ]);
  const picture = Object.assign(new Picture(canvas, matrix, place), { figure, where });
  pictures.push(picture);
  listenTo(picture);
  return figure;
}

function listenTo(picture) {
  const { canvas, matrix } = picture;
  const [down, along] = AXES[matrix.role];
  const point = ({ offsetX, offsetY }) => {
    const found = picture.elementAt(offsetX, offsetY);
    if (found) moveTo({ [down]: found[0], [along]: found[1] });
  };
  canvas.onpointermove = (event) => isHeld || point(event);
  canvas.onclick = (event) => {
    isHeld = !isHeld;
    point(event);
  };
  const move =
    (axis, direction) =>
    ({ shiftKey }) =>
      moveTo({ [axis]: cursor[axis] + direction * (shiftKey ? strides[axis] : 1) });
  bindKeys(canvas, {
    ArrowUp: move(down, -1),
    ArrowDown: move(down, 1),
    ArrowLeft: move(along, -1),
    ArrowRight: move(along, 1),
  });
}

// If there is room, all the pictures of A and B share a line.
function layOut() {
  const room = document.documentElement.clientWidth - PAGE_MARGINS;
  const counts = matrices.map(({ places }) => places.length);
  const widthFor = (count) => Math.floor((room + FIGURE_GAP) / count) - FIGURE_GAP;
  const shared = counts.length > 1 ? widthFor(counts[0] + counts[1]) - 4 : 0;
  const width = clamp(
    shared >= LEAST_WIDTH ? shared : widthFor(Math.max(...counts)),
    LEAST_WIDTH,
    counts.length > 1 ? MOST_WIDTH : room,
  );
  const lines = shared >= LEAST_WIDTH ? 2 : counts.length;
  const height = clamp((innerHeight - 150) / lines - 150, 130, 480);
  for (const picture of pictures) {
    picture.figure.style.width = `${width}px`;
    picture.layOut(width, height);
  }
  paint();
}

// ---- Painting

function paint() {
  for (const picture of pictures) {
    const { matrix, where } = picture;
    const starts = AXES[matrix.role].map((axis) => cursor[axis] - (cursor[axis] % strides[axis]));
    const lengths = AXES[matrix.role].map((axis, n) =>
      Math.min(strides[axis], sizes[axis] - starts[n]),
    );
    picture.paint(positionIn(matrix), partialSums && [...starts, ...lengths]);
    describe(picture).forEach((text, line) =>
      Object.assign(where[line], { textContent: text, title: text }),
    );
  }
  if (partialSums) showProduct();
  else
    byId("sum").replaceChildren(
      element("b", describe(pictures[matrices[0].start])[0].replace(/, byte .*/, "")),
      ` = ${valueText(matrices[0], flatIn(matrices[0]))}`,
    );
}

// The element's name in the buffer or tensor, and its place there.
function describe(picture) {
  const { place, matrix } = picture;
  const at = flatIn(matrix);
  const offset = place.offsets[at];
  if (offset < 0) return ["not here", "padding, or not traced"];
  let flat = place.indices[at];
  const index = place.shape
    .toReversed()
    .map((size) => {
      const digit = flat % size;
      flat = Math.floor(flat / size);
      return digit;
    })
    .reverse();
  const name =
    place.indices[at] < 0 ? `padding of ${place.name}` : `${place.name}[${index.join(", ")}]`;
  if (!place.fractalBytes) return [name, `byte ${number(offset)}`];
  const within = (offset % place.fractalBytes) / place.elementBytes;
  return [
    `${name}, byte ${number(offset)}`,
    `fractal ${picture.fractalOf(...positionIn(matrix))}, place ${within}`,
  ];
}

function showProduct() {
  const [a, b, c] = matrices;
  const counts = stepCounts();
  const deep = Math.floor(cursor.p / depth);
  byId("sum").replaceChildren(
    nameOf(c),
    " += ",
    nameOf(a),
    " × ",
    nameOf(b),
    `, which is ${valueText(a, flatIn(a))} × ${valueText(b, flatIn(b))}`,
  );
  byId("step").textContent =
    `Fractal step ${number(stepNumber() + 1)} of ${number(counts.i * counts.j * counts.p)}`;
  const first = clamp(deep - (MOST_SUMS >> 1), 0, Math.max(counts.p + 1 - MOST_SUMS, 0));
  const shown = range(Math.min(counts.p + 1, MOST_SUMS)).map((n) => first + n);
  const sums = shown.map((n) => [
    n ? " → " : "",
    element(
      n === deep + 1 ? "mark" : "span",
      valueText(partialSums, n * c.values.length + flatIn(c)),
    ),
  ]);
  byId("partial-sums").replaceChildren(
    nameOf(c),
    ` step by step: ${first ? "…" : ""}`,
    ...sums.flat(),
    shown.at(-1) < counts.p ? " → …" : "",
  );
}

// ---- Moving

function moveTo(position) {
  for (const [axis, value] of Object.entries(position))
    cursor[axis] = clamp(value, 0, sizes[axis] - 1);
  remember(new URLSearchParams(cursor));
  paintSoon();
}

const stepCounts = () =>
  Object.fromEntries(
    Object.keys(sizes).map((axis) => [axis, Math.ceil(sizes[axis] / strides[axis])]),
  );

// Steps are numbered as the debugger's `mmad` numbers them: along k, then n, then m.
function stepNumber() {
  const counts = stepCounts();
  return ["i", "j", "p"].reduce(
    (step, axis) => step * counts[axis] + Math.floor(cursor[axis] / strides[axis]),
    0,
  );
}

function step(direction) {
  const counts = stepCounts();
  const position = {};
  let rest = clamp(stepNumber() + direction, 0, counts.i * counts.j * counts.p - 1);
  for (const axis of ["p", "j", "i"]) {
    position[axis] = (rest % counts[axis]) * strides[axis] + (cursor[axis] % strides[axis]);
    rest = Math.floor(rest / counts[axis]);
  }
  moveTo(position);
}

for (const matrix of matrices) {
  const title = matrix.role === "tile" ? "The tile" : matrix.role.toUpperCase();
  byId("key").before(
    element(
      "section",
      [
        element("h2", [
          element("span", title, { className: "name" }),
          `, ${matrix.shape.join(" × ")}`,
        ]),
        element(
          "div",
          matrix.places.map((place, order) => figureOf(matrix, place, order)),
          { className: "places" },
        ),
      ],
      { className: `matrix ${matrix.role}` },
    ),
  );
}
if (partialSums) {
  byId("steps").hidden = byId("step-keys").hidden = false;
  byId("back").onclick = () => step(-1);
  byId("on").onclick = () => step(1);
  bindKeys(document, { n: () => step(1), p: () => step(-1) });
}
bindKeys(document, { Escape: () => (isHeld = false) });
const address = addressState();
for (const axis of Object.keys(cursor))
  cursor[axis] = clamp(Math.floor(Number(address.get(axis))) || 0, 0, sizes[axis] - 1);
showTotals([data.moment]);
window.onresize = layOut;
followTheme(layOut);
