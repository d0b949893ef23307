/** @import { Collection, Hit } from "./messages.js" */
import { setChildren, getElement, html } from "./dom.js";
import { formatCountWithNoun } from "./format.js";
import { createHitView } from "./hit.js";

/** The number of hits of each ranking that are fetched to compute rank changes. */
export const COMPARISON_DEPTH = 100;

/**
 * @typedef {object} Ranking
 * @property {"baseline" | "tuned"} side
 * @property {string} label
 * @property {Hit[]} hits
 * @property {string[]} [otherIds] the top ids of the ranking that it is compared with
 */

const results = getElement("#results", HTMLElement);

/**
 * A badge for a document's move from the baseline to the tuned ranking.
 * @param {Ranking["side"]} side
 * @param {number} rank on that side, from 0
 * @param {number} otherRank or -1
 */
function createRankChangeBadge(side, rank, otherRank) {
  /** @type {(tone: string, text: string, title: string) => Element} */
  const createBadge = (tone, text, title) =>
    html("span", { class: `move ${tone}`, title, role: "img", "aria-label": title }, text);
  if (otherRank < 0) {
    const title = `Not in the other top ${COMPARISON_DEPTH}`;
    return side === "tuned" ? createBadge("up", "new", title) : createBadge("down", "out", title);
  }
  if (side === "baseline") {
    return (
      rank !== otherRank && createBadge("", `→${otherRank + 1}`, `Moves to rank ${otherRank + 1}`)
    );
  }
  const distance = Math.abs(otherRank - rank);
  if (distance === 0) return createBadge("", "=", "Same rank");
  const title = `${formatCountWithNoun(distance, "place")} from rank ${otherRank + 1}`;
  return rank < otherRank
    ? createBadge("up", `▲${distance}`, `Up ${title}`)
    : createBadge("down", `▼${distance}`, `Down ${title}`);
}

/** @param {Element | null} descendant */
function getHitKey(descendant) {
  return descendant?.closest("li")?.dataset.key;
}

/**
 * Shows one ranking, or two side by side. Remaining hits keep their focus and expanded state.
 * @param {Collection} collection
 * @param {Ranking[]} rankings
 * @param {(hit: Hit) => void} onHover called for a tuned hit that is hovered or focused
 */
export function showResults(collection, rankings, onHover) {
  const opened = new Set([...results.querySelectorAll(".numbers[open]")].map(getHitKey));
  const focused = getHitKey(document.activeElement);

  const columns = rankings.map(({ side, label, hits, otherIds }) => {
    const maxScore = Math.max(...hits.map((hit) => hit.explanation.score));
    const items = hits.map((hit, rank) => {
      const key = `${side} ${hit.id}`;
      const item = html(
        "li",
        { class: "hit", "data-id": hit.id, "data-key": key },
        html(
          "div",
          { class: "rank" },
          html("b", {}, String(rank + 1)),
          otherIds && createRankChangeBadge(side, rank, otherIds.indexOf(hit.id)),
        ),
        createHitView(hit, { collection, maxScore, open: opened.has(key) }),
      );
      for (const event of ["pointerenter", "focusin"]) {
        item.addEventListener(event, () => {
          if (otherIds) highlightPair(hit.id);
          if (side === "tuned") onHover(hit);
        });
      }
      return item;
    });
    return html(
      "section",
      { id: side, class: "card", "aria-label": `Ranked by ${label}` },
      otherIds && html("h2", {}, label),
      html("ol", {}, ...items),
    );
  });
  setChildren(results, ...(rankings.some(({ hits }) => hits.length > 0) ? columns : []));
  [...results.querySelectorAll("summary")]
    .find((summary) => getHitKey(summary) === focused)
    ?.focus({ preventScroll: true });
}

/**
 * Marks one document in both columns.
 * @param {string} [id]
 */
function highlightPair(id) {
  for (const item of results.querySelectorAll("li")) {
    item.classList.toggle("paired", item.dataset.id === id);
  }
}

results.addEventListener("pointerleave", () => highlightPair());
