// The view, and the mouse and keys that change it. `#FROM-TO` in the address picks the cycles.

const FEWEST_CYCLES = 8, ZOOM_STEP = 1.6, DRAG_PIXELS = 3;

class Viewer {
  constructor(run) {
    this.run = run;
    this.painter = new Painter(run, byId("timeline"));
    this.whole = Math.max(run.cycles, FEWEST_CYCLES);
    this.view = { from: 0, to: this.whole, selected: -1 };
  }

  resize() {
    const { clientWidth, clientHeight } = byId("scroller");
    this.painter.resize(clientWidth, clientHeight);
    byId("spacer").style.height = `${Math.max(this.painter.contentHeight - clientHeight, 0)}px`;
    this.paint();
  }

  paint() {
    const { view } = this;
    view.scroll = byId("scroller").scrollTop;
    for (const name of ["arrows", "stalls", "critical"]) view[name] = byId(`show-${name}`).checked;
    const { summarised, arrows } = this.painter.paint(view);
    const hidden = [summarised && "single events", arrows.drawn < arrows.inView && "arrows"];
    const hint = hidden.some(Boolean) ? `; zoom in for ${hidden.filter(Boolean).join(" and ")}` : "";
    byId("status").textContent = `cycles ${number(view.from)} to ${number(view.to)}${hint}`;
    Object.assign(byId("timeline").dataset, { summarised, arrows: arrows.drawn });
  }

  // Input can come faster than frames.
  paintSoon() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.paint();
    });
  }

  show(from, span) {
    span = Math.min(Math.max(span, FEWEST_CYCLES), this.whole);
    this.view.from = Math.min(Math.max(from, 0), this.whole - span);
    this.view.to = this.view.from + span;
    this.paintSoon();
  }

  get span() {
    return this.view.to - this.view.from;
  }

  zoom(factor, around = this.view.from + this.span / 2) {
    factor = Math.min(factor, this.span / FEWEST_CYCLES);
    this.show(around - (around - this.view.from) / factor, this.span / factor);
  }

  pan(pixels) {
    this.show(this.view.from + (pixels / this.painter.plotWidth) * this.span, this.span);
  }

  followAddress() {
    const range = /^#(\d+)-(\d+)$/.exec(location.hash);
    if (range) this.show(Number(range[1]), range[2] - range[1]);
  }

  select(event) {
    this.view.selected = event;
    this.paintSoon();
    if (event < 0) return;
    showTab("details");
    showDetails(this.run, event, (other) => this.reveal(other));
    showSource(this.run, labelOf(this.run, event));
  }

  reveal(event) {
    const { start, end } = this.run.events, track = trackOf(this.run, event);
    if (end[event] < this.view.from || start[event] > this.view.to)
      this.show(end[event] - this.span / 2, this.span);
    const top = this.painter.barTop(track);
    if (top < RULER || top + BAR > this.painter.height) byId("scroller").scrollTop = track.core.top - RULER;
    this.select(event);
  }

  hover({ offsetX, offsetY, clientX, clientY }) {
    const event = this.painter.eventAt(offsetX, offsetY), tooltip = byId("tooltip");
    tooltip.hidden = event < 0;
    byId("timeline").style.cursor = event < 0 ? "" : "pointer";
    if (event < 0) return;
    const label = labelOf(this.run, event), cycles = number(this.run.events.length[event]);
    tooltip.textContent = `${label.name}\n${placeOf(this.run, label)}, ${cycles} cycles`;
    tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8)}px`;
    tooltip.style.top = `${clientY + 14}px`;
  }
}

function listenToMouse(viewer) {
  const canvas = byId("timeline");
  let last = null, travelled = 0;
  canvas.onpointerdown = (event) => {
    [last, travelled] = [event, 0];
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!last) return viewer.hover(event);
    const [left, up] = [last.clientX - event.clientX, last.clientY - event.clientY];
    [last, travelled] = [event, travelled + Math.hypot(left, up)];
    byId("scroller").scrollTop += up;
    viewer.pan(left);
  };
  canvas.onpointerup = (event) => {
    if (travelled <= DRAG_PIXELS) viewer.select(viewer.painter.eventAt(event.offsetX, event.offsetY));
    last = null;
  };
  canvas.onpointercancel = () => (last = null);
  canvas.onpointerleave = () => (byId("tooltip").hidden = true);
  canvas.addEventListener("wheel", (event) => {
    if (event.offsetX < GUTTER) return;
    event.preventDefault();
    const pixels = event.deltaMode ? 30 : 1;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewer.pan(event.deltaX * pixels);
    else viewer.zoom(ZOOM_STEP ** (-event.deltaY * pixels / 120), viewer.painter.cycleAt(event.offsetX));
  }, { passive: false });
}

function listenToControls(viewer) {
  const keys = {
    w: () => viewer.zoom(ZOOM_STEP),
    s: () => viewer.zoom(1 / ZOOM_STEP),
    a: () => viewer.pan(-100),
    d: () => viewer.pan(100),
    f: () => viewer.show(0, viewer.whole),
  };
  document.onkeydown = (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key.toLowerCase()]?.();
  };
  byId("zoom-in").onclick = keys.w;
  byId("zoom-out").onclick = keys.s;
  byId("fit").onclick = keys.f;
  byId("core").onchange = ({ target }) => {
    byId("scroller").scrollTop = viewer.run.cores[target.selectedIndex].top - RULER;
  };
  for (const name of ["details", "report"]) byId(`tab-${name}`).onclick = () => showTab(name);
  document.querySelector("nav").oninput = byId("scroller").onscroll = () => viewer.paintSoon();
  window.onhashchange = () => viewer.followAddress();
  new ResizeObserver(() => viewer.resize()).observe(byId("scroller"));
}

let viewer;
loadRun().then((run) => {
  viewer = new Viewer(run);
  showHeader(run);
  const costliest = run.lines.reduce((a, b) => (b.critical_cycles > a.critical_cycles ? b : a),
    { file: run.file, line: 1, critical_cycles: 0 });
  showSource(run, { ...costliest, lastLine: 0 });
  viewer.followAddress();
  viewer.resize();
  listenToMouse(viewer);
  listenToControls(viewer);
});
