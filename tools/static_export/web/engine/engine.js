import { ASCII, isAscii, readCharacters } from "./characters.js";
import { Dictionary } from "./dictionary.js";
import { createFileLoader } from "./files.js";
import { parseQuery } from "./query.js";
import { rank } from "./ranking.js";
// Importing their dependencies here saves the browser a round trip.
import "./list-file.js";
import "./operators.js";
import "./sorted.js";
import "./stemmer.js";
import "./words.js";

/**
 * @import {Results, SearchOptions} from "../search.js"
 * @import {Query, Term} from "./query.js"
 *
 * @typedef {object} Manifest
 * @property {number} documents
 * @property {string[]} fields
 * @property {string[]} stopWords Folded.
 * @property {number} titleBonus
 * @property {boolean} exactTitleFirst
 * @property {boolean} prefixes Whether there are lists for prefix queries.
 * @property {number} recordsPerFile
 * @property {string[]} lastKeys The last key of each list file.
 */

const loadCharacters = createFileLoader(async (inflated) => readCharacters(await inflated.json()));

/** @param {string} text */
export const getCharacterTable = (text) =>
  isAscii(text) ? ASCII : loadCharacters("characters.bin");

/** Searches the export that is in this file's directory. */
export class Engine {
  #manifest;
  #stopWords;
  #dictionary;
  /** @type {(name: string) => Promise<[string, Record<string, unknown>][]>} */
  #loadRecords = createFileLoader((inflated) => inflated.json());

  /** @param {Manifest} manifest */
  constructor(manifest) {
    this.#manifest = manifest;
    this.#stopWords = new Set(manifest.stopWords);
    this.#dictionary = new Dictionary(manifest.lastKeys);
  }

  /**
   * @param {string} text
   * @param {SearchOptions} [options]
   * @returns {Promise<Results>}
   */
  async search(text, options = {}) {
    const { limit = 10, offset = 0 } = options;
    const { fields, prefixes, recordsPerFile } = this.#manifest;
    if (typeof text !== "string") throw new RangeError("the query must be a string");
    if (![limit, offset].every((number) => Number.isInteger(number) && number >= 0)) {
      throw new RangeError("limit and offset must be whole numbers, from 0 up");
    }
    const prefix = options.prefix === "auto" ? prefixes : options.prefix;
    if (prefix && !prefixes) {
      throw new RangeError("this export has no type-ahead: it was made with --no-prefix");
    }
    const characters = await getCharacterTable(text);
    const schema = { fields, stopWords: this.#stopWords, characters };
    const query = parseQuery(text, { ...options, prefix }, schema);
    const { best, total } = rank(
      await this.#loadPostingLists(query),
      this.#manifest,
      offset + limit,
    );
    const hits = best.slice(offset).map(async ({ document, score, exactTitle }) => {
      const records = await this.#loadRecords(
        `records-${Math.floor(document / recordsPerFile)}.bin`,
      );
      const [id, keys] = records[document % recordsPerFile];
      return { id, score, exactTitle, document: structuredClone(keys) };
    });
    return { hits: await Promise.all(hits), total, approximations: [...query.approximations] };
  }

  /** @param {Query} query */
  async #loadPostingLists(query) {
    const lookUp = (/** @type {Term[]} */ terms) =>
      Promise.all(terms.map((term) => this.#dictionary.getPostingList(term)));
    const needsExactTitles = this.#manifest.exactTitleFirst && query.exactTitle.length > 0;
    const [scored, required, excluded, titleTerms, exactTitleDocuments] = await Promise.all([
      lookUp(query.scored),
      lookUp(query.required),
      lookUp(query.excluded),
      lookUp(query.titleTerms),
      needsExactTitles ? this.#dictionary.getExactTitleDocuments(query.exactTitle) : [],
    ]);
    return {
      scored,
      required,
      excluded,
      titleTerms,
      exactTitleDocuments,
      onlyStopWords: query.onlyStopWords,
    };
  }
}
