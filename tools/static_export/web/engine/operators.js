// Finds the operators in a query's text, as common/query/query_lexer.cc does.

/**
 * A span of a query whose words all have the same operators.
 * @typedef {object} Part
 * @property {string} text
 * @property {string} [sign] "+" if it is required, and "-" if it is excluded.
 * @property {boolean} [quoted]
 * @property {boolean} [hasField] Whether a field's name came before it.
 */

const QUOTES = '"“”„‟＂«»❝❞「」『』｢｣〝〞〟';
const SPACE = /\p{White_Space}/u;
const QUOTATION = new RegExp(`^[${QUOTES}]([^${QUOTES}]*)[${QUOTES}]`);
// A sign that begins --flag, ->member, += or +/- is punctuation, but +--flag requires.
const SIGN = /^(?:[+-](?=[^\p{White_Space}+\->=/])|\+(?=--[a-zA-Z]))/u;
const FIELD = /^(\w+):(?=\P{White_Space})/u;

/**
 * Returns the operator and operand that `text` begins with, and their length.
 * @param {string} text
 * @param {string[]} fields
 * @returns {[Part, number] | undefined}
 */
function parseOperator(text, fields) {
  const sign = SIGN.exec(text)?.[0] ?? "";
  const name = FIELD.exec(text.slice(sign.length))?.[1].toLowerCase() ?? "";
  const hasField = fields.includes(name);
  const begin = sign.length + (hasField ? name.length + 1 : 0);
  const phrase = parsePhrase(text.slice(begin));
  if (phrase) return [{ ...phrase[0], sign: sign || "+", hasField }, begin + phrase[1]];
  if (begin === 0) return undefined;
  const [operand] = text.slice(begin).split(SPACE, 1);
  return [{ text: operand, sign, hasField }, begin + operand.length];
}

/**
 * @param {string} text
 * @returns {[Part, number] | undefined}
 */
function parsePhrase(text) {
  const found = QUOTATION.exec(text);
  return found ? [{ text: found[1], sign: "+", quoted: true }, found[0].length] : undefined;
}

/**
 * Returns the parts in the order typed. Whatever is not a complete operator is free text.
 * @param {string} text
 * @param {string[]} fields
 */
export function splitParts(text, fields) {
  /** @type {Part[]} */
  const parts = [];
  let freeBegin = 0;
  for (let offset = 0; offset < text.length;) {
    const rest = text.slice(offset);
    // The hyphen of "steel"-frame is inside a word, and the mark in 5" opens nothing.
    const isTokenStart =
      offset === freeBegin ? offset === 0 || rest[0] !== "-" : SPACE.test(text[offset - 1]);
    const followsWord = offset > freeBegin && /[a-zA-Z\d]/.test(text[offset - 1]);
    const found = isTokenStart ? parseOperator(rest, fields) : !followsWord && parsePhrase(rest);
    if (found) {
      parts.push({ text: text.slice(freeBegin, offset) }, found[0]);
      freeBegin = offset += found[1];
    } else {
      offset += 1;
    }
  }
  return freeBegin < text.length ? [...parts, { text: text.slice(freeBegin) }] : parts;
}
