// Splits text into the folded words that common/text/unicode_tokenizer.h defines.

/**
 * @import {Characters} from "./characters.js"
 *
 * @typedef {object} Word
 * @property {string} text
 * @property {number} [end] Where it ends in the text given. Set at least for the last word.
 * @property {string} [pair] The term that a CJK character makes with one that it touches.
 * @property {boolean} [isApproximate] Whether the browser's Intl.Segmenter found its boundaries.
 */

const MAX_WORD_BYTES = 255;
const MAX_STACKED_MARKS = 30;

// These match a run's shape, in which each character is its kind; but a joiner is itself, and the
// letters from a to z are "a".
const WORD_SHAPES = /a(?:#|\+\+)|[ald](?:[aldm]|'(?=[ald])|(?<=d)\.(?=d))*|im*|u[um]*/g;

const FLAG = /^[\u{1f1e6}-\u{1f1ff}]{2}/u;

const encoder = new TextEncoder();
const wordBuffer = new Uint8Array(MAX_WORD_BYTES);

/** @param {string} word */
const truncateWord = (word) => word.slice(0, encoder.encodeInto(word, wordBuffer).read);

/**
 * Adds the words of a run of characters with no separator among them.
 * @param {{folded: string, end: number}[]} run
 * @param {Characters} characters
 * @param {Word[]} words
 */
function splitRun(run, characters, words) {
  const folded = run
    .map((character) => character.folded)
    .join("")
    .replaceAll("\u0e4d\u0e32", "\u0e33") // The vowel "am" of Thai,
    .replaceAll("\u0ecd\u0eb2", "\u0eb3"); // and of Lao.
  const letters = [...folded.normalize()];
  const shape = letters.map((c) => {
    const kind = characters.getKind(c).toLowerCase();
    if (kind === "j") return "'.+#".includes(c) ? c : "j";
    return c >= "a" && c <= "z" ? "a" : kind;
  });

  let end = 0;
  let ideographEnd = -1;
  for (const { 0: found, index } of shape.join("").matchAll(WORD_SHAPES)) {
    end = index + found.length;
    const text = letters.slice(index, end).join("");
    if (found[0] === "u") {
      const parts = Intl.Segmenter ? new Intl.Segmenter("en", { granularity: "word" }) : undefined;
      for (const { segment } of parts?.segment(text) ?? [{ segment: text }]) {
        words.push({ text: truncateWord(segment), isApproximate: true });
      }
      continue;
    }
    /** @type {Word} */
    const word = { text: truncateWord(text) };
    if (found[0] === "i") {
      const pair = index === ideographEnd ? words[words.length - 1].text + word.text : "";
      if (pair && truncateWord(pair) === pair) word.pair = pair;
      ideographEnd = end;
    }
    words.push(word);
  }
  if (end === 0) return;

  let after = letters.slice(end).join("").length;
  let last = run.length - 1;
  while (last > 0 && after >= run[last].folded.length) after -= run[last--].folded.length;
  words[words.length - 1].end = run[last].end;
}

/**
 * @param {string} text
 * @param {Characters} characters
 */
export function splitWords(text, characters) {
  /** @type {Word[]} */
  const words = [];
  /** @type {Parameters<typeof splitRun>[0]} */
  let run = [];
  let stackedMarks = 0;
  for (let end = 0; end < text.length;) {
    const begin = end;
    const character = String.fromCodePoint(text.codePointAt(begin) ?? 0);
    end += character.length;
    const letter = characters.getKind(character);
    const kind = letter.toLowerCase();
    if (kind === "s" || kind === "e") {
      splitRun(run, characters, words);
      run = [];
      stackedMarks = 0;
      if (kind === "s") continue;
      const emoji = FLAG.exec(text.slice(begin, begin + 4))?.[0] ?? character;
      end = begin + emoji.length;
      words.push({ text: emoji, end });
    } else if (kind !== "v") {
      stackedMarks = letter === kind ? 0 : stackedMarks + 1;
      if (stackedMarks <= MAX_STACKED_MARKS) run.push({ folded: characters.fold(character), end });
    }
  }
  splitRun(run, characters, words);
  return words;
}

/**
 * Whether the last word of `text` is at its very end, or before a mark that may join it to more.
 * @param {string} text
 * @param {Word} lastWord
 */
export function mayBeIncomplete(text, { end = 0 }) {
  const isAtOpenEnd = () => /^[.'’+]?$/.test(text.slice(end));
  if (isAtOpenEnd() || !Intl.Segmenter) return isAtOpenEnd();
  // The rest of the last grapheme cluster, such as a skin tone, belongs to the word.
  const grapheme = new Intl.Segmenter().segment(text).containing(end - 1);
  if (grapheme) end = grapheme.index + grapheme.segment.length;
  return isAtOpenEnd();
}
