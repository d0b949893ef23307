// Exports a collection, compares Chromium's top 10 with the server's, and prints what that cost.
//
//   node tests/web/static-search/measure.js QUERIES.tsv --data DIR [--profile NAME ...]
//
// Each query is run as plain words, and again as a prefix, as if it were being typed.

import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { launchBrowser, openPage } from "../support/browser.js";
import { runFieldstone, createTempDirectory } from "../support/fieldstone.js";
import { serveDirectory } from "../support/site.js";
import { rankInBrowser, rankOnServer } from "./compare.js";
import { Random } from "./samples.js";

const COLD_LOAD_COUNT = 15;

/** @param {number[]} values */
function formatPercentiles(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const getPercentile = (/** @type {number} */ fraction) =>
    sorted[Math.floor(fraction * sorted.length)].toFixed(1);
  return `median ${getPercentile(0.5)}, 95th percentile ${getPercentile(0.95)}`;
}

const [file, ...flags] = process.argv.slice(2);
const fullQueries = readFileSync(file, "utf8")
  .split("\n")
  .map((line) => line.split("\t")[1]?.trim())
  .filter(Boolean);
const random = new Random(1);
const prefixQueries = fullQueries.map((query) => random.pickPrefix(query));

const out = createTempDirectory();
process.stdout.write(await runFieldstone("export", "--out", out, ...flags));
const site = await serveDirectory(out);
const browser = await launchBrowser();
const { page } = await openPage(browser, `${site.url}example.html`);

for (const [queries, prefix] of /** @type {const} */ ([
  [fullQueries, false],
  [prefixQueries, true],
])) {
  const options = { plain: true, prefix };
  const expected = await rankOnServer(flags, queries, options);
  const actual = await rankInBrowser(page, queries, options);
  const different = queries.filter((_, i) => !isDeepStrictEqual(actual[i].ranking, expected[i]));
  const nonEmptyCount = expected.filter((ranking) => ranking.total > 0).length;
  console.log(
    `${prefix ? "unfinished" : "whole"}: ${queries.length} queries, ${nonEmptyCount} with hits,`,
    `${different.length} different`,
    ...different.slice(0, 5).map((query) => JSON.stringify(query)),
  );
  if (different.length > 0) process.exitCode = 1;
  const again = await rankInBrowser(page, queries, options);
  console.log(
    `  ms, once loaded: ${formatPercentiles(again.map((response) => response.milliseconds))}`,
  );
}

const takeRequests = () => site.requests.splice(0).filter((name) => !/example|favicon/.test(name));
const sumKibibytes = (/** @type {string[]} */ names) =>
  names.reduce((sum, name) => sum + statSync(path.join(out, name)).size / 1024, 0);
const visits = [];
for (let visit = 0; visit < COLD_LOAD_COUNT; visit++) {
  takeRequests();
  await page.reload({ waitUntil: "networkidle" });
  const module = sumKibibytes(takeRequests());
  const [{ milliseconds }] = await rankInBrowser(page, [random.pick(fullQueries)], { plain: true });
  visits.push({ module, query: sumKibibytes(takeRequests()), milliseconds });
}
console.log(`KiB of module and manifest: ${visits[0].module.toFixed(1)}`);
console.log(`KiB for a first query: ${formatPercentiles(visits.map((visit) => visit.query))}`);
console.log(
  `ms for a first query: ${formatPercentiles(visits.map((visit) => visit.milliseconds))}`,
);
await browser.close();
site.stop();
