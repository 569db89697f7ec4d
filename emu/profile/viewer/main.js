// Loads the run, and ties the mouse, the keys and the controls to the viewer's actions.

import { bindKeys, byId, counted, followTheme, showTooltip } from "common.js";
import { GUTTER } from "look.js";
import { TABS, eventName, showTab } from "panels.js";
import { loadRun } from "run.js";
import { Viewer } from "viewer.js";

const ZOOM_STEP = 1.6;
const PAN_PIXELS = 100;
const DRAG_PIXELS = 3;

export const viewer = new Viewer(await loadRun());
const { run, painter } = viewer;

function hover(pointer) {
  const stage = painter.stageAt(pointer.offsetX, pointer.offsetY);
  const event = painter.eventAt(pointer.offsetX, pointer.offsetY);
  let text = "";
  if (stage) text = `${stage.name}\n${stage.cores ? counted(stage.cycles, "cycle") : stage.note}`;
  if (event >= 0) {
    const cycles = run.events.length[event] + run.events.overlap[event];
    text = cycles ? `${eventName(run, event)}\n${counted(cycles, "cycle")}` : eventName(run, event);
  }
  byId("timeline").style.cursor = text ? "pointer" : "";
  showTooltip(text, pointer);
}

function click({ offsetX, offsetY }) {
  const stage = painter.stageAt(offsetX, offsetY);
  const event = painter.eventAt(offsetX, offsetY);
  if (stage || event >= 0) showTab("details");
  if (stage) viewer.showStage(stage);
  else viewer.select(event);
}

function listenToMouse() {
  const canvas = byId("timeline");
  let last = null;
  let travelled = 0;
  canvas.onpointerdown = (event) => {
    [last, travelled] = [event, 0];
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!last) return hover(event);
    const [left, up] = [last.clientX - event.clientX, last.clientY - event.clientY];
    [last, travelled] = [event, travelled + Math.hypot(left, up)];
    byId("scroller").scrollTop += up;
    return viewer.pan(left);
  };
  canvas.onpointerup = (event) => {
    if (travelled <= DRAG_PIXELS) click(event);
    last = null;
  };
  canvas.onpointercancel = () => (last = null);
  canvas.onpointerleave = () => showTooltip("");
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (event.offsetX < GUTTER) return;
      event.preventDefault();
      const pixels = event.deltaMode ? 30 : 1;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewer.pan(event.deltaX * pixels);
      else
        viewer.zoom(ZOOM_STEP ** ((-event.deltaY * pixels) / 120), painter.cycleAt(event.offsetX));
    },
    { passive: false },
  );
}

function listenToControls() {
  const keys = {
    w: () => viewer.zoom(ZOOM_STEP),
    s: () => viewer.zoom(1 / ZOOM_STEP),
    a: () => viewer.pan(-PAN_PIXELS),
    d: () => viewer.pan(PAN_PIXELS),
    f: () => viewer.show(0, viewer.whole),
    z: () => viewer.zoomToSelection(),
    c: ({ shiftKey }) => viewer.stepOnPath(shiftKey ? -1 : 1),
    n: () => viewer.stepOnLine(1),
    p: () => viewer.stepOnLine(-1),
    Enter: () => viewer.followLink(),
    Escape: () => viewer.clear(),
  };
  const arrows = {
    ArrowLeft: () => viewer.stepInTime(-1),
    ArrowRight: () => viewer.stepInTime(1),
    ArrowUp: () => viewer.stepAcross(-1),
    ArrowDown: () => viewer.stepAcross(1),
  };
  bindKeys(document, keys);
  // In the panes below, the arrow keys scroll.
  for (const target of [
    byId("scroller"),
    document.querySelector("nav"),
    byId("alerts"),
    byId("verdict"),
  ])
    bindKeys(target, arrows);

  const buttons = {
    "zoom-in": keys.w,
    "zoom-out": keys.s,
    fit: keys.f,
    critical: () => viewer.goToPath(),
    "critical-back": () => viewer.stepOnPath(-1),
    "critical-on": () => viewer.stepOnPath(1),
    "line-back": keys.p,
    "line-on": keys.n,
  };
  for (const [id, action] of Object.entries(buttons)) byId(id).onclick = action;
  for (const name of TABS) byId(`tab-${name}`).onclick = () => showTab(name);
  byId("core").oninput = ({ target }) => {
    viewer.select(-1);
    viewer.scrollTo(run.cores[target.selectedIndex]);
  };
  byId("stage").oninput = ({ target }) => viewer.showStage(run.stages[target.selectedIndex]);
  document.querySelector("nav").oninput = () => viewer.paintSoon();
  byId("scroller").onscroll = () => viewer.changed();
  window.onhashchange = () => viewer.followAddress();
  new ResizeObserver(() => viewer.resize()).observe(byId("scroller"));
}

followTheme(viewer.paintSoon);
viewer.open();
listenToMouse();
listenToControls();
byId("scroller").focus({ focusVisible: false });
