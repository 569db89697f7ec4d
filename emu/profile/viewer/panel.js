// The selected event's details, and the source. Whatever comes from the kernel is set as text.

const MOST_SOURCE_LINES = 3000;
const byId = (id) => document.getElementById(id);

function element(tag, children, className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...[children].flat());
  return made;
}

function placeOf(run, { file, line, lastLine }) {
  const lines = lastLine > line ? `lines ${line} to ${lastLine}` : `line ${line}`;
  return file === run.file ? lines : `${file}, ${lines}`;
}

// `choose` selects another event.
function showDetails(run, event, choose) {
  const { start, length, amount, block, from, after, criticalUntil } = run.events;
  const label = labelOf(run, event), track = trackOf(run, event);
  const link = (other) => {
    if (other < 0) return null;
    const named = labelOf(run, other);
    const button = element("button", `${named.name}, ${placeOf(run, named)}`);
    return Object.assign(button, { onclick: () => choose(other) });
  };
  const micros = (length[event] / run.clockMhz).toFixed(3);
  const rows = {
    "source": placeOf(run, label),
    "pipe": `${track.name} of ${track.core.name}, block ${block[event]}`,
    "starts": `cycle ${number(start[event])}`,
    [label.kind === "work" ? "busy" : "stalled"]:
      length[event] > 0 && `${number(length[event])} cycles, ${micros} µs`,
    [label.unit]: label.unit && number(amount[event]),
    "set by": link(from[event]),
    "follows": after[event] !== from[event] && link(after[event]),
    "critical": criticalUntil[event] ? "yes" : "no",
  };
  const list = Object.entries(rows).filter(([, value]) => value)
    .flatMap(([name, value]) => [element("dt", name), element("dd", value)]);
  byId("details").replaceChildren(element("h2", label.name), element("dl", list));
}

function sourceRow(text, line, cycles, most) {
  const cost = element("span", cycles ? number(cycles) : "", "cost");
  cost.style.setProperty("--share", `${(100 * cycles) / most}%`);
  const comment = text.includes(";") ? text.indexOf(";") : text.length;
  return element("div", [
    cost,
    element("span", String(line), "number"),
    element("span", text.slice(0, comment)),
    element("span", text.slice(comment), "comment"),
  ]);
}

// Shows the file around `line`, and marks the lines from there to `lastLine`.
function showSource(run, { file, line, lastLine }) {
  const costs = new Map();
  for (const { line, busy_cycles } of run.lines.filter((row) => row.file === file))
    costs.set(line, Math.max(costs.get(line) ?? 0, busy_cycles));
  const most = run.lines.reduce((most, l) => Math.max(most, l.busy_cycles), 1);
  const first = Math.max(line - MOST_SOURCE_LINES / 2, 1);
  const rows = run.sources[file].slice(first - 1, first - 1 + MOST_SOURCE_LINES).map((text, i) => {
    const row = sourceRow(text, first + i, costs.get(first + i) ?? 0, most);
    row.classList.toggle("selected", line <= first + i && first + i <= lastLine);
    return row;
  });
  const source = byId("source");
  byId("file").textContent = file;
  source.replaceChildren(...rows);
  source.scrollTop = (rows[line - first]?.offsetTop ?? 0) - source.clientHeight / 2 + 10;
}

function showTab(chosen) {
  for (const name of ["details", "report"]) {
    byId(name).hidden = name !== chosen;
    byId(`tab-${name}`).classList.toggle("chosen", name === chosen);
  }
  document.querySelector("footer").classList.toggle("reading", chosen === "report");
}

function showHeader(run) {
  const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
  byId("totals").textContent = [
    counted(run.cycles, "cycle"),
    `${(run.cycles / run.clockMhz).toFixed(2)} µs${run.nominal ? " at nominal rates" : ""}`,
    `${counted(run.blocks, "block")} on ${counted(run.cores.length, "core")}`,
    counted(run.events.end.length, "event"),
  ].join("  ·  ");
  for (const id of ["bottleneck", "note", "report"]) byId(id).textContent = run[id];
  byId("core").append(...run.cores.map((core) => element("option", core.name)));
}
