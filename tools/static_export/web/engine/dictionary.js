// Looks terms up under the keys of tools/static_export/dictionary.h.

import { createFileLoader } from "./files.js";
import { readListFile } from "./list-file.js";
import { lowerBound } from "./sorted.js";

/**
 * @import {Entry, PostingList} from "./list-file.js"
 * @import {Term} from "./query.js"
 */

const TITLE_KEY_PREFIX = "\x01";
const HANGUL = /^[\u1100-\u11ff\uac00-\ud7a3]/;
const WILDCARD_SUFFIX = "~";

const encoder = new TextEncoder();

/**
 * Returns a string with one character per UTF-8 byte, so that keys compare in the server's order.
 * @param {string} text
 */
function encodeKey(text) {
  return encoder.encode(text).reduce((key, byte) => key + String.fromCharCode(byte), "");
}

export class Dictionary {
  #lastKeys;
  #load = createFileLoader(async (inflated) => readListFile(await inflated.arrayBuffer()));

  /** @param {string[]} lastKeys The last key of each list file. */
  constructor(lastKeys) {
    this.#lastKeys = lastKeys.map(encodeKey);
  }

  /**
   * Returns the same object for terms that are synonyms of each other.
   * @param {Term} term
   * @returns {Promise<PostingList | undefined>}
   */
  async getPostingList({ text, withSynonyms, prefix }) {
    if (prefix) {
      // A copy, since a prefix is a distinct term even if it shares another term's list.
      const list = await this.#getCompletions(prefix, text);
      return list && { ...list };
    }
    const entry = await this.#find(encodeKey(text));
    return (withSynonyms && entry?.synonyms ? await this.#find(entry.synonyms) : entry)?.list;
  }

  /**
   * The documents whose title is exactly `terms`.
   * @param {string[]} terms
   */
  async getExactTitleDocuments(terms) {
    return (
      (await this.#find(encodeKey(TITLE_KEY_PREFIX + terms.join(" "))))?.exactTitleDocuments ?? []
    );
  }

  /**
   * @param {string} prefix
   * @param {string} term
   */
  async #getCompletions(prefix, term) {
    let entry = await this.#find(encodeKey(prefix), true);
    if (HANGUL.test(prefix)) entry ??= await this.#find(encodeKey(prefix[0] + WILDCARD_SUFFIX));
    if (entry?.completesAs) return (await this.#find(entry.completesAs))?.list;
    if (entry) return entry.completions;
    const termEntry = await this.#find(encodeKey(term));
    return termEntry?.synonyms
      ? (await this.#find(termEntry.synonyms))?.completions
      : termEntry?.list;
  }

  /**
   * @param {string} key
   * @param {boolean} [matchPrefix] Whether to accept the first key that begins with `key`.
   * @returns {Promise<Entry | undefined>}
   */
  async #find(key, matchPrefix) {
    const file = lowerBound(this.#lastKeys, key);
    if (file === this.#lastKeys.length) return undefined;
    const { keys, entries } = await this.#load(`lists-${file}.bin`);
    const index = lowerBound(keys, key);
    return (matchPrefix ? keys[index].startsWith(key) : keys[index] === key)
      ? entries[index]
      : undefined;
  }
}
