// What is painted over the events: the marked line, the findings and the selection.

import { clamp, polyline } from "common.js";
import { BAR, GUTTER } from "look.js";

export function paintHighlights(painter, tracks) {
  for (const track of tracks) paintMarks(painter, track);
  paintFindings(painter);
  if (painter.view.selected >= 0) paintSelection(painter, painter.view.selected);
}

function outline(painter, event, colour, { inset = 0, thickness = 2 } = {}) {
  const { start, end } = painter.run.events;
  const [left, width] = painter.extent(start[event], end[event]);
  const top = painter.barTop(painter.run.track(event)) - 1 - inset;
  if (width >= 0)
    painter.frame(colour, left - 1 - inset, top, width + 1 + 2 * inset, BAR + 2 + 2 * inset, {
      thickness,
    });
}

// A band above each event of the marked line.
function paintMarks(painter, track) {
  const marked = painter.view.marked?.byTrack.get(track);
  const { start, end } = painter.run.events;
  if (!marked) return;
  const path = new Path2D();
  let covered = -Infinity;
  for (const event of painter.run.between(marked, painter.view.from, painter.view.to)) {
    const [left, width] = painter.extent(start[event], end[event]);
    if (width < 0 || left + width <= covered || !painter.shows(event)) continue;
    covered = left + Math.max(width, 3);
    path.rect(left, painter.barTop(track) - 6, Math.max(width - 1, 3), 4);
  }
  painter.fill("gold", path);
}

// Every finding's events get a frame. Those of the selected finding also get its kind, and the
// two accesses of a race get a line between them.
function paintFindings(painter) {
  const { run } = painter;
  const { start, end } = run.events;
  for (const { severity, events } of run.findings)
    for (const event of events) outline(painter, event, severity, { inset: 1, thickness: 1 });
  const chosen =
    run.findings.find(({ events }) => events.includes(painter.view.selected)) ?? run.findings[0];
  if (!chosen) return;
  const { severity, kind, events } = chosen;
  const tagWidth = painter.measure(kind, { size: 10 }) + 8;
  const centres = events.map((event) => [
    clamp(painter.x((start[event] + end[event]) / 2), -painter.width, 2 * painter.width),
    painter.barTop(run.track(event)) + BAR / 2,
  ]);
  if (events.length === 2)
    painter.stroke(severity, polyline(...centres), { thickness: 2, dashes: [4, 3] });
  for (const event of events) {
    const [left, width] = painter.extent(start[event], end[event]);
    if (width < 0) continue;
    const x = clamp(left - 4, GUTTER, painter.width - tagWidth);
    const y = painter.barTop(run.track(event)) - 15;
    outline(painter, event, severity, { inset: 2 });
    painter.box(severity, x, y, tagWidth, 12);
    painter.text(kind, x + 4, y + 6, "paper", { size: 10 });
  }
}

// An instruction that overlapped the one before it gets a line back to where it was issued.
function paintSelection(painter, event) {
  const { start, overlap } = painter.run.events;
  const y = painter.barTop(painter.run.track(event)) + BAR / 2;
  outline(painter, event, "ink");
  if (!overlap[event]) return;
  const [from, to] = [start[event] - overlap[event], start[event]].map((cycle) =>
    clamp(painter.x(cycle), 0, painter.width),
  );
  const bracket = polyline([from, y], [from, y - BAR / 2 - 4], [to, y - BAR / 2 - 4]);
  painter.stroke("ink", bracket, { thickness: 1.5, dashes: [3, 2] });
}
