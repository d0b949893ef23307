import { search } from "./search.js";

const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const list = /** @type {HTMLElement} */ (document.querySelector("ol"));

const NOTES = {
  phrase: "Phrases are not matched exactly.",
  field: "Words are looked for in every field.",
  "word-breaks": "",
};

/** @param {import("./search.js").Hit} hit */
function createHitItem(hit) {
  /** @param {string} key */
  const getText = (key) => {
    const stored = Object.entries(hit.document).find(([name]) => name.toLowerCase() === key);
    return [stored?.[1]].flat().join(" ");
  };
  // A document's text goes only into textContent, where markup stays text.
  const link = document.createElement("a");
  link.textContent = getText("title") || hit.id;
  // The id of an indexed page is its path, and the export is assumed to be in the site's root.
  const url = getText("url") || hit.id.split("/").map(encodeURIComponent).join("/");
  link.href = /^([a-z][a-z\d+.-]*:|\/)/i.test(url) ? url : `../${url}`;
  // Only web addresses become links: a javascript: one would run.
  if (!/^https?:$/.test(link.protocol)) link.removeAttribute("href");

  const detail = document.createElement("p");
  detail.textContent = getText("summary") || getText("url") || hit.id;
  const item = document.createElement("li");
  item.append(link, detail);
  return item;
}

async function showResults() {
  const query = input.value;
  let message;
  /** @type {HTMLElement[]} */
  let items = [];
  try {
    const { hits, total, approximations } = await search(query, { prefix: "auto" });
    const count = `${total.toLocaleString("en")} ${total === 1 ? "result" : "results"}.`;
    message = query.trim() ? [count, ...approximations.map((kind) => NOTES[kind])].join(" ") : "";
    items = hits.map(createHitItem);
  } catch (error) {
    message = `The search failed: ${/** @type {Error} */ (error).message}`;
  }
  if (query !== input.value) return; // The query changed during the search.
  status.textContent = message;
  list.replaceChildren(...items);
}

input.addEventListener("input", showResults);
showResults();
