// Draws each matrix from the data that html.rs embeds. Report text only ever becomes text nodes.

/**
 * @typedef {{resource: string, verbs: string, cells: Record<number, number>}} Row
 * @typedef {{scopes: string[], columns: number[][], rows: Row[]}} Grid
 * @typedef {{label: string, tone: string, answers: [number, number][][]}} Cell
 * @typedef {{rows: Row[], columns: number[][]}} View
 */

// A page at a time keeps the document small, however many namespaces differ.
const PAGE = { rows: 200, columns: 25 };
const MOST_ANSWERS = 4;
const BLANK_CELL = 0;

/** @type {{grids: Grid[], cells: Cell[], texts: string[]}} */
const data = JSON.parse(byId("data").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const gapsOnly = /** @type {HTMLInputElement} */ (byId("gaps-only"));
const isUnmet = data.cells.map((cell) => ["gap", "open", "minor"].includes(cell.tone));

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/**
 * @param {Row} row
 * @param {number} scope
 */
function cellAt(row, scope) {
  return row.cells[scope] ?? BLANK_CELL;
}

/**
 * The rows and scopes that have a cell in which each term is part of the resource, a verb or the namespace.
 * @param {Grid} grid
 * @param {string[]} terms
 * @returns {View}
 */
function filter(grid, terms) {
  const names = grid.scopes.map((name) => name.toLowerCase() || "cluster-wide");
  // Cluster scope and the own namespace stay for comparison, until a search says otherwise.
  const isKept = names.map((_, scope) => terms.length === 0 && (scope < 2 || !gapsOnly.checked));
  const rows = grid.rows.filter((row) => {
    const text = `${row.resource} ${row.verbs}`.toLowerCase();
    const rest = terms.filter((term) => !text.includes(term));
    let hasMatch = false;
    for (const scope of Object.keys(row.cells).map(Number)) {
      const isWanted = !gapsOnly.checked || isUnmet[row.cells[scope]];
      if (isWanted && rest.every((term) => names[scope].includes(term))) {
        hasMatch = true;
        isKept[scope] = true;
      }
    }
    return hasMatch;
  });
  const columns = grid.columns.map((scopes) => scopes.filter((scope) => isKept[scope]));
  return { rows, columns: columns.filter((scopes) => scopes.length > 0) };
}

class Matrix {
  /**
   * @param {HTMLDetailsElement} section
   * @param {Grid} grid
   */
  constructor(section, grid) {
    this.section = section;
    this.grid = grid;
    /** @type {View} */
    this.view = { rows: [], columns: [] };
    this.first = { rows: 0, columns: 0 };
    this.isDrawn = false;
    this.detail = element("div", { class: "detail", "aria-live": "polite", tabindex: "0" });
    section.addEventListener("toggle", () => this.isDrawn || this.draw());
  }

  /** @param {string[]} terms */
  update(terms) {
    this.view = filter(this.grid, terms);
    this.first = { rows: 0, columns: 0 };
    this.section.hidden = data.grids.length > 1 && terms.length > 0 && this.view.rows.length === 0;
    this.draw();
  }

  draw() {
    this.isDrawn = this.section.open;
    const home = this.section.querySelector(".matrix");
    if (!home || !this.section.open || this.grid.rows.length === 0) return;
    if (this.view.rows.length === 0) {
      home.replaceChildren(element("p", {}, search.value.trim() ? "No cell matches." : "No cell is a gap."));
      return;
    }
    const rows = this.view.rows.slice(this.first.rows, this.first.rows + PAGE.rows);
    const columns = this.view.columns.slice(this.first.columns, this.first.columns + PAGE.columns);
    const help =
      "Arrow keys move between cells; / searches. In (brackets): not needed there. +N: more namespaces with the same results.";
    home.replaceChildren(
      ...this.pager("rows"),
      ...this.pager("columns"),
      element("div", { class: "scroll" }, this.table(rows, columns)),
      this.detail,
      element("p", { class: "quiet" }, help),
    );
  }

  /** @param {"rows" | "columns"} axis */
  pager(axis) {
    const [first, size, total] = [this.first[axis], PAGE[axis], this.view[axis].length];
    if (total <= size) return [];
    const buttons = Object.entries({ Previous: first - size, Next: first + size }).map(([name, to]) => {
      const isEnd = to < 0 || to >= total;
      const button = element("button", { name: name + axis, "aria-disabled": `${isEnd}` }, `${name} ${axis}`);
      button.addEventListener("click", () => {
        if (isEnd) return;
        this.first[axis] = to;
        this.draw();
        /** @type {HTMLElement} */ (this.section.querySelector(`[name=${name}${axis}]`)).focus();
      });
      return button;
    });
    return [element("p", {}, ...buttons, `${first + 1} to ${Math.min(first + size, total)} of ${total}`)];
  }

  /**
   * @param {Row[]} rows
   * @param {number[][]} columns
   */
  table(rows, columns) {
    const titles = columns.map(
      (scopes) => this.name(scopes[0]) + (scopes.length > 1 ? ` +${scopes.length - 1}` : ""),
    );
    const head = ["Resource", "Verbs", ...titles].map((title) => element("th", { scope: "col" }, title));
    const cells = rows.map((row) =>
      columns.map((scopes) => {
        const { tone, label } = data.cells[cellAt(row, scopes[0])];
        return element("td", { class: tone, tabindex: "-1" }, label);
      }),
    );
    const body = rows.map((row, y) => {
      // A long name wraps after a dot or a slash.
      const name = row.resource.split(/(?<=[./])/).flatMap((part) => [part, element("wbr", {})]);
      return element(
        "tr",
        {},
        element("th", { scope: "row" }, ...name),
        element("td", {}, row.verbs),
        ...cells[y],
      );
    });
    const table = element(
      "table",
      { role: "grid", "aria-label": "Checks" },
      element("thead", {}, element("tr", {}, ...head)),
      element("tbody", {}, ...body),
    );

    // The grid is one tab stop, which starts on the first row's gap.
    let [x, y] = [
      Math.max(
        0,
        columns.findIndex((scopes) => isUnmet[cellAt(rows[0], scopes[0])]),
      ),
      0,
    ];
    /** @param {number[]} to */
    const select = ([toX, toY]) => {
      cells[y][x].tabIndex = -1;
      cells[y][x].ariaSelected = null;
      x = Math.max(0, Math.min(toX, columns.length - 1));
      y = Math.max(0, Math.min(toY, rows.length - 1));
      cells[y][x].tabIndex = 0;
      cells[y][x].ariaSelected = "true";
      this.explain(rows[y], columns[x]);
    };
    select([x, y]);
    table.addEventListener("focusin", ({ target }) => {
      const cell = /** @type {HTMLElement} */ (target);
      const toY = cells.findIndex((row) => row.includes(cell));
      if (toY >= 0) select([cells[toY].indexOf(cell), toY]);
    });
    table.addEventListener("keydown", (event) => {
      const to = {
        ArrowLeft: [x - 1, y],
        ArrowRight: [x + 1, y],
        ArrowUp: [x, y - 1],
        ArrowDown: [x, y + 1],
        PageUp: [x, y - 10],
        PageDown: [x, y + 10],
        Home: [0, y],
        End: [columns.length, y],
      }[event.key];
      if (!to || event.altKey || event.metaKey) return;
      event.preventDefault();
      select(to);
      cells[y][x].focus();
    });
    return table;
  }

  /**
   * The namespaces of a column agree on the result, but each may have its own binding or cause.
   * @param {Row} row
   * @param {number[]} scopes
   */
  explain(row, scopes) {
    /** @type {Map<number, string[]>} */
    const alike = new Map();
    for (const scope of scopes) {
      const names = alike.get(cellAt(row, scope)) ?? [];
      names.push(this.name(scope));
      alike.set(cellAt(row, scope), names);
    }
    /** @param {string[]} pair */
    const line = ([label, text]) => element("dl", {}, element("dt", {}, label), element("dd", {}, text));
    const parts = [...alike].slice(0, MOST_ANSWERS).flatMap(([cell, names]) => {
      const where =
        names.slice(0, 12).join(", ") + (names.length > 12 ? ` and ${names.length - 12} more` : "");
      const answers = data.cells[cell].answers.map((lines) =>
        lines.map((pair) => pair.map((at) => data.texts[at])),
      );
      if (answers.length === 0) answers.push([["Result", "not checked here"]]);
      return answers.map((lines) => element("div", {}, ...[["Where", where], ...lines].map(line)));
    });
    if (alike.size > MOST_ANSWERS) {
      parts.push(
        element("div", {}, `And ${alike.size - MOST_ANSWERS} more. Search for a namespace to see its own.`),
      );
    }
    this.detail.replaceChildren(element("h3", {}, `${row.verbs} ${row.resource}`), ...parts);
  }

  /** @param {number} scope */
  name(scope) {
    return this.grid.scopes[scope] || "Cluster-wide";
  }
}

/** @type {NodeListOf<HTMLDetailsElement>} */
const sections = document.querySelectorAll("details.subject");
const matrices = [...sections].map((section, at) => new Matrix(section, data.grids[at]));
const total = data.grids.reduce((sum, grid) => sum + grid.rows.length, 0);

function update() {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const matrix of matrices) matrix.update(terms);
  const shown = matrices.reduce((sum, matrix) => sum + matrix.view.rows.length, 0);
  byId("status").textContent = `${shown} of ${total} ${total === 1 ? "row" : "rows"}`;
}

search.addEventListener("input", update);
gapsOnly.addEventListener("change", update);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
byId("controls").hidden = total === 0;
update();
