// Turns a query's text into what to look up, as common/query/query_compiler.cc does.

import { splitParts } from "./operators.js";
import { stem } from "./stemmer.js";
import { mayBeIncomplete, splitWords } from "./words.js";

/**
 * @import {Approximation, SearchOptions} from "../search.js"
 * @import {Characters} from "./characters.js"
 *
 * @typedef {object} Term
 * @property {string} text
 * @property {boolean} [withSynonyms]
 * @property {string} [prefix] If set, it also stands for the words that begin with this.
 *
 * @typedef {object} Query
 * @property {Term[]} scored In the order of adding, with repeats.
 * @property {Term[]} required
 * @property {Term[]} excluded
 * @property {Term[]} titleTerms What a title must contain to earn the bonus, with repeats.
 * @property {boolean} onlyStopWords
 * @property {string[]} exactTitle The terms of a title that is the query.
 * @property {Set<Approximation>} approximations
 *
 * @typedef {{term: Term, stopWord: boolean, required: boolean, pair?: string}} QueryWord
 */

const MAX_BYTES = 16384;
const MAX_WORDS = 1024;

/**
 * Adds the words that are not excluded, under the rules that depend on all of them.
 * @param {QueryWord[]} words
 * @param {number} remainingTermCount How many derived terms may still be added.
 * @param {boolean | undefined} allWords
 * @param {Query} query
 */
function addWords(words, remainingTermCount, allWords, query) {
  query.onlyStopWords = words.every((word) => word.stopWord);
  const keepStopWords = query.onlyStopWords && query.required.length === 0;
  for (const { term, stopWord, required } of words) {
    query.exactTitle.push(term.text);
    const dropped = stopWord && !required && !keepStopWords;
    // "the" may be the start of "theory", so it scores, but is never required.
    if (!dropped || term.prefix) query.scored.push(term);
    if (dropped) continue;
    // The exact word ranks above the words that it is a prefix of.
    if (term.prefix && remainingTermCount-- > 0) query.scored.push({ text: term.text });
    if (allWords && !required) query.required.push(term);
    if (!stopWord || query.onlyStopWords) query.titleTerms.push(term);
  }
  words.forEach(({ pair, stopWord, required }, i) => {
    if (!pair || required || (stopWord && words[i - 1].stopWord && !keepStopWords)) return;
    if (remainingTermCount-- > 0) query.scored.push({ text: pair });
  });
}

/**
 * @param {string} text
 * @param {SearchOptions} options
 * @param {{fields: string[], stopWords: Set<string>, characters: Characters}} schema
 */
export function parseQuery(text, options, { fields, stopWords, characters }) {
  if (text.length > MAX_BYTES || new TextEncoder().encode(text).length > MAX_BYTES) {
    throw new RangeError(`the query is too long: shorten it to at most ${MAX_BYTES} bytes`);
  }
  /** @type {Query} */
  const query = {
    scored: [],
    required: [],
    excluded: [],
    titleTerms: [],
    onlyStopWords: false,
    exactTitle: [],
    approximations: new Set(),
  };
  /** @type {QueryWord[]} */
  const queryWords = [];
  let wordCount = 0;
  const parts = options.plain ? [{ text }] : splitParts(text, fields);
  for (const part of parts) {
    const words = splitWords(part.text, characters);
    if (words.length === 0) continue;
    wordCount += words.length;
    const isPhrase = Boolean(part.sign) && words.length > 1;
    if (isPhrase) query.approximations.add("phrase");
    if (part.hasField) query.approximations.add("field");
    if (words.some((word) => word.isApproximate)) query.approximations.add("word-breaks");

    const withSynonyms = !isPhrase && !part.quoted;
    /** @type {Term[]} */
    const terms = words.map((word) => ({ text: stem(word.text), withSynonyms }));
    if (part.sign === "-") {
      if (isPhrase || part.hasField) {
        const description = isPhrase
          ? `the phrase "${part.text}"`
          : `"${part.text}" from one field`;
        throw new RangeError(
          `static search cannot exclude ${description}: exclude single words, as in -word`,
        );
      }
      query.excluded.push(terms[0]);
      continue;
    }
    const last = words.length - 1;
    if (
      options.prefix &&
      withSynonyms &&
      part === parts.at(-1) &&
      mayBeIncomplete(part.text, words[last])
    ) {
      terms[last].prefix = words[last].text;
    }
    const required = part.sign === "+";
    if (required) query.required.push(...terms);
    words.forEach(({ text, pair }, i) => {
      queryWords.push({ term: terms[i], stopWord: stopWords.has(text), required, pair });
    });
  }
  if (wordCount > MAX_WORDS) {
    throw new RangeError(`the query has ${wordCount} words: shorten it to at most ${MAX_WORDS}`);
  }
  addWords(queryWords, MAX_WORDS - wordCount, options.allWords, query);
  return query;
}
