// Unpacks the recording, and answers questions about a track in logarithmic time.

const ARRAYS = { f8: Float64Array, i4: Int32Array, u4: Uint32Array };

async function unpack({ type, deflated, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  if (!deflated) return new ARRAYS[type](bytes.buffer);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ARRAYS[type](await new Response(stream).arrayBuffer());
}

async function loadRun() {
  const run = JSON.parse(document.getElementById("data").textContent);
  const events = (run.events = {});
  for (const [name, column] of Object.entries(run.columns)) events[name] = await unpack(column);
  run.labels = run.labels.map(([name, kind, file, line, lastLine, unit]) => (
    { name, kind, file, line, lastLine, unit }));

  const count = events.end.length;
  events.start = new Float64Array(count);
  for (let i = 0, end = 0; i < count; i++) {
    events.end[i] = end += events.end[i];
    events.start[i] = end - events.length[i];
    events.from[i] = events.from[i] ? i + events.from[i] : -1;
    events.after[i] = events.after[i] ? i + events.after[i] : -1;
  }
  // The path may leave a run of scalar instructions before its end, at a dispatch.
  events.criticalUntil = new Float64Array(count);
  for (let i = run.lastCritical, left = Infinity; i >= 0; i = events.after[i]) {
    const { name, kind } = labelOf(run, i);
    events.criticalUntil[i] = Math.min(events.end[i], name === "scalar" ? left : Infinity);
    left = kind === "work" ? events.start[i] : events.end[i];
  }

  run.tracks = run.cores.flatMap((core) => core.tracks.map((track) => Object.assign(track, { core })));
  events.track = new Int32Array(count);
  run.tracks.forEach((track, number) => {
    events.track.fill(number, track.first, track.last);
    indexTrack(run, track);
  });
  return run;
}

const labelOf = (run, event) => run.labels[run.events.label[event]];
const trackOf = (run, event) => run.tracks[run.events.track[event]];

// `spans` are the events with a length, and `sums` their running totals. `waits` end an arrow.
function indexTrack(run, track) {
  const { length, from, criticalUntil, end, buckets } = run.events;
  const size = track.last - track.first;
  const [spans, waits] = [0, 1].map(() => new Int32Array(size));
  const [busy, stalled, critical] = [0, 1, 2].map(() => new Float64Array(size + 1));
  let spanCount = 0, waitCount = 0;
  for (let event = track.first; event < track.last; event++) {
    if (from[event] >= 0) waits[waitCount++] = event;
    if (!length[event]) continue;
    const i = spanCount++, worked = labelOf(run, event).kind === "work" ? length[event] : 0;
    spans[i] = event;
    busy[i + 1] = busy[i] + worked;
    stalled[i + 1] = stalled[i] + length[event] - worked;
    critical[i + 1] = critical[i] + (criticalUntil[event] ? worked : 0);
  }
  Object.assign(track, {
    spans: spans.subarray(0, spanCount),
    waits: waits.subarray(0, waitCount),
    sums: { busy, stalled, critical },
    buckets: buckets.subarray(...track.buckets),
    recordedUntil: spanCount ? end[spans[spanCount - 1]] : 0,
  });
}

// The place in `list` of the first event that ends after `cycle`.
function firstAfter(run, list, cycle) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (run.events.end[list[middle]] > cycle) high = middle;
    else low = middle + 1;
  }
  return low;
}

// The cycles before `cycle` that one of a track's running totals counts.
function cyclesBefore(run, track, sums, cycle) {
  const i = firstAfter(run, track.spans, cycle);
  const counts = i < track.spans.length && sums[i + 1] > sums[i];
  return sums[i] + (counts ? Math.max(cycle - run.events.start[track.spans[i]], 0) : 0);
}

// The span at `cycle`, or else the nearest within `slack` cycles; -1 if there is none.
function spanNear(run, track, cycle, slack) {
  const { start, end } = run.events;
  const i = firstAfter(run, track.spans, cycle);
  const ahead = i < track.spans.length ? start[track.spans[i]] - cycle : Infinity;
  const behind = i > 0 ? cycle - end[track.spans[i - 1]] : Infinity;
  if (Math.min(ahead, behind) > slack) return -1;
  return track.spans[ahead <= behind ? i : i - 1];
}
