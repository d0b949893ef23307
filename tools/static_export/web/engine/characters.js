import { lowerBound } from "./sorted.js";

/**
 * The server analyzer's character properties. A kind is one of: s, a separator; v, invisible;
 * l, a letter; d, a digit; m, a mark; j, a joiner; i, an ideograph; u, a letter of a script without
 * spaces; and e, an emoji. It is in upper case for a combining character.
 * @typedef {object} Characters
 * @property {(character: string) => string} getKind
 * @property {(character: string) => string} fold
 */

/** @param {string} text */
export const isAscii = (text) => !/[\u0080-\uffff]/.test(text);

/**
 * The properties of ASCII, so that most queries need not load the table.
 * @type {Characters}
 */
export const ASCII = {
  getKind: (c) => (/[a-z]/i.test(c) ? "l" : /\d/.test(c) ? "d" : /['.+#]/.test(c) ? "j" : "s"),
  fold: (c) => c.toLowerCase(),
};

/**
 * Reads the table of tools/static_export/character_table.h.
 * @param {{kinds: string, lengths: number[], gaps: number[], folded: string[]}} table
 * @returns {Characters}
 */
export function readCharacters({ kinds, lengths, gaps, folded }) {
  let last = -1;
  const runEnds = lengths.map((length) => (last += length));
  let code = 0;
  const folds = new Map(gaps.map((gap, i) => [String.fromCodePoint((code += gap)), folded[i]]));
  return {
    getKind: (c) => kinds[lowerBound(runEnds, c.codePointAt(0) ?? 0)],
    fold: (c) => folds.get(c) ?? c,
  };
}
