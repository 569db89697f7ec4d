// The recording: its events as columns, and quick answers about a track.
// An event is an index into the columns, and -1 is none.

import { pageData, range, unpack } from "common.js";

const STALL_KINDS = ["stall", "wait"];

export async function loadRun() {
  const data = pageData();
  const events = {};
  for (const [name, column] of Object.entries(data.columns)) events[name] = await unpack(column);
  return new Run(data, events);
}

// The first place from 0 to `count` at which `isPast` holds. It must hold from there on.
export function bisect(count, isPast) {
  let low = 0;
  let high = count;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Each file's name without its folder, unless two files share that name.
function shortNames(files) {
  const short = files.map((file) => file.split("/").at(-1));
  const isUnique = (name) => short.indexOf(name) === short.lastIndexOf(name);
  return new Map(files.map((file, i) => [file, isUnique(short[i]) ? short[i] : file]));
}

class Run {
  constructor(data, events) {
    Object.assign(this, data, { events, count: events.end.length });
    for (const label of this.labels)
      label.chain = label.chain.map(([file, line, macro]) => ({ file, line, macro }));
    for (const kernel of this.kernels) {
      kernel.files = new Map(kernel.files.map(([name, text]) => [name, this.texts[text]]));
      [kernel.file] = kernel.files.keys();
      kernel.shortNames = shortNames([...kernel.files.keys()]);
    }
    this.launches = this.stages.filter((stage) => stage.kernel !== undefined);
    this.isSequence = Boolean(this.summary);
    this.#decodeColumns();
    this.#tracePath();
    this.tracks = this.cores.flatMap((core) =>
      core.tracks.map((track) => Object.assign(track, { core })),
    );
    events.track = new Int32Array(this.count);
    this.tracks.forEach((track, index) => this.#indexTrack(track, index));
  }

  #decodeColumns() {
    const { events } = this;
    events.start = new Float64Array(this.count);
    for (let event = 0, end = 0; event < this.count; event++) {
      end += events.end[event];
      events.end[event] = end;
      events.start[event] = end - events.length[event];
      events.from[event] = events.from[event] ? event + events.from[event] : -1;
      events.after[event] = events.after[event] ? event + events.after[event] : -1;
    }
  }

  // `path` has the critical events in order of time. The path may leave a run of scalar
  // instructions before the run's end, at a dispatch, so `criticalUntil` says where it does.
  #tracePath() {
    const { events } = this;
    const path = [];
    events.criticalUntil = new Float64Array(this.count);
    for (const { lastCritical } of this.launches.toReversed()) {
      for (let event = lastCritical, left = Infinity; event >= 0; event = events.after[event]) {
        const { name } = this.label(event);
        events.criticalUntil[event] = Math.min(
          events.end[event],
          name === "scalar" ? left : Infinity,
        );
        left = this.takesTime(event) ? events.start[event] : events.end[event];
        if (this.takesTime(event)) path.push(event);
      }
    }
    this.path = path.reverse();
  }

  // `spans` are the events with a length and `points` the others. `waits` end an arrow.
  // `sums` are running totals over the spans.
  #indexTrack(track, index) {
    const { length, from, criticalUntil, end } = this.events;
    const [first, last] = track.events;
    this.events.track.fill(index, first, last);
    const all = Int32Array.from({ length: last - first }, (_, i) => first + i);
    const spans = all.filter((event) => length[event] > 0);
    const [busy, stalled, critical] = range(3).map(() => new Float64Array(spans.length + 1));
    spans.forEach((event, i) => {
      const worked = this.label(event).kind === "work" ? length[event] : 0;
      busy[i + 1] = busy[i] + worked;
      stalled[i + 1] = stalled[i] + length[event] - worked;
      critical[i + 1] =
        critical[i] + (criticalUntil[event] && this.takesTime(event) ? length[event] : 0);
    });
    Object.assign(track, {
      all,
      spans,
      points: all.filter((event) => !length[event]),
      waits: all.filter((event) => from[event] >= 0),
      sums: { busy, stalled, critical },
      shares: this.events.shares.subarray(3 * track.shares[0], 3 * track.shares[1]),
      recordedUntil: spans.length ? end[spans.at(-1)] : 0,
    });
  }

  label(event) {
    return this.labels[this.events.label[event]];
  }

  track(event) {
    return this.tracks[this.events.track[event]];
  }

  isStall(event) {
    return this.events.length[event] > 0 && STALL_KINDS.includes(this.label(event).kind);
  }

  // Waits and sets are on the critical path only as links between the events that take its time.
  takesTime(event) {
    return ["work", "launch"].includes(this.label(event).kind);
  }

  criticalCycles(event) {
    return Math.max(this.events.criticalUntil[event] - this.events.start[event], 0);
  }

  launchOf(event) {
    const past = bisect(
      this.launches.length,
      (i) => this.launches[i].start > this.events.start[event],
    );
    return this.launches[Math.max(past - 1, 0)];
  }

  // The waits that took a set. A cross-core set has several.
  waitsFor(set) {
    const { from } = this.events;
    const waits = [];
    for (let wait = from.indexOf(set); wait >= 0; wait = from.indexOf(set, wait + 1))
      waits.push(wait);
    return waits;
  }

  // The events of a source line within one launch, in order of time. A line that has events in a
  // pipe gets only those, and any other line gets the runs of scalar instructions that hold it.
  eventsOfLine(launch, { file, line }) {
    const own = (label) => label.kernel === launch.kernel && label.kind !== "launch";
    const isAt = (label) =>
      label.name !== "scalar" &&
      label.chain.some((place) => place.file === file && place.line === line);
    const holds = ({ chain: [first], lastLine }) =>
      first.file === file && first.line <= line && line <= lastLine;
    const find = (test) => {
      const wanted = this.labels.map((label) => own(label) && test(label));
      const found = [];
      for (let event = 0; event < this.count; event++)
        if (wanted[this.events.label[event]] && this.launchOf(event) === launch) found.push(event);
      return found.sort((a, b) => this.events.start[a] - this.events.start[b]);
    };
    const events = find(isAt);
    const piped = events.filter((event) => this.track(event).pipe !== "s");
    if (events.length) return piped.length ? piped : events;
    return launch.costs.some((cost) => cost[0] === file && cost[1] === line) ? find(holds) : [];
  }

  // The place in `list` of the first event that ends after `cycle`.
  firstAfter(list, cycle) {
    return bisect(list.length, (i) => this.events.end[list[i]] > cycle);
  }

  // The events of `list` that lie between two cycles, with one more on the right.
  between(list, from, to) {
    return list.subarray(this.firstAfter(list, from - 1e-6), this.firstAfter(list, to) + 1);
  }

  // The cycles before `cycle` that one of a track's running totals counts.
  cyclesBefore(track, sums, cycle) {
    const i = this.firstAfter(track.spans, cycle);
    const counts = i < track.spans.length && sums[i + 1] > sums[i];
    return sums[i] + (counts ? Math.max(cycle - this.events.start[track.spans[i]], 0) : 0);
  }

  distance(event, cycle) {
    return Math.max(this.events.start[event] - cycle, cycle - this.events.end[event], 0);
  }

  // The event of `list` that is nearest to `cycle` among those that `accepts` takes.
  nearest(list, cycle, accepts) {
    let ahead = this.firstAfter(list, cycle);
    let behind = ahead - 1;
    while (ahead < list.length && !accepts(list[ahead])) ahead++;
    while (behind >= 0 && !accepts(list[behind])) behind--;
    const found = [list[ahead], list[behind]].filter((event) => event !== undefined);
    return found.sort((a, b) => this.distance(a, cycle) - this.distance(b, cycle))[0] ?? -1;
  }
}
