// Paints the timeline, and says what lies under the pointer. A track with more events than there
// are pixels is drawn as its busy share in each column, so a long run costs no more to paint.

import { Surface, clamp, number, percent, polyline, range } from "common.js";
import { paintHighlights } from "highlights.js";
import { BAR, COLOURS, GUTTER } from "look.js";
import { bisect } from "run.js";

const MARGIN = 12;
const RULER = 26;
const STAGES = 26;
const HEADING = 22;
const ROW = 38;
const CORE_GAP = 4;
const MOST_ARROWS = 700;
const PIXELS_PER_EVENT = 2;
const PIXELS_PER_DOT = 10;
const REACH = 4;

export class Painter extends Surface {
  constructor(run, canvas, view) {
    super(canvas);
    Object.assign(this, { run, view, top: RULER + (run.isSequence ? STAGES : 0), drawnArrows: [] });
    this.contentHeight = this.top;
    for (const core of run.cores) {
      core.top = this.contentHeight;
      core.tracks.forEach((track, i) => (track.top = core.top + HEADING + i * ROW));
      this.contentHeight += HEADING + core.tracks.length * ROW + CORE_GAP;
    }
  }

  get plotWidth() {
    return Math.max(this.width - GUTTER - MARGIN, 1);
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

  showsTrack(track) {
    return this.barTop(track) >= this.top && this.barTop(track) + BAR <= this.height;
  }

  // Whether the event is drawn, and so can be selected.
  shows(event) {
    return this.view.stalls || !this.run.isStall(event);
  }

  // ---- What is under the pointer

  stageAt(x, y) {
    if (!this.run.isSequence || x < GUTTER || y < RULER || y >= this.top) return undefined;
    const near = (stage) => Math.abs(this.x(stage.start) - x) <= REACH;
    const holds = (stage) => this.x(stage.start) <= x && x < this.x(stage.start + stage.cycles);
    return (
      this.run.stages.find((stage) => !stage.cycles && near(stage)) ?? this.run.stages.find(holds)
    );
  }

  // A dot comes first, then a bar, then an arrow, which stands for its wait.
  eventAt(x, y) {
    if (x < GUTTER || y < this.top) return -1;
    const { run } = this;
    const cycle = this.cycleAt(x);
    const reach = this.cycleAt(x + REACH) - cycle;
    const track = run.tracks.find(
      ({ top }) => top <= y + this.view.scroll && y + this.view.scroll < top + ROW,
    );
    if (!track) return this.#arrowAt(x, y);
    const dots = this.#dots(track).filter((dot) => Math.hypot(dot.x - x, dot.y - y) <= REACH + 1);
    if (dots.length) {
      // Several may lie in one place, so each click takes the next.
      const next = dots.findIndex(({ event }) => event === this.view.selected) + 1;
      return dots[next % dots.length].event;
    }
    let span = run.nearest(run.between(track.spans, cycle - reach, cycle + reach), cycle, (e) =>
      this.shows(e),
    );
    if (span >= 0 && run.distance(span, cycle) > reach) span = -1;
    const onBar = y >= this.barTop(track) && y <= this.barTop(track) + BAR;
    if (span >= 0 && onBar) return span;
    const arrow = this.#arrowAt(x, y);
    return arrow >= 0 ? arrow : span;
  }

  #arrowAt(x, y) {
    const { pen } = this;
    const ratio = window.devicePixelRatio;
    pen.lineWidth = 2 * REACH;
    const hit = this.drawnArrows.find(({ path }) =>
      pen.isPointInStroke(path, x * ratio, y * ratio),
    );
    if (!hit) return -1;
    return this.shows(hit.wait) ? hit.wait : hit.set;
  }

  // ---- Painting

  // Returns how many tracks were summarised, and how many arrows were in view and drawn.
  paint(width, height) {
    const { view, run } = this;
    this.begin(width, height);
    const inView = ({ top }) => top + ROW > view.scroll && top < view.scroll + height;
    const tracks = run.tracks.filter(inView);
    const cores = run.cores.filter(inView);
    for (const tick of this.#ticks())
      this.box("rule", Math.round(this.x(tick)), 0, 1, height, { alpha: 0.6 });
    for (const core of cores) this.box("wash", 0, core.top - view.scroll, width, HEADING);
    const summarised = tracks.filter((track) => !this.#track(track)).length;
    this.drawnArrows = [];
    const arrows = view.arrows ? this.#arrows(tracks) : 0;
    paintHighlights(this, tracks);
    this.#names(cores, tracks);
    this.#ruler();
    if (run.isSequence) this.#stages();
    return { summarised, arrows: { inView: arrows, drawn: this.drawnArrows.length } };
  }

  #ticks() {
    const { from, to } = this.view;
    const least = Math.max(((to - from) * 110) / this.plotWidth, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
    const first = Math.ceil(from / step);
    return range(Math.floor(to / step) - first + 1).map((i) => (first + i) * step);
  }

  #ruler() {
    this.box("paper", 0, 0, this.width, this.top);
    this.box("rule", 0, this.top - 1, this.width, 1);
    this.text("cycle", 16, RULER / 2, "faint");
    this.text("busy", GUTTER - 10, RULER / 2, "faint", { align: "right" });
    for (const tick of this.#ticks()) {
      this.box("rule", Math.round(this.x(tick)), 6, 1, RULER - 6);
      this.text(number(tick), this.x(tick) + 5, RULER / 2, "faint");
    }
  }

  #stages() {
    const { stages } = this.run;
    const { from, to } = this.view;
    const top = RULER + 2;
    const first = bisect(stages.length, (i) => stages[i].start + stages[i].cycles >= from);
    const shown = stages.slice(
      first,
      bisect(stages.length, (i) => stages[i].start > to),
    );
    for (const stage of shown.filter(({ cycles }) => cycles)) {
      const [left, width] = this.extent(stage.start, stage.start + stage.cycles);
      const chosen = stage === this.view.stage;
      this.box(chosen ? "ink" : "edge", left, top, Math.max(width - 1, 0.75), BAR, {
        alpha: chosen ? 1 : 0.55,
      });
      this.#caption(stage.name, left, width, top, chosen ? "paper" : "ink");
    }
    for (const { start } of shown.filter(({ cycles }) => !cycles)) {
      const x = this.x(start);
      this.fill("warning", polyline([x - 5, top], [x + 5, top], [x, top + 10]));
    }
    this.box("paper", 0, RULER, GUTTER, STAGES - 1);
    this.text("launch", 16, top + BAR / 2, "faint");
  }

  #names(cores, tracks) {
    this.box("paper", 0, 0, GUTTER, this.height);
    for (const core of cores) {
      const top = core.top - this.view.scroll;
      this.box("wash", 0, top, GUTTER, HEADING);
      this.text(core.name, 16, top + HEADING / 2, "ink", { weight: 600 });
      if (core.isCritical && this.view.critical) this.box("error", 0, top, 4, HEADING);
    }
    for (const track of tracks) {
      const middle = this.barTop(track) + BAR / 2;
      const share = Math.min(track.busy / Math.max(this.run.cycles, 1), 1);
      this.box(COLOURS[track.pipe], 16, middle - 4, 8, 8);
      this.text(track.pipe, 30, middle, "ink", { weight: 600 });
      this.text(this.run.pipes[track.pipe].job, 68, middle, "faint");
      this.text(percent(share), GUTTER - 10, middle, "faint", { align: "right" });
    }
  }

  #fitting(list, pixelsEach = PIXELS_PER_EVENT) {
    const events = this.run.between(list, this.view.from, this.view.to);
    return events.length * pixelsEach <= this.plotWidth ? events : null;
  }

  // Returns whether each event could be drawn.
  #track(track) {
    const spans = this.#fitting(track.spans);
    if (spans) for (const event of spans) this.#span(track, event);
    else this.#summary(track);
    this.#sharesPastTheLimit(track);
    for (const { event, x, y } of this.#dots(track)) {
      const dot = new Path2D();
      dot.arc(x, y, 2.5, 0, 2 * Math.PI);
      this.fill(this.run.label(event).kind === "set" ? "ink" : "paper", dot);
      this.stroke("ink", dot, { alpha: 0.7 });
    }
    return Boolean(spans);
  }

  // Events of no length. A set lies on the lower edge of its track, and the others on the upper.
  #dots(track) {
    const points = this.#fitting(track.spans) && this.#fitting(track.points, PIXELS_PER_DOT);
    return Array.from(points ?? [], (event) => ({ event, ...this.#anchor(event) }));
  }

  #anchor(event) {
    const below = this.run.label(event).kind === "set" ? BAR : 0;
    return { x: this.x(this.run.events.end[event]), y: this.barTop(this.run.track(event)) + below };
  }

  extent(start, end) {
    const left = Math.max(this.x(start), GUTTER - 4);
    return [left, Math.min(this.x(end), this.width + 4) - left];
  }

  #span(track, event) {
    const { start, end, criticalUntil } = this.run.events;
    const { name, kind, chain } = this.run.label(event);
    const [left, full] = this.extent(start[event], end[event]);
    const top = this.barTop(track);
    if (full <= 0 || !this.shows(event)) return;
    const width = full > 4 ? full - 1 : Math.max(full, 0.75);
    // Neighbouring lines alternate between two shades.
    if (kind === "work") {
      this.box(COLOURS[track.pipe], left, top, width, BAR, { alpha: chain[0].line % 2 ? 0.86 : 1 });
    } else if (kind === "launch") {
      this.box("wash", left, top, width, BAR);
      this.frame("edge", left + 0.5, top + 0.5, width - 1, BAR - 1);
    } else {
      this.box("rule", left, top + 3, width, BAR - 6);
    }
    const critical = Math.min(this.x(criticalUntil[event]) - left, full);
    if (this.view.critical && criticalUntil[event] && this.run.takesTime(event) && critical > 0)
      this.box("error", left, top + BAR + 1, Math.max(critical, 0.75), 3);
    this.#caption(name, left, width, top, kind === "work" ? "paper" : "faint");
  }

  // As much of the words as fits in a bar.
  #caption(words, left, width, top, colour) {
    const inset = Math.max(left, GUTTER) + 5;
    const room = left + width - inset - 3;
    if (room < 24) return;
    const needed = this.measure(words);
    const fitting = Math.floor((words.length * room) / needed) - 2;
    if (needed <= room) this.text(words, inset, top + BAR / 2 + 0.5, colour);
    else if (fitting >= 4)
      this.text(`${words.slice(0, fitting)}…`, inset, top + BAR / 2 + 0.5, colour);
  }

  // The share of each column of pixels that a running total counts.
  #columnShares(track, sums) {
    const perPixel = this.cycleAt(1) - this.cycleAt(0);
    const edges = range(this.plotWidth + 1).map((x) =>
      this.run.cyclesBefore(track, sums, this.cycleAt(GUTTER + x)),
    );
    return edges.slice(1).map((upTo, x) => (upTo - edges[x]) / perPixel);
  }

  #columns(colour, shares, bottom, height) {
    const path = new Path2D();
    shares.forEach((share, x) => {
      const filled = Math.max(share * height, 1);
      if (share > 1e-6) path.rect(GUTTER + x, bottom - filled, 1, filled);
    });
    this.fill(colour, path);
  }

  #summary(track) {
    const bottom = this.barTop(track) + BAR;
    const busy = this.#columnShares(track, track.sums.busy);
    if (this.view.stalls) {
      const stacked = this.#columnShares(track, track.sums.stalled).map(
        (share, x) => share + busy[x],
      );
      this.#columns("rule", stacked, bottom, BAR);
    }
    this.#columns(COLOURS[track.pipe], busy, bottom, BAR);
    if (this.view.critical)
      this.#columns("error", this.#columnShares(track, track.sums.critical), bottom + 4, 3);
  }

  #sharesPastTheLimit(track) {
    const bottom = this.barTop(track) + BAR;
    for (let i = 0; i < track.shares.length; i += 3) {
      const [start, to, busy] = track.shares.subarray(i, i + 3);
      const from = Math.max(start, track.recordedUntil);
      if (!busy || to <= from || to < this.view.from || from > this.view.to) continue;
      const left = Math.round(Math.max(this.x(from), 0));
      const width = Math.round(Math.min(this.x(to), this.width)) - left;
      const height = Math.max(Math.min(busy / (to - from), 1) * BAR, 1);
      this.box(COLOURS[track.pipe], left, bottom - height, width, height, { alpha: 0.55 });
    }
  }

  // Returns how many are in view. Too many are not drawn.
  #arrows(tracks) {
    const { from, to } = this.view;
    const { run } = this;
    // A wait that ends past the right edge may have its set in view.
    const lists = tracks.map(({ waits }) =>
      waits.subarray(run.firstAfter(waits, from - 1), run.firstAfter(waits, to) + 8),
    );
    const count = lists.reduce((sum, list) => sum + list.length, 0);
    if (count > MOST_ARROWS) return count;
    const waits = lists
      .flatMap((list) => [...list])
      .filter((wait) => run.events.end[run.events.from[wait]] <= to);
    for (const wait of waits) this.#arrow(run.events.from[wait], wait);
    return waits.length;
  }

  // It is faint if the flag was up before the pipe needed it.
  #arrow(set, wait) {
    const { run } = this;
    const source = this.#anchor(set);
    const target = this.#anchor(wait);
    const down = source.y < target.y ? 1 : -1;
    const [x0, x1] = [source.x, target.x].map((x) => clamp(x, -3 * this.width, 4 * this.width));
    const y0 = source.y;
    const y1 = down > 0 ? target.y : target.y + BAR - 3;
    const bend = Math.min(Math.abs(y1 - y0), 18) * down;
    const chosen = [set, wait].includes(this.view.selected);
    const alpha = chosen || run.events.length[wait] > 0 ? 0.9 : 0.3;
    const path = new Path2D();
    path.moveTo(x0, y0);
    path.bezierCurveTo(x0, y0 + bend, x1, y1 - bend, x1, y1 - 4 * down);
    this.stroke(chosen ? "link" : "ink", path, { thickness: chosen ? 2.2 : 1.1, alpha });
    this.fill(
      chosen ? "link" : "ink",
      polyline([x1, y1], [x1 - 3.5, y1 - 6 * down], [x1 + 3.5, y1 - 6 * down]),
      alpha,
    );
    this.drawnArrows.push({ set, wait, path });
  }
}
