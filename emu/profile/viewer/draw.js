// Paints the timeline. A track with more events than there are pixels to show them is drawn as
// its busy share in each column, so the work of a frame does not grow with the run.

const GUTTER = 138, MARGIN = 12, RULER = 26, HEADING = 22, ROW = 38, BAR = 20;
const MOST_ARROWS = 700, PIXELS_PER_EVENT = 2;
const INK = "#1c2430", FAINT = "#66707f", RULE = "#e8ebef", WASH = "#f5f6f8";
const STALL = "#d9dde4", CRITICAL = "#d92d4b";
const FONT = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';
// Neighbouring lines alternate between a pipe's two shades.
const SHADES = {
  SCALAR: ["#78859a", "#78859a"],
  MTE2: ["#2f6fd6", "#5189e2"],
  MTE1: ["#0e8f93", "#2ba5a8"],
  CUBE: ["#d9730d", "#e5882b"],
  FIXP: ["#8250c8", "#976bd4"],
  VECTOR: ["#2e8f4a", "#48a563"],
  MTE3: ["#b8478f", "#c765a3"],
};

const number = (value) => Math.round(value).toLocaleString("en-US");

class Painter {
  constructor(run, canvas) {
    Object.assign(this, { run, canvas, pen: canvas.getContext("2d") });
    this.contentHeight = RULER;
    for (const core of run.cores) {
      core.top = this.contentHeight;
      core.tracks.forEach((track, i) => (track.top = core.top + HEADING + i * ROW));
      this.contentHeight += HEADING + core.tracks.length * ROW + 4;
    }
  }

  resize(width, height) {
    const ratio = window.devicePixelRatio;
    Object.assign(this, { width, height, plotWidth: Math.max(width - GUTTER - MARGIN, 1) });
    Object.assign(this.canvas, { width: width * ratio, height: height * ratio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  }

  x(cycle) {
    return GUTTER + ((cycle - this.view.from) / (this.view.to - this.view.from)) * this.plotWidth;
  }

  cycleAt(x) {
    return this.view.from + ((x - GUTTER) / this.plotWidth) * (this.view.to - this.view.from);
  }

  barTop(track) {
    return track.top - this.view.scroll + (ROW - BAR) / 2;
  }

  eventAt(x, y) {
    const at = y + this.view.scroll;
    const track = this.run.tracks.find(({ top }) => top <= at && at < top + ROW);
    if (!track || x < GUTTER || y < RULER) return -1;
    return spanNear(this.run, track, this.cycleAt(x), this.cycleAt(x + 4) - this.cycleAt(x));
  }

  // Returns how many tracks were summarised, and how many arrows were in view and drawn.
  paint(view) {
    this.view = view;
    const shows = (top) => top + ROW > view.scroll && top < view.scroll + this.height;
    const tracks = this.run.tracks.filter(({ top }) => shows(top));
    this.box("#fff", 0, 0, this.width, this.height);
    for (const tick of this.ticks()) this.box(RULE, Math.round(this.x(tick)), 0, 1, this.height);
    const cores = this.run.cores.filter(({ top }) => shows(top));
    for (const core of cores) this.box(WASH, 0, core.top - view.scroll, this.width, HEADING);
    const summarised = tracks.filter((track) => !this.track(track)).length;
    const arrows = view.arrows ? this.arrows(tracks) : { inView: 0, drawn: 0 };
    if (view.selected >= 0) this.outline(view.selected);
    this.names(cores, tracks);
    this.ruler();
    return { summarised, arrows };
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  text(words, x, y, colour, { weight = 400, align = "left" } = {}) {
    Object.assign(this.pen, {
      fillStyle: colour, font: `${weight} 11px ${FONT}`, textAlign: align, textBaseline: "middle",
    });
    this.pen.fillText(words, x, y);
  }

  ticks() {
    const { from, to } = this.view;
    const least = Math.max(((to - from) * 110) / this.plotWidth, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
    const first = Math.ceil(from / step);
    return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
  }

  ruler() {
    this.box("#fff", 0, 0, this.width, RULER);
    this.box(STALL, 0, RULER - 1, this.width, 1);
    this.text("cycle", 16, RULER / 2, FAINT);
    for (const tick of this.ticks()) {
      this.box(STALL, Math.round(this.x(tick)), 6, 1, RULER - 6);
      this.text(number(tick), this.x(tick) + 5, RULER / 2, FAINT);
    }
  }

  names(cores, tracks) {
    this.box("#fff", 0, 0, GUTTER, this.height);
    for (const core of cores) {
      const top = core.top - this.view.scroll;
      this.box(WASH, 0, top, GUTTER, HEADING);
      this.text(core.name, 16, top + HEADING / 2, INK, { weight: 600 });
    }
    for (const track of tracks) {
      const middle = this.barTop(track) + BAR / 2;
      const share = Math.min(track.busy / Math.max(this.run.cycles, 1), 1);
      this.box(SHADES[track.name][0], 16, middle - 4, 8, 8);
      this.text(track.name, 30, middle, INK);
      this.text(`${Math.round(100 * share)}%`, GUTTER - 12, middle, FAINT, { align: "right" });
    }
  }

  // Returns whether each event could be drawn.
  track(track) {
    const first = firstAfter(this.run, track.spans, this.view.from);
    const last = Math.min(firstAfter(this.run, track.spans, this.view.to) + 1, track.spans.length);
    const fits = (last - first) * PIXELS_PER_EVENT <= this.plotWidth;
    if (fits) for (let i = first; i < last; i++) this.span(track, track.spans[i]);
    else this.summary(track);
    this.buckets(track);
    return fits;
  }

  extent(event) {
    const left = Math.max(this.x(this.run.events.start[event]), GUTTER - 4);
    return [left, Math.min(this.x(this.run.events.end[event]), this.width + 4) - left];
  }

  span(track, event) {
    const label = labelOf(this.run, event), works = label.kind === "work";
    const [left, full] = this.extent(event), top = this.barTop(track);
    if (full <= 0 || !(works || this.view.stalls)) return;
    const width = full > 4 ? full - 1 : Math.max(full, 0.75);
    if (works) this.box(SHADES[track.name][label.line % 2], left, top, width, BAR);
    else this.box(STALL, left, top + 3, width, BAR - 6);
    const critical = this.x(this.run.events.criticalUntil[event]) - left;
    if (works && this.view.critical && this.run.events.criticalUntil[event] && critical > 0)
      this.box(CRITICAL, left, top + BAR + 1, Math.max(Math.min(critical, full), 0.75), 3);
    const inset = Math.max(left, GUTTER) + 5, room = left + width - inset - 3;
    if (room < 24) return;
    label.width ??= this.measure(label.name);
    const fitting = Math.floor((label.name.length * room) / label.width) - 2;
    const words = label.width <= room ? label.name : `${label.name.slice(0, fitting)}…`;
    if (label.width <= room || fitting >= 4)
      this.text(words, inset, top + BAR / 2 + 0.5, works ? "#fff" : "#525c6b");
  }

  measure(words) {
    this.pen.font = `11px ${FONT}`;
    return this.pen.measureText(words).width;
  }

  // The share of each column that a running total counts.
  shares(track, sums) {
    const perPixel = this.cycleAt(1) - this.cycleAt(0);
    let before = cyclesBefore(this.run, track, sums, this.view.from);
    return Array.from({ length: this.plotWidth }, (_, column) => {
      const upTo = cyclesBefore(this.run, track, sums, this.cycleAt(GUTTER + column + 1));
      const share = (upTo - before) / perPixel;
      before = upTo;
      return share;
    });
  }

  columns(colour, shares, bottom, height) {
    this.pen.fillStyle = colour;
    shares.forEach((share, column) => {
      const filled = Math.max(share * height, 1);
      if (share > 1e-6) this.pen.fillRect(GUTTER + column, bottom - filled, 1, filled);
    });
  }

  summary(track) {
    const bottom = this.barTop(track) + BAR, busy = this.shares(track, track.sums.busy);
    if (this.view.stalls) {
      const stacked = this.shares(track, track.sums.stalled).map((share, i) => share + busy[i]);
      this.columns(STALL, stacked, bottom, BAR);
    }
    this.columns(SHADES[track.name][0], busy, bottom, BAR);
    if (this.view.critical)
      this.columns(CRITICAL, this.shares(track, track.sums.critical), bottom + 4, 3);
  }

  // What is known of the events past the timeline's limit.
  buckets(track) {
    const size = this.run.bucketCycles, bottom = this.barTop(track) + BAR;
    this.pen.globalAlpha = 0.55;
    track.buckets.forEach((busy, i) => {
      const from = Math.max(i * size, track.recordedUntil);
      const to = Math.min((i + 1) * size, this.run.cycles);
      if (!busy || to <= from || to < this.view.from || from > this.view.to) return;
      const left = Math.round(Math.max(this.x(from), 0));
      const width = Math.round(Math.min(this.x(to), this.width)) - left;
      const height = Math.max(Math.min(busy / (to - from), 1) * BAR, 1);
      this.box(SHADES[track.name][0], left, bottom - height, width, height);
    });
    this.pen.globalAlpha = 1;
  }

  arrows(tracks) {
    const { from, to } = this.view, run = this.run;
    // A wait that ends past the right edge may have its set in view.
    const waits = tracks.map(({ waits }) =>
      waits.subarray(firstAfter(run, waits, from - 1), firstAfter(run, waits, to) + 8));
    const inView = waits.reduce((sum, list) => sum + list.length, 0);
    if (inView > MOST_ARROWS) return { inView, drawn: 0 };
    const shown = waits.flatMap((list) => [...list])
      .filter((wait) => run.events.end[run.events.from[wait]] <= to);
    shown.forEach((wait) => this.arrow(run.events.from[wait], wait));
    return { inView: shown.length, drawn: shown.length };
  }

  // It is faint if the flag was up before the pipe needed it.
  arrow(set, wait) {
    const { pen, run } = this;
    const [source, target] = [trackOf(run, set), trackOf(run, wait)];
    const down = source.top < target.top ? 1 : -1;
    const edge = (track, side) => this.barTop(track) + BAR / 2 + (side * BAR) / 2;
    const within = (x) => Math.max(Math.min(x, 4 * this.width), -3 * this.width);
    const [x0, x1] = [set, wait].map((event) => within(this.x(run.events.end[event])));
    const y0 = edge(source, down) - 4 * down, y1 = edge(target, -down) + 3 * down;
    const bend = Math.min(Math.abs(y1 - y0), 18) * down;
    const chosen = [set, wait].includes(this.view.selected);
    pen.globalAlpha = chosen || run.events.length[wait] > 0 ? 0.9 : 0.35;
    pen.strokeStyle = pen.fillStyle = INK;
    pen.lineWidth = chosen ? 2 : 1.1;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0, y0 + bend, x1, y1 - bend, x1, y1 - 4 * down);
    pen.stroke();
    pen.beginPath();
    pen.arc(x0, y0, 2, 0, 2 * Math.PI);
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - 3.5, y1 - 6 * down);
    pen.lineTo(x1 + 3.5, y1 - 6 * down);
    pen.fill();
    pen.globalAlpha = 1;
  }

  outline(event) {
    const [left, width] = this.extent(event);
    if (width < 0) return;
    Object.assign(this.pen, { strokeStyle: INK, lineWidth: 2 });
    this.pen.strokeRect(left - 1, this.barTop(trackOf(this.run, event)) - 1, width + 1, BAR + 2);
  }
}
