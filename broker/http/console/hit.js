/** @import { Collection, Hit, Snippet } from "./messages.js" */
import { callRpc } from "./api.js";
import { setChildren, html, createNotice } from "./dom.js";
import { getErrorMessage, formatDecimal } from "./format.js";
import { createScoreBar, createScoreTable } from "./score.js";

const MAX_DOCUMENT_CHARACTERS = 100_000;

/** @param {Collection} collection */
export function getFieldNames(collection) {
  return collection.schema.textFields.map(({ name }) => name);
}

/** @param {Snippet} snippet */
function highlightSnippet({ text = "", range, highlights = [] }) {
  // Offsets count code points.
  const characters = [...text];
  const start = range?.begin ?? 0;
  const line = new DocumentFragment();
  if (start > 0) line.append("… ");
  let offset = 0;
  for (const { begin = 0, end = 0 } of highlights) {
    const word = characters.slice(begin - start, end - start).join("");
    line.append(characters.slice(offset, begin - start).join(""), html("mark", {}, word));
    offset = end - start;
  }
  line.append(characters.slice(offset).join(""));
  return line;
}

/**
 * Returns the longest snippet, preferring those with a highlight.
 * @param {Snippet[]} snippets
 */
function chooseBestSnippet(snippets) {
  const matching = snippets.filter(({ highlights }) => highlights);
  const candidates = matching.length > 0 ? matching : snippets;
  return candidates.sort((a, b) => (b.text?.length ?? 0) - (a.text?.length ?? 0)).at(0);
}

/**
 * @param {Collection} collection
 * @param {string} id
 */
function createDocumentViewer(collection, id) {
  const content = html("div");
  const viewer = html("details", {}, html("summary", {}, "Stored document"), content);
  viewer.addEventListener("toggle", async () => {
    if (!viewer.open) return;
    try {
      const request = { collection: collection.name, id, view: "DOCUMENT_VIEW_JSON" };
      const { json } = (await callRpc("GetDocument", request)).document;
      const ellipsis = json.length > MAX_DOCUMENT_CHARACTERS ? "…" : "";
      setChildren(content, html("pre", {}, json.slice(0, MAX_DOCUMENT_CHARACTERS), ellipsis));
    } catch (error) {
      setChildren(content, createNotice("bad", getErrorMessage(error)));
    }
  });
  return viewer;
}

/**
 * Renders one hit: its title, snippet and score bar, which expands to the score's explanation.
 * @param {Hit} hit
 * @param {object} context
 * @param {Collection} context.collection
 * @param {number} context.maxScore the score that fills the bar
 * @param {boolean} context.open
 */
export function createHitView({ id, snippets = [], explanation }, { collection, maxScore, open }) {
  const fields = getFieldNames(collection);
  const title = snippets.find(({ field, text }) => field === "title" && text);
  const passage = chooseBestSnippet(snippets.filter(({ field }) => field !== "title"));

  const summary = html(
    "summary",
    { title: "Show the numbers" },
    createScoreBar(explanation, fields, maxScore),
    html("span", { class: "score" }, formatDecimal(explanation.score)),
  );
  const details = html("details", { class: "numbers", open }, summary);
  const renderDetailsOnce = () => {
    if (!details.open || details.childElementCount > 1) return;
    details.append(createScoreTable(explanation, fields), createDocumentViewer(collection, id));
  };
  details.addEventListener("toggle", renderDetailsOnce);
  renderDetailsOnce();

  return html(
    "article",
    {},
    html(
      "div",
      { class: "names" },
      html("h3", { dir: "auto" }, title ? highlightSnippet(title) : id),
      explanation.exactTitle && html("span", { class: "pill good" }, "exact title"),
      title && html("span", { class: "id", title: id }, id),
    ),
    passage && html("p", { class: "passage", dir: "auto" }, highlightSnippet(passage)),
    details,
  );
}
