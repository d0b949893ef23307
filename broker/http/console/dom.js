/** @typedef {Node | string | false | undefined} Child Strings are always text, never markup. */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  setChildren(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return initializeElement(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return initializeElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...Child} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/**
 * Returns the element that index.html has for `selector`.
 * @template {Element} E
 * @param {string} selector
 * @param {new () => E} type
 */
export function getElement(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} ${selector}`);
  return element;
}

/**
 * @param {"warning" | "bad"} tone
 * @param {string} text
 */
export function createNotice(tone, text) {
  return html("p", { class: `notice ${tone}` }, text);
}

/**
 * A table that scrolls sideways where it does not fit.
 * @param {string[]} headings
 * @param {Element[]} rows
 */
export function createTable(headings, rows) {
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const element = html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
  return html("div", { class: "scrolls" }, element);
}

/**
 * @param {Child} heading
 * @param {Child[]} cells
 * @param {Attributes} attributes
 */
export function createRow(heading, cells, attributes = {}) {
  const data = cells.map((cell) => html("td", {}, cell));
  return html("tr", attributes, html("th", { scope: "row" }, heading), ...data);
}

/**
 * Replaces the options of `select`, and selects `selectedValue` if it is among them.
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} options
 * @param {string} selectedValue
 */
export function setOptions(select, options, selectedValue = select.value) {
  setChildren(
    select,
    ...options.map(([value, label]) => new Option(label, value, false, value === selectedValue)),
  );
}
