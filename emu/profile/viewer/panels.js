// The words around the timeline: findings, the verdict, and the tabs beside the source.

import { byId, counted, element, facts, link, number, percent, showTotals, table } from "common.js";
import { COLOURS } from "look.js";

export const TABS = ["details", "findings", "stages", "report", "key"];
const WIDE_TABS = ["findings", "stages", "report"];
const MOST_ALERTS = 2;
const MOST_LINKS = 6;
const MOST_STAGE_ROWS = 1000;
const LINE_REFERENCE = /\bline (\d+)|([^\s(:]+):(\d+)/g;

export function showTab(chosen) {
  for (const name of TABS) {
    byId(name).hidden = name !== chosen;
    byId(`tab-${name}`).ariaSelected = String(name === chosen);
  }
  document.querySelector("footer").classList.toggle("reading", WIDE_TABS.includes(chosen));
}

function placeName(kernel, { file, line }, lastLine = line) {
  const lines = lastLine > line ? `lines ${line} to ${lastLine}` : `line ${line}`;
  return file === kernel.file ? lines : `${kernel.shortNames.get(file)}, ${lines}`;
}

export function eventName(run, event) {
  const { name, kernel, chain, lastLine } = run.label(event);
  return `${name}, ${placeName(run.kernels[kernel], chain[0], lastLine)}`;
}

export class Panels {
  // `viewer` has the actions that links take.
  constructor(run, viewer) {
    Object.assign(this, { run, viewer });
    this.#totals();
    this.#findings();
    this.#key();
    if (run.isSequence) this.#stages();
    Object.assign(byId("note"), { textContent: run.note, hidden: !run.note });
    this.showHint();
    showTab("details");
  }

  #totals() {
    const { run } = this;
    const launches = run.launches.length;
    showTotals([
      counted(run.cycles, "cycle"),
      `${(run.cycles / run.clockMhz).toFixed(2)} µs${run.nominal ? " at nominal rates" : ""}`,
      run.isSequence
        ? `${number(launches)} ${launches === 1 ? "launch" : "launches"}`
        : `${counted(run.launches[0].blocks, "block")} on ${counted(run.cores.length, "core")}`,
      counted(run.count, "event"),
    ]);
  }

  // The text, with a link for each line of the launch's kernel that it names.
  #linked(launch, text) {
    const kernel = this.run.kernels[launch.kernel];
    const parts = [];
    let done = 0;
    for (const {
      0: words,
      1: ownLine,
      2: file = kernel.file,
      3: line = ownLine,
      index,
    } of text.matchAll(LINE_REFERENCE)) {
      if (!kernel.files.has(file)) continue;
      parts.push(
        text.slice(done, index),
        link(words, () => this.viewer.markLine({ file, line: Number(line) }, launch)),
      );
      done = index + words.length;
    }
    return [...parts, text.slice(done)];
  }

  #eventLink(event) {
    return link(eventName(this.run, event), () => this.viewer.reveal(event));
  }

  #findings() {
    const { findings, findingCount, stages, isSequence } = this.run;
    const events = (finding) =>
      finding.events
        .slice(0, MOST_LINKS)
        .map((event) =>
          link(eventName(this.run, event), () => this.viewer.showFinding(finding.events, event)),
        );
    const heading = ({ severity, kind, stage }) =>
      element("b", `${severity} (${kind})${isSequence ? ` in ${stages[stage].name}` : ""}: `);
    const alerts = findings.slice(0, MOST_ALERTS).map((finding) => {
      const stage = stages[finding.stage];
      const [message] = finding.message.split("\n");
      const line = link(`line ${finding.line}`, () => this.viewer.markLine(finding, stage));
      const places = finding.events.length || !finding.line ? events(finding) : line;
      return element("li", [heading(finding), message, places], { className: finding.severity });
    });
    const more = findingCount > 1 ? `all ${number(findingCount)} findings` : "details";
    alerts.at(-1)?.append(link(more, () => showTab("findings")));
    byId("alerts").replaceChildren(...alerts);
    byId("alerts").hidden = byId("tab-findings").hidden = !findingCount;
    byId("findings").append(
      ...findings.flatMap((finding) => [
        element("p", [heading(finding), events(finding)]),
        element("pre", this.#linked(stages[finding.stage], finding.text)),
      ]),
    );
    if (findingCount > findings.length)
      byId("findings").append(`and ${number(findingCount - findings.length)} more`);
  }

  #key() {
    const rows = Object.entries(this.run.pipes).map(([pipe, { job, vendor }]) => {
      const swatch = element("i", [], { className: "swatch" });
      swatch.style.background = `var(--${COLOURS[pipe]})`;
      return [[swatch, pipe], job, vendor];
    });
    byId("key").append(
      table(["Pipe", "Job", "In Perfetto"], rows),
      element(
        "p",
        "A full dot is a set. An open dot is a wait that did not stall. A pale box is launch time.",
      ),
    );
  }

  #stages() {
    const { stages, cycles } = this.run;
    const costliest = new Set(
      stages.toSorted((a, b) => b.cycles - a.cycles).slice(0, MOST_STAGE_ROWS),
    );
    const rows = stages
      .filter((stage) => costliest.has(stage))
      .map((stage) => [
        link(stage.name, () => this.viewer.showStage(stage)),
        ...(stage.cores
          ? [number(stage.cycles), percent(stage.cycles / cycles, 1), number(stage.cores)]
          : ["", "", ""]),
        stage.note,
      ]);
    byId("stages").append(table(["launch", "cycles", "share", "cores", ""], rows, [1, 2, 3]));
    if (rows.length < stages.length)
      byId("stages").append(`These are the costliest of ${number(stages.length)}.`);
    byId("tab-stages").hidden = byId("stage").hidden = false;
    for (const { name } of stages) byId("stage").append(element("option", name));
  }

  // The verdict and the report of one launch.
  showLaunch(launch) {
    const { run } = this;
    const [tip, ...others] = launch.advice;
    const name = run.isSequence
      ? `${launch.name}, ${percent(launch.cycles / run.cycles, 1)} of the cycles. `
      : "";
    byId("bottleneck").replaceChildren(name, ...this.#linked(launch, launch.bottleneck));
    const more = others.length
      ? [" ", link(counted(others.length, "more tip"), () => this.#showAdvice())]
      : [];
    byId("advice").replaceChildren(
      ...(tip ? [element("b", "Try this: "), ...this.#linked(launch, tip), ...more] : []),
    );
    const summary = run.isSequence ? `${run.summary}\n\n── ${launch.name} ──\n\n` : "";
    const report = launch.report || [launch.bottleneck, ...launch.advice].join("\n");
    byId("report").replaceChildren(summary, ...this.#linked(launch, report));
  }

  #showAdvice() {
    showTab("report");
    byId("report").scrollTop = byId("report").scrollHeight;
  }

  showHint() {
    const hints = [
      "Click an event, an arrow or a source line, or use the arrow keys.",
      "The wheel zooms, and dragging moves. Over the names, the wheel scrolls through the cores.",
    ];
    byId("details").replaceChildren(
      ...hints.map((hint) => element("p", hint, { className: "faint" })),
    );
  }

  showStage(stage) {
    byId("details").replaceChildren(
      element("h2", stage.name),
      facts([
        ["starts", `cycle ${number(stage.start)}`],
        ["takes", stage.cores ? this.#duration(stage.cycles) : "no cycles: it runs on the host"],
        [
          "uses",
          stage.cores && `${counted(stage.blocks, "block")} on ${counted(stage.cores, "core")}`,
        ],
        ["note", stage.note],
      ]),
    );
  }

  #duration(cycles) {
    return `${counted(cycles, "cycle")}, ${(cycles / this.run.clockMhz).toFixed(3)} µs`;
  }

  showEvent(event) {
    const { run } = this;
    const { start, length, overlap, amount, block, from, after, criticalUntil } = run.events;
    const label = run.label(event);
    const track = run.track(event);
    const launch = run.launchOf(event);
    const places = label.chain.map((place, depth) => {
      const name = placeName(run.kernels[label.kernel], place, depth ? place.line : label.lastLine);
      return link(depth ? `${name}, in macro ${place.macro}` : name, () =>
        this.viewer.markLine(place, launch),
      );
    });
    const waits = label.kind === "set" ? run.waitsFor(event) : [];
    const findings = run.findings.filter(({ events }) => events.includes(event));
    const cycles = length[event] + overlap[event];
    byId("details").replaceChildren(
      element("h2", label.name),
      facts([
        ...findings.map(({ kind, message }) => [kind, message.split("\n")[0]]),
        ["source", label.kind !== "launch" && places],
        ...label.notes,
        ["launch", run.isSequence && launch.name],
        ["pipe", `${track.pipe} of ${track.core.name}, block ${block[event]}`],
        ["starts", `cycle ${number(start[event] - overlap[event])}`],
        [run.takesTime(event) ? "takes" : "stalled", cycles > 0 && this.#duration(cycles)],
        [
          "overlap",
          overlap[event] > 0 &&
            `${counted(overlap[event], "cycle")} beside earlier ones; the bar is the rest`,
        ],
        [label.unit, label.unit && number(amount[event])],
        ["set by", from[event] >= 0 && this.#eventLink(from[event])],
        [
          "taken by",
          label.kind === "set" &&
            (waits.length ? waits.slice(0, MOST_LINKS).map((w) => this.#eventLink(w)) : "no wait"),
        ],
        [
          "follows",
          after[event] >= 0 && after[event] !== from[event] && this.#eventLink(after[event]),
        ],
        ["critical", criticalUntil[event] ? "yes" : "no"],
      ]),
    );
  }
}
