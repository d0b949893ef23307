import { writeFile } from "node:fs/promises";
import path from "node:path";
import { runFieldstone, createTempDirectory } from "../support/fieldstone.js";

/**
 * @import {Page} from "playwright-core"
 * @import {SearchOptions} from "../../../tools/static_export/web/search.js"
 *
 * @typedef {{hits: [id: string, score: number][], total: number}} Ranking
 */

const tempDirectory = createTempDirectory();

/**
 * @param {string[]} flags The flags that select the collection and the profile.
 * @param {string[]} queries
 * @param {SearchOptions} options
 * @returns {Promise<Ranking[]>}
 */
export async function rankOnServer(flags, queries, { limit = 10, prefix, plain, allWords }) {
  const file = path.join(tempDirectory, "queries.tsv");
  await writeFile(file, queries.map((query, i) => `${i}\t${query}\n`).join(""));
  const switches = Object.entries({ "--prefix": prefix, "--plain": plain, "--all-words": allWords })
    .filter(([, on]) => on)
    .map(([name]) => name);
  const output = await runFieldstone(
    ...["search", "--queries", file, "--json", "--count", "--k", `${limit}`, ...flags, ...switches],
  );
  return output
    .trimEnd()
    .split("\n")
    .map((line) => {
      /** @type {{hits: {id: string, score: number}[], totalHits?: number}} */
      const { hits, totalHits = 0 } = JSON.parse(line);
      return { hits: hits.map((hit) => [hit.id, hit.score]), total: Number(totalHits) };
    });
}

/**
 * @param {Page} page Beside an export's search.js.
 * @param {string[]} queries
 * @param {SearchOptions} options
 * @param {boolean} allowRejections Whether an unsupported exclusion yields the approximation "rejected".
 * @returns {Promise<{ranking: Ranking, approximations: string[], milliseconds: number}[]>}
 */
export async function rankInBrowser(page, queries, options, allowRejections = false) {
  const json = await page.evaluate(
    async ({ queries, options, allowRejections }) => {
      /** @type {typeof import("../../../tools/static_export/web/search.js")} */
      const { search } = await import(new URL("search.js", location.href).href);
      const responses = [];
      for (const query of queries) {
        const start = performance.now();
        const { hits, total, approximations } = await search(query, options).catch((error) => {
          if (!allowRejections || !/cannot exclude/.test(error.message)) throw error;
          return { hits: [], total: 0, approximations: ["rejected"] };
        });
        const ranking = { hits: hits.map((hit) => [hit.id, hit.score]), total };
        responses.push({ ranking, approximations, milliseconds: performance.now() - start });
      }
      return JSON.stringify(responses);
    },
    { queries, options, allowRejections },
  );
  return JSON.parse(json);
}
