// The view, and every action that changes it. The address keeps it: `#FROM-TO` picks the cycles.

import {
  addressState,
  byId,
  clamp,
  counted,
  element,
  number,
  oncePerFrame,
  remember,
} from "common.js";
import { Painter } from "painter.js";
import { Panels, showTab } from "panels.js";
import { bisect } from "run.js";
import { SourcePane } from "source.js";

const FEWEST_CYCLES = 8;
const FEWEST_MARGIN = 50;

export class Viewer {
  constructor(run) {
    this.run = run;
    this.whole = Math.max(run.cycles, FEWEST_CYCLES);
    this.view = { from: 0, to: this.whole, scroll: 0, selected: -1, marked: null, stage: null };
    this.scroller = byId("scroller");
    this.painter = new Painter(run, byId("timeline"), this.view);
    this.panels = new Panels(run, this);
    this.source = new SourcePane(run, (place) => this.markLine(place));
    this.paintSoon = oncePerFrame(() => this.paint());
    for (const event of run.path) run.track(event).core.isCritical = true;
    for (const { name, isCritical } of run.cores)
      byId("core").append(element("option", isCritical ? `${name} (critical)` : name));
  }

  // Opens at what the address names, or else at the first finding, or else on the critical core.
  // A sequence opens on the first core, which every launch uses.
  open() {
    const { run } = this;
    const [finding] = run.findings;
    const costliest = run.launches.reduce((a, b) => (b.cycles > a.cycles ? b : a), run.launches[0]);
    if (costliest) this.#useLaunch(finding ? run.stages[finding.stage] : costliest);
    this.resize();
    if (!location.hash && finding?.events.length)
      this.showFinding(finding.events, finding.events[0]);
    else if (!run.isSequence) this.#scrollToPath();
    this.followAddress();
    this.paint();
  }

  // Fits the events of a finding, and selects one of them.
  showFinding(events, chosen) {
    const { start, end } = this.run.events;
    const from = Math.min(...events.map((e) => start[e]));
    const to = Math.max(...events.map((e) => end[e]));
    const margin = Math.max(to - from, FEWEST_MARGIN);
    this.show(from - margin, to - from + 2 * margin);
    this.reveal(chosen);
  }

  // ---- Painting

  resize() {
    const { painter, scroller } = this;
    const lastTop = (this.run.cores.at(-1)?.top ?? 0) - painter.top;
    // There is room for the last core to reach the top, unless all the cores fit.
    const overflow = painter.contentHeight - scroller.clientHeight;
    byId("spacer").style.height = `${overflow > 0 ? Math.max(overflow, lastTop) : 0}px`;
    this.paint();
  }

  paint() {
    const { view, scroller } = this;
    view.scroll = scroller.scrollTop;
    for (const name of ["arrows", "stalls", "critical"]) view[name] = byId(`show-${name}`).checked;
    if (view.selected >= 0 && !this.painter.shows(view.selected)) this.select(-1);
    const { summarised, arrows } = this.painter.paint(scroller.clientWidth, scroller.clientHeight);
    const hidden = [summarised && "single events", arrows.drawn < arrows.inView && "arrows"].filter(
      Boolean,
    );
    byId("hint").textContent = hidden.length ? `zoom in for ${hidden.join(" and ")}` : "";
    byId("range").textContent = `cycles ${number(view.from)} to ${number(view.to)}`;
    byId("core").selectedIndex = this.run.cores.indexOf(this.#coreInView());
    Object.assign(byId("timeline").dataset, { summarised, arrows: arrows.drawn });
  }

  // That of the selected event, if it shows, or else the first that shows.
  #coreInView() {
    const { run, painter, view } = this;
    const selected = view.selected >= 0 && run.track(view.selected);
    const track =
      selected && painter.showsTrack(selected)
        ? selected
        : run.tracks.find((t) => painter.showsTrack(t));
    return track?.core ?? run.cores[0];
  }

  // ---- The address

  changed() {
    const { from, to, selected } = this.view;
    const event = selected >= 0 ? `&event=${selected}` : "";
    remember(
      `${Math.floor(from)}-${Math.ceil(to)}&scroll=${Math.round(this.scroller.scrollTop)}${event}`,
    );
    this.paintSoon();
  }

  followAddress() {
    const cycles = /^#(\d+)-(\d+)/.exec(location.hash);
    const state = addressState();
    const event = Number(state.get("event") ?? -1);
    if (cycles) this.show(Number(cycles[1]), cycles[2] - cycles[1]);
    if (state.has("scroll")) this.scroller.scrollTop = Number(state.get("scroll"));
    if (Number.isInteger(event) && event >= 0 && event < this.run.count) this.select(event);
  }

  // ---- Zooming and moving

  get span() {
    return this.view.to - this.view.from;
  }

  show(from, span) {
    span = clamp(span, FEWEST_CYCLES, this.whole);
    this.view.from = clamp(from, 0, this.whole - span);
    this.view.to = this.view.from + span;
    this.changed();
  }

  zoom(factor, around = this.#focus()) {
    factor = Math.min(factor, this.span / FEWEST_CYCLES);
    this.show(around - (around - this.view.from) / factor, this.span / factor);
  }

  // The middle of the selected event, if that is in view, or else of the view.
  #focus() {
    const { from, to, selected } = this.view;
    const { start, end } = this.run.events;
    const middle = (start[selected] + end[selected]) / 2;
    return from <= middle && middle <= to ? middle : (from + to) / 2;
  }

  pan(pixels) {
    this.show(this.view.from + (pixels / this.painter.plotWidth) * this.span, this.span);
  }

  zoomToSelection() {
    const { selected } = this.view;
    const { start, length, overlap } = this.run.events;
    if (selected < 0) return;
    const cycles = length[selected] + overlap[selected];
    const margin = Math.max(cycles, FEWEST_MARGIN);
    this.show(start[selected] - overlap[selected] - margin, cycles + 2 * margin);
  }

  scrollTo(core) {
    this.scroller.scrollTop = core.top - this.painter.top;
    this.view.scroll = this.scroller.scrollTop;
  }

  // ---- Launches

  #useLaunch(launch) {
    if (launch === this.view.stage) return;
    this.view.stage = launch;
    this.#mark(null);
    byId("stage").selectedIndex = this.run.stages.indexOf(launch);
    this.panels.showLaunch(launch);
    this.source.show(launch, [{ file: this.run.kernels[launch.kernel].file }]);
  }

  showStage(stage) {
    this.select(-1);
    if (stage.cores) this.#useLaunch(stage);
    const span = stage.cycles ? 1.04 * stage.cycles : this.span;
    this.show(stage.start + stage.cycles / 2 - span / 2, span);
    this.panels.showStage(stage);
    this.#scrollToPath();
  }

  // ---- Selecting

  // `place` is the source line to show, if not the event's own.
  select(event, place = null) {
    this.view.selected = event;
    this.changed();
    if (event < 0) return this.panels.showHint();
    const { chain, lastLine } = this.run.label(event);
    const launch = this.run.launchOf(event);
    this.#useLaunch(launch);
    this.panels.showEvent(event);
    const depth = place
      ? chain.findIndex(({ file, line }) => file === place.file && line === place.line)
      : 0;
    this.source.show(launch, depth < 0 ? [place] : chain.slice(depth), place?.line ?? lastLine);
    return this.#showStepper();
  }

  // Selects an event, and brings it into view.
  reveal(event, place = null) {
    const { start, end } = this.run.events;
    const track = this.run.track(event);
    if (!this.painter.shows(event)) byId("show-stalls").checked = this.view.stalls = true;
    if (end[event] < this.view.from || start[event] > this.view.to)
      this.show(start[event] - this.span / 2, this.span);
    if (!this.painter.showsTrack(track)) this.scrollTo(track.core);
    if (!this.painter.showsTrack(track)) this.scroller.scrollTop = track.top - this.painter.top;
    this.select(event, place);
  }

  clear() {
    this.#mark(null);
    this.select(-1);
  }

  // To the neighbour on the same track.
  stepInTime(direction) {
    const { selected } = this.view;
    if (selected < 0) return this.#selectFirstInView();
    const [first, last] = this.run.track(selected).events;
    let event = selected + direction;
    while (event >= first && event < last && !this.painter.shows(event)) event += direction;
    return event >= first && event < last && this.reveal(event);
  }

  // To the nearest event on the track above or below.
  stepAcross(direction) {
    const {
      run,
      view: { selected },
    } = this;
    if (selected < 0) return this.#selectFirstInView();
    for (
      let index = run.events.track[selected] + direction;
      run.tracks[index];
      index += direction
    ) {
      const event = run.nearest(run.tracks[index].all, this.#focus(), (e) => this.painter.shows(e));
      if (event >= 0) return this.reveal(event);
    }
    return undefined;
  }

  #selectFirstInView() {
    const track = this.run.tracks.find((t) => this.painter.showsTrack(t) && t.all.length);
    const event = track
      ? this.run.nearest(track.all, this.view.from, (e) => this.painter.shows(e))
      : -1;
    if (event >= 0) this.reveal(event);
  }

  // From a wait to its set, from a set to its wait, and from other events to their cause.
  followLink() {
    const {
      run,
      view: { selected },
    } = this;
    if (selected < 0) return;
    const links = [
      run.events.from[selected],
      run.waitsFor(selected)[0],
      run.events.after[selected],
    ];
    const other = links.find((event) => event >= 0);
    if (other !== undefined) this.reveal(other);
  }

  // ---- The critical path and the marked line, which are both lists of events in order of time

  #stepThrough(list, direction, place = null) {
    if (!list.length) return;
    const { selected, from } = this.view;
    const { start } = this.run.events;
    let index = list.indexOf(selected);
    if (index < 0) {
      const next = bisect(
        list.length,
        (i) => start[list[i]] >= (selected < 0 ? from : start[selected]),
      );
      index = direction > 0 ? next - 1 : next;
    }
    this.reveal(list.at((index + direction) % list.length), place);
  }

  stepOnPath(direction) {
    showTab("details");
    this.#stepThrough(this.run.path, direction);
  }

  // Of the launch that is shown, the event that takes the most of the path; -1 if it has none.
  #longestOnPath() {
    const { run } = this;
    const own = run.path.filter((event) => run.launchOf(event) === this.view.stage);
    const weight = (event) => (run.label(event).kind === "work" ? run.criticalCycles(event) : 0);
    return own.reduce((a, b) => (weight(b) > weight(a) ? b : a), own[0] ?? -1);
  }

  #scrollToPath() {
    const event = this.#longestOnPath();
    if (event >= 0) this.scrollTo(this.run.track(event).core);
  }

  goToPath() {
    const event = this.#longestOnPath();
    showTab("details");
    if (event >= 0) this.reveal(event);
  }

  // Marks a line's events and selects one: the next, if the line is marked already.
  markLine({ file, line }, launch = this.view.stage) {
    const { run } = this;
    const place = { file, line };
    this.#useLaunch(launch);
    if (this.view.marked?.place.file === file && this.view.marked.place.line === line)
      return this.stepOnLine(1);
    const events = run.eventsOfLine(launch, place);
    const core = this.#coreInView();
    const byTrack = Map.groupBy(
      events.toSorted((a, b) => a - b),
      (event) => run.track(event),
    );
    for (const [track, list] of byTrack) byTrack.set(track, Int32Array.from(list));
    // Stepping goes through one core before the next, so that the view does not jump each time.
    const order = new Map(run.cores.map((each, index) => [each, index]));
    events.sort((a, b) => order.get(run.track(a).core) - order.get(run.track(b).core));
    this.#mark({ place, events, byTrack });
    this.source.show(launch, [place], line);
    const visible = events.filter((event) => this.painter.shows(event));
    const near = visible.filter((event) => run.track(event).core === core);
    const event = near.find((e) => run.events.end[e] >= this.view.from) ?? near[0] ?? visible[0];
    return event === undefined ? this.select(-1) : this.reveal(event, place);
  }

  // With no line marked, it takes that of the selected event.
  stepOnLine(direction) {
    const { view, run } = this;
    const { selected } = view;
    if (!view.marked && selected >= 0) {
      this.markLine(run.label(selected).chain[0]);
      if (view.marked.events.includes(selected)) view.selected = selected;
    }
    if (!view.marked) return;
    this.#stepThrough(
      view.marked.events.filter((event) => this.painter.shows(event)),
      direction,
      view.marked.place,
    );
  }

  #mark(marked) {
    this.view.marked = marked;
    this.#showStepper();
  }

  #showStepper() {
    const { marked, selected } = this.view;
    byId("stepper").hidden = !marked;
    if (!marked) return;
    const position = marked.events.indexOf(selected) + 1;
    const events = `${position ? `${number(position)} of ` : ""}${counted(marked.events.length, "event")}`;
    byId("line-events").textContent = `line ${marked.place.line}: ${events}`;
  }
}
