/**
 * @import {PostingList} from "./list-file.js"
 *
 * @typedef {object} QueryPostingLists The lists of a Query's terms; undefined if one has none.
 * @property {(PostingList | undefined)[]} scored
 * @property {(PostingList | undefined)[]} required
 * @property {(PostingList | undefined)[]} excluded
 * @property {(PostingList | undefined)[]} titleTerms
 * @property {boolean} onlyStopWords
 * @property {number[]} exactTitleDocuments The documents to put first.
 */

/**
 * @param {Float64Array} scores
 * @param {QueryPostingLists} lists
 * @param {number} titleBonus
 */
function addTitleBonus(scores, { titleTerms, onlyStopWords }, titleBonus) {
  const distinct = new Set(titleTerms);
  const matchCounts = new Uint16Array(scores.length);
  for (const list of distinct) {
    list?.documents.forEach((document, i) => {
      const titleTermCount = list.impacts[i][onlyStopWords ? "titleTerms" : "titleContentTerms"];
      if (titleTermCount === 0 || ++matchCounts[document] < distinct.size) return;
      scores[document] += (titleBonus * distinct.size) / Math.max(titleTermCount, distinct.size);
    });
  }
}

/**
 * Returns each document's score, or 0 if it does not match. It adds in the server's order, so the
 * sums are bit-identical.
 * @param {QueryPostingLists} lists
 * @param {{documents: number, titleBonus: number}} manifest
 */
function scoreAll(lists, { documents, titleBonus }) {
  const scores = new Float64Array(documents);
  for (const list of lists.scored) {
    list?.documents.forEach((document, i) => {
      scores[document] += list.weight * list.impacts[i].impact;
    });
  }
  addTitleBonus(scores, lists, titleBonus);

  for (const list of lists.excluded) list?.documents.forEach((document) => (scores[document] = 0));
  const required = new Set(lists.required);
  const matchCounts = new Uint16Array(documents);
  for (const list of required) list?.documents.forEach((document) => matchCounts[document]++);
  return required.size > 0
    ? scores.map((s, i) => (matchCounts[i] === required.size ? s : 0))
    : scores;
}

/**
 * Returns the best `count` matches, and how many there are in all.
 * @param {QueryPostingLists} lists
 * @param {Parameters<typeof scoreAll>[1]} manifest
 * @param {number} count
 */
export function rank(lists, manifest, count) {
  const exactTitleDocuments = new Set(lists.exactTitleDocuments);
  /** @type {{document: number, score: number, exactTitle: boolean}[]} */
  let best = [];
  // Documents are numbered in the order of their ids.
  const selectTopHits = () =>
    best
      .sort((a, b) => +b.exactTitle - +a.exactTitle || b.score - a.score || a.document - b.document)
      .slice(0, count);

  let total = 0;
  let threshold = 0;
  scoreAll(lists, manifest).forEach((score, document) => {
    if (score === 0) return;
    total++;
    const exactTitle = exactTitleDocuments.has(document);
    if (!exactTitle && score <= threshold) return;
    if (best.push({ document, score, exactTitle }) < 2 * count + 64) return;
    best = selectTopHits();
    const worst = best.at(-1);
    threshold = !worst || worst.exactTitle ? Infinity : worst.score;
  });
  return { best: selectTopHits(), total };
}
