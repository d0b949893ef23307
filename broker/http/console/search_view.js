/** @import { Collection, Hit, SearchResponse } from "./messages.js" */
/** @import { Ranking } from "./results.js" */
import { callRpc, searchAll } from "./api.js";
import { drawCurve } from "./curve.js";
import { setChildren, getElement, html, createNotice } from "./dom.js";
import { getErrorMessage, formatCountWithNoun } from "./format.js";
import { getFieldNames, createHitView } from "./hit.js";
import { createCoalescingRunner } from "./coalescing_runner.js";
import { COMPARISON_DEPTH, showResults } from "./results.js";
import { getFieldColorClass, createSwatch } from "./score.js";
import {
  adaptFormToCollection,
  form,
  getProfileLabel,
  getMatchParameters,
  setCollectionOptions,
  getProfileParameters,
  saveFormToUrl,
} from "./search_form.js";
import { Tuner } from "./tuner.js";

const PAGE_SIZE = 10;

const notices = getElement("#notices", HTMLElement);
const summary = getElement("#summary", HTMLElement);
const results = getElement("#results", HTMLElement);
const explained = getElement("#explained", HTMLElement);
const afterResults = getElement("#after-results", HTMLElement);
const moreButton = getElement("#more", HTMLElement);
const missingId = getElement("#missing input", HTMLInputElement);

/** @type {Collection[]} */
let collections = [];
let pageSize = PAGE_SIZE;
/** The document to explain besides the hits, if any. */
let explainedId = "";
/** Whether the last search failed, or lacked a shard or its latest writes. */
let needsRetry = false;

const search = createCoalescingRunner(
  (signal) =>
    runSearch(signal).catch((error) => {
      if (!signal.aborted) showError(getErrorMessage(error));
    }),
  (busy) => (results.ariaBusy = String(busy)),
);

const tuner = new Tuner(search, (changed, savedAs) => {
  collections = collections.map((other) => (other.name === changed.name ? changed : other));
  adaptFormToCollection(changed);
  form.profile.value = savedAs;
  search();
});

function getSelectedCollection() {
  return collections.find(({ name }) => name === form.collection.value);
}

/**
 * Updates the view with the server's current collections.
 * @param {Collection[]} latest
 */
export function setCollections(latest) {
  const describe = (/** @type {Collection[]} */ list) =>
    list.map(({ name, uid, profiles = {} }) => [name, uid, Object.keys(profiles).sort()]).join();
  if (latest.length === 0 || describe(latest) !== describe(collections)) {
    const before = getSelectedCollection()?.uid;
    collections = latest;
    setCollectionOptions(collections);
    if (getSelectedCollection()?.uid !== before) tuner.unload();
    showCollection();
  } else if (needsRetry) {
    search();
  }
}

/**
 * Shows an error in place of the results.
 * @param {string} text
 */
export function showError(text) {
  needsRetry = true;
  afterResults.hidden = true;
  for (const part of [summary, results, explained]) setChildren(part);
  setChildren(notices, createNotice("bad", text));
}

function showCollection() {
  const collection = getSelectedCollection();
  if (!collection) {
    showError("There is no collection yet. Load one with: fieldstone index FILE");
    return;
  }
  adaptFormToCollection(collection);
  const fields = getFieldNames(collection);
  const swatches = fields.map((field) => createSwatch(getFieldColorClass(fields, field), field));
  if (fields.includes("title")) swatches.push(createSwatch("bonus", "title bonus"));
  setChildren(getElement("#legend", HTMLElement), ...swatches.map((item) => html("li", {}, item)));
  search();
}

/**
 * Gives the tuner the chosen profile, which the server writes out in full in any explanation.
 * @param {Collection} collection
 * @param {string} choice
 * @param {Hit | undefined} hit a hit ranked by that profile, if there is one
 * @param {AbortSignal} signal
 */
async function updateTuner(collection, choice, hit, signal) {
  if (!hit) {
    const matchAll = { matchAllIfEmpty: true, allowPartial: true, pageSize: 1, explain: true };
    const request = { collection: collection.name, ...getProfileParameters(choice), ...matchAll };
    hit = (await searchAll([request], signal))[0].hits?.[0];
  }
  if (getSelectedCollection() === collection && form.profile.value === choice) {
    tuner.follow(collection, hit?.explanation.profile);
  }
}

/** @param {AbortSignal} signal */
async function runSearch(signal) {
  const collection = getSelectedCollection();
  if (!collection) return;
  saveFormToUrl();
  const [choice, baseline, edited] = [form.profile.value, form.baseline.value, tuner.edited];
  const label = getProfileLabel(choice) + (edited ? ", edited" : "");
  const ranking = edited ? { profile: tuner.profile } : getProfileParameters(choice);
  const tuned = { ...getMatchParameters(), ...ranking };
  const snippets = getFieldNames(collection).map((field) => ({
    field,
    length: baseline ? 110 : 220,
  }));
  const displayOptions = { pageSize, snippets, explain: true };

  /** @type {object[]} */
  const searches = [{ ...tuned, ...displayOptions, countHits: true, suggest: true }];
  if (baseline) {
    const other = { ...getMatchParameters(), ...getProfileParameters(baseline) };
    const ids = { pageSize: COMPARISON_DEPTH };
    searches.push({ ...other, ...displayOptions }, { ...tuned, ...ids }, { ...other, ...ids });
  }
  const startTime = performance.now();
  const responses = await searchAll(searches, signal);
  const milliseconds = performance.now() - startTime;
  const explanationView = explainedId
    ? await explainDocument(collection, tuned, signal)
    : undefined;
  if (!edited) await updateTuner(collection, choice, responses[0].hits?.[0], signal);

  const [hits, baselineHits, ...deepHits] = responses.map((response) => response.hits ?? []);
  const [tunedIds, baselineIds] = deepHits.map((list) => list.map(({ id }) => id));
  /** @type {Ranking[]} */
  const rankings = [{ side: "tuned", label, hits, otherIds: baselineIds }];
  if (baseline) {
    rankings.unshift({
      side: "baseline",
      label: getProfileLabel(baseline),
      hits: baselineHits,
      otherIds: tunedIds,
    });
  }
  const plot = (/** @type {Hit | undefined} */ hit) => {
    if (tuner.profile) drawCurve(tuner.profile, baselineHits?.at(0)?.explanation.profile, hit);
  };
  showResults(collection, rankings, plot);
  plot(hits.at(0));
  showOverview(responses, milliseconds);
  setChildren(explained, explanationView);
}

/**
 * @param {Collection} collection
 * @param {object} request
 * @param {AbortSignal} signal
 */
async function explainDocument(collection, request, signal) {
  const id = explainedId;
  try {
    const { explanation } = await callRpc("Explain", { search: request, id }, signal);
    return html(
      "section",
      { class: "card", "aria-label": "The document asked about" },
      explanation.mismatch && createNotice("warning", `No match: ${explanation.mismatch}`),
      createHitView({ id, explanation }, { collection, maxScore: explanation.score, open: true }),
    );
  } catch (error) {
    signal.throwIfAborted();
    return createNotice("bad", getErrorMessage(error));
  }
}

/**
 * @param {SearchResponse[]} responses with that of the tuned ranking first
 * @param {number} milliseconds
 */
function showOverview(responses, milliseconds) {
  const joinShardNames = (/** @type {"unreachable" | "lagging"} */ key) =>
    [...new Set(responses.flatMap((response) => response[key] ?? []))].join(", ");
  const [unreachable, lagging] = [joinShardNames("unreachable"), joinShardNames("lagging")];
  needsRetry = Boolean(unreachable || lagging);
  setChildren(
    notices,
    unreachable && createNotice("bad", `Results are partial, without ${unreachable}.`),
    lagging && createNotice("warning", `Recent writes may be missing from ${lagging}.`),
  );

  const [{ hits = [], totalHits = 0, didYouMean }] = responses;
  const hasPrefixTerm = hits.at(0)?.explanation.terms?.some(({ term }) => term.endsWith("*"));
  const suggestion = html("button", { type: "button", class: "link" }, didYouMean);
  suggestion.addEventListener("click", () => {
    form.q.value = didYouMean ?? "";
    form.q.focus();
    search();
  });
  setChildren(
    summary,
    html("b", {}, formatCountWithNoun(totalHits, "match", "matches")),
    ` in ${Math.ceil(milliseconds)} ms`,
    didYouMean && html("span", {}, ". Did you mean ", suggestion, "?"),
    !didYouMean && hasPrefixTerm && ". Enter finishes the last word.",
  );
  afterResults.hidden = false;
  moreButton.hidden = pageSize >= Math.min(totalHits, COMPARISON_DEPTH);
}

for (const control of Object.values(form)) {
  control.addEventListener("input", () => {
    if (control === form.collection || control === form.profile) tuner.unload();
    if (control === form.q || control === form.collection) pageSize = PAGE_SIZE;
    if (control !== form.collection) return search();
    form.filter.value = missingId.value = explainedId = "";
    showCollection();
  });
}
getElement("#query-form", HTMLElement).addEventListener("submit", (event) =>
  event.preventDefault(),
);
form.q.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  // A space tells the server that the last word is finished.
  form.q.value = form.q.value.replace(/\S$/, "$& ");
  search();
});
moreButton.addEventListener("click", () => {
  pageSize += PAGE_SIZE;
  search();
});
getElement("#missing", HTMLElement).addEventListener("submit", (event) => {
  event.preventDefault();
  explainedId = missingId.value;
  search();
});
