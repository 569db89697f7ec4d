// What every page shares: its data, elements, the theme, keys, the address and drawing.
// Text is only ever appended as text, never parsed as markup, since some of it is the user's.

const ARRAYS = { f8: Float64Array, i4: Int32Array, u4: Uint32Array, u1: Uint8Array };
const ADDRESS_DELAY_MS = 150;

export const byId = (id) => document.getElementById(id);
export const pageData = () => JSON.parse(byId("data").textContent);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const number = (value) => Math.round(value).toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;

// A value of a matrix, in about `digits` digits.
export function brief(value, digits = 4) {
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value).replace("-", "−");
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

// Reads what `column` of pages/__init__.py wrote.
export async function unpack({ type, deflated, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  if (!deflated) return new ARRAYS[type](bytes.buffer);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ARRAYS[type](await new Response(stream).arrayBuffer());
}

// ---- Elements

export function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of [children].flat(Infinity)) made.append(child);
  return made;
}

export const link = (text, onclick) => element("button", text, { className: "link", onclick });

// A description list of the entries that have a value.
export function facts(entries) {
  const given = entries.filter(([, value]) => value);
  return element(
    "dl",
    given.map(([name, value]) => [element("dt", name), element("dd", value)]),
  );
}

// `figures` holds the numbers of the columns that are flush right.
export function table(header, rows, figures = []) {
  const line = (tag, cells) =>
    element(
      "tr",
      cells.map((cell, index) =>
        element(tag, cell, { className: figures.includes(index) ? "figure" : "" }),
      ),
    );
  return element("table", [line("th", header), rows.map((cells) => line("td", cells))]);
}

export function showTotals(parts) {
  byId("totals").textContent = parts.filter(Boolean).join("  ·  ");
}

// An empty text hides the tooltip.
export function showTooltip(text, { clientX, clientY } = {}) {
  const tooltip = byId("tooltip");
  Object.assign(tooltip, { hidden: !text, textContent: text });
  if (!text) return;
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
}

// ---- The theme

// Follows the system's theme until the reader picks one.
export function followTheme(repaint) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const use = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    repaint();
  };
  system.onchange = () => use(system.matches);
  byId("theme").onclick = () => use(root.dataset.theme !== "dark");
  use(system.matches);
}

// ---- Keys and the address

// `actions` goes by `KeyboardEvent.key`, with letters in lower case. An action gets the event.
export function bindKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (!Object.hasOwn(actions, key) || controlUses(event.target, key)) return;
    event.preventDefault();
    actions[key](event);
  });
}

function controlUses(control, key) {
  if (control.matches("select")) return true;
  if (control.matches("input[type=range]")) return /^(Arrow|Page|Home|End)/.test(key);
  return control.matches("button, input, summary") && [" ", "Enter"].includes(key);
}

export const addressState = () => new URLSearchParams(location.hash.slice(1));

let addressTimer;
// Keeps a view in the address, for a reload or a link. Browsers limit how often that may change.
export function remember(state) {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${state}`), ADDRESS_DELAY_MS);
}

// ---- Drawing

// Input can come faster than frames, so the function returned asks for at most one call a frame.
export function oncePerFrame(paint) {
  let frame = null;
  return () => {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      paint();
    });
  };
}

// A canvas in CSS pixels. A colour is the name of a property of common.css, such as "ink".
export class Surface {
  constructor(canvas) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d"), width: 0, height: 0 });
  }

  // Starts a frame: sets the size, reads the theme and clears the canvas.
  begin(width, height) {
    const { canvas } = this;
    const ratio = window.devicePixelRatio;
    const pixels = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
    if (canvas.width !== pixels.width || canvas.height !== pixels.height)
      Object.assign(canvas, pixels);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(this, {
      width,
      height,
      style: getComputedStyle(document.documentElement),
      properties: new Map(),
    });
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.box("paper", 0, 0, width, height);
  }

  property(name) {
    if (!this.properties.has(name))
      this.properties.set(name, this.style.getPropertyValue(`--${name}`));
    return this.properties.get(name);
  }

  box(colour, x, y, width, height, { alpha = 1, radius = 0 } = {}) {
    const { pen } = this;
    Object.assign(pen, { fillStyle: this.property(colour), globalAlpha: alpha });
    if (radius) {
      pen.beginPath();
      pen.roundRect(x, y, width, height, radius);
      pen.fill();
    } else {
      pen.fillRect(x, y, width, height);
    }
    pen.globalAlpha = 1;
  }

  frame(colour, x, y, width, height, { thickness = 1, radius = 0 } = {}) {
    const path = new Path2D();
    path.roundRect(x, y, width, height, radius);
    this.stroke(colour, path, { thickness });
  }

  stroke(colour, path, { thickness = 1, alpha = 1, dashes = [] } = {}) {
    const { pen } = this;
    Object.assign(pen, {
      strokeStyle: this.property(colour),
      lineWidth: thickness,
      globalAlpha: alpha,
    });
    pen.setLineDash(dashes);
    pen.stroke(path);
    pen.globalAlpha = 1;
  }

  fill(colour, path, alpha = 1) {
    Object.assign(this.pen, { fillStyle: this.property(colour), globalAlpha: alpha });
    this.pen.fill(path);
    this.pen.globalAlpha = 1;
  }

  // `room` squeezes words that would be wider.
  text(words, x, y, colour, { size = 11, weight = 400, align = "left", room } = {}) {
    Object.assign(this.pen, {
      fillStyle: this.property(colour),
      font: `${weight} ${size}px ${this.property("sans")}`,
      textAlign: align,
      textBaseline: "middle",
    });
    this.pen.fillText(words, x, y, room);
  }

  measure(words, { size = 11, weight = 400 } = {}) {
    this.pen.font = `${weight} ${size}px ${this.property("sans")}`;
    return this.pen.measureText(words).width;
  }
}

export function polyline(...points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  return path;
}
