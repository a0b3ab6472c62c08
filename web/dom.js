// Builds elements. Strings always become text nodes, so nothing in the data is ever taken for markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name @param {...(Child | Child[])} children */
export function div(name, ...children) {
  return html("div", { class: name }, ...children);
}

/** @param {string} name @param {...(Child | Child[])} children */
export function span(name, ...children) {
  return html("span", { class: name }, ...children);
}

/** @param {string} title @param {Child} aside @param {...(Child | Child[])} children */
export function card(title, aside, ...children) {
  return div("card", div("card-head", html("h3", {}, title), aside && div("aside", aside)), ...children);
}

/** @param {string} title @param {string} purpose @param {...(Child | Child[])} children */
export function section(title, purpose, ...children) {
  const head = div("section-head", html("h2", {}, title), html("p", {}, purpose));
  return html("section", { id: title.toLowerCase() }, head, ...children);
}

/** @param {string} label @param {string} value @param {Child} note */
export function figure(label, value, note) {
  return div("figure", div("label", label), div("value", value), div("note", note));
}

/**
 * @param {Child[]} headings
 * @param {Child[][]} rows The last cell of a short row takes the rest of it.
 * @param {number} textColumns The first so many are set left, and the rest right.
 */
export function table(headings, rows, textColumns = 1) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) => {
    const runsOn = (/** @type {number} */ column) => column === cells.length - 1 && cells.length < headings.length;
    const attributes = (/** @type {number} */ column) =>
      runsOn(column) ? { colspan: headings.length - column } : { class: column < textColumns ? "" : "number" };
    return html(
      "tr",
      {},
      cells.map((cell, column) => html(tag, attributes(column), cell)),
    );
  };
  const body = html(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return div("scrolls", html("table", {}, html("thead", {}, row("th", headings)), body));
}

/** @param {string} label @param {string[]} names @param {number} chosen @param {(index: number) => void} choose */
export function menu(label, names, chosen, choose) {
  const select = html(
    "select",
    { change: () => choose(select.selectedIndex) },
    names.map((name) => html("option", {}, name)),
  );
  select.selectedIndex = chosen;
  return html("label", { class: "menu" }, label, select);
}

/** @param {string} kind @param {string} title @param {string[]} facts @param {...(Child | Child[])} children */
export function masthead(kind, title, facts, ...children) {
  document.title = `${title} · ventus-emu ${kind}`;
  const brand = div("brand", html("b", {}, "ventus-emu"), ` ${kind}`);
  const chips = div(
    "chips",
    facts.map((fact) => span("chip", fact)),
  );
  return html("header", {}, div("inner", brand, div("title", html("h1", {}, title), chips), ...children));
}

/** @returns {unknown} */
export function pageData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "");
}
