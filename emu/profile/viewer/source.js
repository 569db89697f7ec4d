// The source pane: a file's lines with their cycles. Choosing a line marks its events.

import { bindKeys, byId, clamp, element, number } from "common.js";

const MOST_LINES = 3000;

export class SourcePane {
  // `choose` gets a place: a file and a line.
  constructor(run, choose) {
    Object.assign(this, { run, choose, list: byId("source"), cursor: 1 });
    byId("file").onchange = ({ target }) =>
      this.show(this.launch, [{ file: [...this.#files.keys()][target.selectedIndex] }]);
    const move = (step) => () => this.#moveCursor(this.cursor + step);
    const chooseCursor = () => choose({ file: this.file, line: this.cursor });
    bindKeys(this.list, {
      ArrowUp: move(-1),
      ArrowDown: move(1),
      PageUp: move(-10),
      PageDown: move(10),
      Enter: chooseCursor,
      " ": chooseCursor,
    });
  }

  get #files() {
    return this.run.kernels[this.launch.kernel].files;
  }

  #shortName(file) {
    return this.run.kernels[this.launch.kernel].shortNames.get(file);
  }

  #lines(file) {
    return (this.#files.get(file) ?? "").replace(/\n$/, "").split(/\r?\n/);
  }

  // Shows the first place of `chain`, and under it the lines in macros that it leads to.
  // The lines from there to `lastLine` are selected. Without a line, it shows the file's costliest.
  show(launch, chain, lastLine = 0) {
    const [{ file }, ...inner] = chain;
    const isSame = launch === this.launch && file === this.file;
    const scroll = this.list.scrollTop;
    Object.assign(this, { launch, file, costs: new Map(), most: 1 });
    for (const [name, line, busy, stalled] of launch.costs) {
      this.costs.set(`${line} ${name}`, { busy, stalled });
      this.most = Math.max(this.most, busy, stalled);
    }
    const names = [...this.#files.keys()];
    byId("file").replaceChildren(
      ...names.map((name) => element("option", this.#shortName(name), { title: name })),
    );
    byId("file").selectedIndex = names.indexOf(file);

    const line = chain[0].line ?? this.#costliestLine();
    const lines = this.#lines(file);
    this.first = Math.max(line - MOST_LINES / 2, 1);
    this.rows = lines.slice(this.first - 1, this.first - 1 + MOST_LINES).map((text, i) => {
      const row = this.#row({ file, line: this.first + i }, String(this.first + i), text);
      const selected = line <= this.first + i && this.first + i <= lastLine;
      row.classList.toggle("selected", selected);
      return Object.assign(row, { id: `line-${this.first + i}`, ariaSelected: String(selected) });
    });
    this.list.replaceChildren(...this.rows);
    const row = this.rows[line - this.first];
    const innerRows = inner.map((place) => this.#innerRow(place));
    row?.after(...innerRows);
    this.list.scrollTop = scroll;
    const bottom = (innerRows.at(-1) ?? row)?.offsetTop + row?.offsetHeight;
    if (row && !(isSame && row.offsetTop >= scroll && bottom <= scroll + this.list.clientHeight))
      this.list.scrollTop = row.offsetTop - this.list.clientHeight / 3;
    this.#setCursor(line);
  }

  #costliestLine() {
    const own = this.launch.costs.filter(([name]) => name === this.file);
    return own.reduce((a, b) => (b[4] > a[4] ? b : a), own[0] ?? [this.file, 1])[1];
  }

  #row(place, lineNumber, text) {
    const cost = this.costs.get(`${place.line} ${place.file}`) ?? {};
    const figures = ["busy", "stalled"].map((className) => {
      const cell = element("span", cost[className] ? number(cost[className]) : "", { className });
      cell.style.setProperty("--share", `${(100 * (cost[className] ?? 0)) / this.most}%`);
      return cell;
    });
    const comment = text.includes(";") ? text.indexOf(";") : text.length;
    const row = element(
      "div",
      [
        figures,
        element("span", lineNumber, { className: "number" }),
        element("span", text.slice(0, comment)),
        element("span", text.slice(comment), { className: "comment" }),
      ],
      {
        className: "row",
        role: "option",
        onclick: () => getSelection().isCollapsed && this.choose(place),
      },
    );
    const finding = this.run.findings.find(
      ({ stage, file, line }) =>
        this.run.stages[stage] === this.launch && file === place.file && line === place.line,
    );
    if (finding) row.classList.add(finding.severity);
    return row;
  }

  #innerRow(place) {
    const text = (this.#lines(place.file)[place.line - 1] ?? "").split(";")[0].trim();
    const row = this.#row(
      place,
      "↳",
      `        ${text}  ; ${this.#shortName(place.file)}:${place.line}, in macro ${place.macro}`,
    );
    row.classList.add("inner");
    return row;
  }

  #setCursor(line) {
    this.rows[this.cursor - this.first]?.classList.remove("cursor");
    this.cursor = clamp(line, this.first, this.first + this.rows.length - 1);
    this.rows[this.cursor - this.first]?.classList.add("cursor");
    this.list.setAttribute("aria-activedescendant", `line-${this.cursor}`);
  }

  #moveCursor(line) {
    this.#setCursor(line);
    this.rows[this.cursor - this.first]?.scrollIntoView({ block: "nearest" });
  }
}
