import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { ROOT } from "../support/fieldstone.js";

/** A seeded pseudorandom generator. */
export class Random {
  /** @param {number} seed */
  constructor(seed) {
    this.state = seed;
  }

  /** @param {number} count */
  nextInt(count) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * count);
  }

  /**
   * @template T
   * @param {readonly T[]} items
   */
  pick(items) {
    return items[this.nextInt(items.length)];
  }

  /**
   * From one to `maxCount` of `pieces`.
   * @param {readonly string[]} pieces
   * @param {number} maxCount
   */
  pickSeveral(pieces, maxCount) {
    return Array.from({ length: 1 + this.nextInt(maxCount) }, () => this.pick(pieces));
  }

  /**
   * Returns a random prefix of `text`, without trailing spaces, which a query file would lose.
   * @param {string} text
   */
  pickPrefix(text) {
    const characters = [...text];
    const beginning = characters.slice(0, 1 + this.nextInt(characters.length));
    return beginning.join("").trimEnd();
  }
}

/** @param {string} list */
export const words = (list) => list.trim().split(/\s+/);

/** Inputs that exercise the analyzer's special rules. */
export const ANALYZER_EDGE_CASES = [
  ...words(`
    C++ c# F＃ x+ 4.11.2 v4.11.2 v4 V1.0s 3.x 1,000 ３．５ 3½ ① ⑴ ㍿ ™ © 9fab3ed 9fab3e deadbeefed
    don't DON’T o'clock rock'n'roll dogs' 'tis ann＇s l´eau max_backoff steel-frame
    Straße İstanbul ıI ÆON œuvres Łódź naïve cafés cafe\u0301s ΟΔΟΣ ᾳ Йод ﬁnally ＷＩＤＥ ǅ 𝐁old 𐐀ing
    שָׁלוֹם كَتَبَ ــ हिन्दी 图书馆 图 书 東京 ｶﾞｲﾄﾞ がっこう か\u3099 한국어 한 하 가나 ㅎ ㅎㄱ \u1112\u1161
    👍 👍🏽 🇫🇷 🇫 👨\u200d👩\u200d👧 1\ufe0f\u20e3 soft\u00adhyphen zero\u200bwidth \u0301 \u200d
    the The a of own owned owning doing does very`),
  "x".repeat(254) + "ies",
  "é".repeat(130) + "ж".repeat(70),
  "y".repeat(254) + "'s",
  "क" + "\u093c\u0951".repeat(20),
];

/** Each paragraph of the project's manual, under its page's title and its section's heading. */
export function readManualParagraphs() {
  const directory = path.join(ROOT, "docs");
  const pages = readdirSync(directory).filter((name) => name.endsWith(".md"));
  return pages.sort().flatMap((page) => {
    const blocks = readFileSync(path.join(directory, page), "utf8").split("\n\n");
    let title = "";
    return blocks.flatMap((body, i) => {
      if (!body.startsWith("#")) return { id: `${page}/${i}`, title, headings: [blocks[0]], body };
      title = body.replace(/^#+ /, "").split("\n")[0];
      return [];
    });
  });
}
