import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { inflateSync } from "node:zlib";
import { rankInBrowser, rankOnServer } from "./static-search/compare.js";
import {
  ANALYZER_EDGE_CASES,
  readManualParagraphs,
  Random,
  words,
} from "./static-search/samples.js";
import { launchBrowser, openPage } from "./support/browser.js";
import { runFieldstone, startServer, createTempDirectory } from "./support/fieldstone.js";
import { serveDirectory } from "./support/site.js";

/**
 * @import {Page} from "playwright-core"
 * @import {SearchOptions} from "../../tools/static_export/web/search.js"
 */

const tempDirectory = createTempDirectory();
const server = await startServer(
  "serve",
  "--data",
  path.join(tempDirectory, "data"),
  "--shards",
  "2",
);
const site = await serveDirectory(tempDirectory);
const browser = await launchBrowser();

let nextName = 0;
/** Returns an unused path in the served directory. */
const createPath = (extension = "") => path.join(tempDirectory, `${nextName++}${extension}`);

/**
 * @param {string} text
 * @param {string} extension
 */
function writeTempFile(text, extension) {
  const file = createPath(extension);
  writeFileSync(file, text);
  return file;
}

/**
 * Returns the flags that name a new collection of `documents`.
 * @param {object[]} documents
 * @param {string[]} settings For `collection create`.
 */
async function createCollection(documents, ...settings) {
  const name = `c${nextName++}`;
  const flags = ["--server", server.address, "--collection", name];
  await runFieldstone("collection", "create", name, "--server", server.address, ...settings);
  if (documents.length > 0) await indexDocuments(flags, documents);
  return flags;
}

/**
 * @param {string[]} flags
 * @param {object[]} documents
 */
function indexDocuments(flags, documents) {
  const lines = documents.map((document) => JSON.stringify(document)).join("\n");
  return runFieldstone("index", ...flags, writeTempFile(lines, ".jsonl"));
}

/** @param {string[]} flags */
async function runExport(...flags) {
  const out = createPath();
  await runFieldstone("export", "--out", out, ...flags);
  return out;
}

/**
 * Exports to a new directory, and opens its example page.
 * @param {import("node:test").TestContext} t
 * @param {string[]} flags
 */
async function openExport(t, ...flags) {
  const out = await runExport(...flags);
  const opened = await openPage(browser, `${site.url}${path.basename(out)}/example.html`);
  t.after(() => opened.page.close());
  return { out, ...opened };
}

/**
 * The contents of every file below `directory`, inflated, by path.
 * @param {string} directory
 */
function readAllFiles(directory) {
  const all = /** @type {string[]} */ (readdirSync(directory, { recursive: true }));
  const files = all.sort().filter((name) => statSync(path.join(directory, name)).isFile());
  return new Map(
    files.map((name) => {
      const bytes = readFileSync(path.join(directory, name));
      return [name, (name.endsWith(".bin") ? inflateSync(bytes) : bytes).toString("latin1")];
    }),
  );
}

/** @param {string} out */
const getVersionDirectory = (out) =>
  JSON.parse(readFileSync(path.join(out, "fieldstone-export.json"), "utf8")).folder;

/**
 * @param {Page} page
 * @param {string} query
 * @param {SearchOptions} [options]
 */
async function searchIds(page, query, options = {}) {
  const [{ ranking }] = await rankInBrowser(page, [query], options);
  return ranking.hits.map(([id]) => id);
}

/**
 * Asserts that ids, scores and counts are identical wherever the module claims so.
 * @param {Page} page
 * @param {string[]} flags
 * @param {string[]} queries
 * @param {SearchOptions} options
 */
async function assertRanksAsServer(page, flags, queries, options) {
  const [expected, actual] = await Promise.all([
    rankOnServer(flags, queries, options),
    rankInBrowser(page, queries, options, true),
  ]);
  let nonEmptyCount = 0;
  queries.forEach((query, i) => {
    if (actual[i].approximations.length > 0) return;
    assert.deepEqual({ query, options, ...actual[i].ranking }, { query, options, ...expected[i] });
    if (expected[i].total > 0) nonEmptyCount++;
  });
  // Empty lists would agree and prove nothing.
  assert.ok(nonEmptyCount > queries.length / 3, `only ${nonEmptyCount} queries found anything`);
}

describe("static search", () => {
  after(async () => {
    await browser.close();
    site.stop();
    await server.stop();
  });

  describe("ranks as the server does", () => {
    const random = new Random(7);
    const pieces = [
      ...ANALYZER_EDGE_CASES,
      ...words(`general generally generate generating generation generous die dying happy happiness
        car cars cart auto automobile motor theory theme than log logs logged logic`),
    ];
    const text = (/** @type {number} */ maxCount) => random.pickSeveral(pieces, maxCount).join(" ");
    const generated = Array.from({ length: 400 }, (_, i) => ({
      // UTF-16 orders the last two differently from UTF-8.
      id: `${random.pick(["a", "B", "é", "\uff5e", "😀"])}${i}`,
      title: i % 7 === 0 ? [text(1), random.pick(["", text(1)])] : text(3),
      summary: i % 3 === 0 ? null : text(4),
      body: i % 5 === 0 ? "log" : text(30),
    }));
    const marks = [
      ...'     +-"“.’',
      " +",
      " -",
      ' "',
      '" ',
      " title:",
      " other:",
      " +--",
      "\u00a0",
    ];
    const queryTexts = Array.from({ length: 500 }, (_, i) => {
      if (i % 4 === 0) return [random.pick(generated).title].flat().join(" ").trim();
      const parts = random.pickSeveral(pieces, 4);
      return parts.map((part) => random.pick(i % 2 ? marks : [" "]) + part).join("");
    });
    const prefixQueries = queryTexts
      .map((query) => random.pickPrefix(query))
      .filter((q) => q.trim());

    /** @type {string[]} */
    let collection;
    before(async () => {
      collection = await createCollection(generated);
      const groups = "car,auto,automobile\nauto,motor\ngeneral,wagon\nthe,logic\nabsent,missing\n";
      const flags = ["--server", server.address, "--synonyms", writeTempFile(groups, ".csv")];
      await runFieldstone("collection", "update", collection[3], ...flags);
      queryTexts.push("car automobile", "car auto", "wagon", "absent car", "+wagon -motor", "-log");
      prefixQueries.push("wagons", "automobiles", "car automobile", "happi", "dies", "4.1", "ㅎㄴ");
    });

    test("on 500 queries of the manual, whole and unfinished", async (t) => {
      const paragraphs = readManualParagraphs();
      const queries = Array.from({ length: 500 }, (_, i) => {
        const { title, body } = random.pick(paragraphs);
        const all = words(i % 5 === 0 ? title : body);
        const first = i % 5 === 0 ? 0 : random.nextInt(all.length);
        return all.slice(first, first + 1 + random.nextInt(6)).join(" ");
      }).filter(Boolean);
      const flags = [...(await createCollection(paragraphs)), "--profile", "site"];
      const { page, pageErrors } = await openExport(t, ...flags);

      site.requests.length = 0;
      await searchIds(page, "shard");
      const fetched = site.requests.filter((name) => name.includes("lists-"));
      assert.ok(fetched.length <= 2, `one word fetched ${fetched}`);

      await assertRanksAsServer(page, flags, queries, { plain: true });
      const prefixes = queries.map((query) => random.pickPrefix(query));
      await assertRanksAsServer(page, flags, prefixes, { prefix: true });
      assert.deepEqual(pageErrors, []);
    });

    const rules = { titleBonus: 1.7, exactTitleFirst: true };
    const profiles = {
      "bm25f with the title rules": { ...rules, fields: { title: { weight: 3.3, b: 0.4 } } },
      "field-sum at classic scale": { scorer: "field-sum", classicScale: true, titleBonus: 0.3 },
      "bm25f-simple without the body": {
        ...rules,
        scorer: "bm25f-simple",
        fields: { body: { weight: 0 } },
      },
      "bm25f without the title": { ...rules, fields: { title: { weight: 0 } } },
      bm25: { ...rules, scorer: "bm25", fields: { title: { weight: 0 } } },
    };
    for (const [name, profile] of Object.entries(profiles)) {
      test(`with operators, synonyms and edge-case text, under ${name}`, async (t) => {
        const flags = [...collection, "--profile", writeTempFile(JSON.stringify(profile), ".json")];
        const { page } = await openExport(t, ...flags);
        await assertRanksAsServer(page, flags, queryTexts, {});
        await assertRanksAsServer(page, flags, prefixQueries, { prefix: true });
        await assertRanksAsServer(page, flags, prefixQueries, { prefix: true, allWords: true });
      });
    }

    test("with its own stop words, and without type-ahead", async (t) => {
      const stopWords = writeTempFile("Log\nCafés\n图\n书\n", ".txt");
      const flags = await createCollection(generated, "--stop-words", stopWords);
      const { page } = await openExport(t, ...flags, "--no-prefix");
      await assertRanksAsServer(page, flags, queryTexts, { limit: 30 });
      await assert.rejects(searchIds(page, "lo", { prefix: true }), /RangeError.*--no-prefix/);
    });

    test("except for phrases and fields, which it reports as approximations", async (t) => {
      const { page } = await openExport(t, ...collection);
      const approximated = [
        ['"log cart" die', "+log +cart die", "phrase"],
        ["Title:cart", "cart", "field"],
        ["log ภาษาไทย", "log", "word-breaks"],
      ];
      const column = (/** @type {number} */ i) => approximated.map((row) => row[i]);
      const actual = await rankInBrowser(page, column(0), {});
      assert.deepEqual(
        actual.map(({ approximations }) => approximations.join()),
        column(2),
      );
      const expected = await rankOnServer(collection, column(1), {});
      for (let i = 0; i < 2; i++) assert.deepEqual(actual[i].ranking, expected[i]);
      for (const exclusion of ['-"cart die"', "-cart-die", "-title:cart", '-title:"cart die"']) {
        await assert.rejects(searchIds(page, `log ${exclusion}`), /RangeError.*cannot exclude/);
      }

      assert.deepEqual(await searchIds(page, "lo ", { prefix: true }), []);
      const first = await searchIds(page, "log", { limit: 9 });
      assert.deepEqual(await searchIds(page, "log", { limit: 4, offset: 5 }), first.slice(5));
      await assert.rejects(searchIds(page, "log", { limit: -1 }), /RangeError/);
      await assert.rejects(searchIds(page, "log ".repeat(1025)), /RangeError.*1025 words/);
      await assert.rejects(searchIds(page, "é".repeat(8193)), /RangeError.*16384 bytes/);
    });
  });

  test("analyses text as the server does", async (t) => {
    const collection = await createCollection([]);
    const { page, out } = await openExport(t, ...collection);
    assert.deepEqual(await searchIds(page, "anything", { prefix: true }), []);

    const random = new Random(3);
    const endings =
      words(`s 's ies ied sses us eed eedly ed edly ing ingly y ational tional enci anci
      izer ization ator alism aliti alli fulness ousli iveness iviti biliti bli logi ogi fulli lessli
      li alize icate iciti ical ful ness ative al ance er ic able ement ment ent ism ous ive ion e ll`);
    const syllables = words("a e i o u y b d l s t w x tt ss at bl iz gener commun arsen ' 7 ж 𐐨");
    const repeat = (/** @type {number} */ length, /** @type {() => string[]} */ make) =>
      Array.from({ length }, () => make().join(""));
    const characters = [];
    for (let code = 1; code < 0x110000; code += code < 0x20000 ? 1 : 61) {
      if (code < 0xd800 || code > 0xdfff) characters.push(String.fromCodePoint(code));
    }
    // Dictionaries split the scripts without spaces, and the browser has its own.
    const mixable = characters.slice(0, 0xe00).concat(characters.slice(0x1e00, 0x3400));
    const samples = [
      words(readFileSync("/usr/share/dict/american-english", "utf8")),
      repeat(60000, () => [...random.pickSeveral(syllables, 4), ...random.pickSeveral(endings, 2)]),
      repeat(5000, () => random.pickSeveral([...ANALYZER_EDGE_CASES, ..."'.+#-a1"], 4)),
      repeat(20000, () => random.pickSeveral(mixable, 5)),
      characters.map((character) => `1${character}2`),
    ];

    for (const sample of samples) {
      const lines = [];
      for (let i = 0; i < sample.length; i += 500) lines.push(sample.slice(i, i + 500).join(" "));
      while (lines.length > 0) {
        /** @type {string[]} */
        const texts = lines.splice(0, 100);
        const [json, actual] = await Promise.all([
          runFieldstone("analyze", ...collection, "--json", "--", ...texts),
          page.evaluate(
            async ({ directory, text }) => {
              const { getCharacterTable } = await import(`./${directory}/engine.js`);
              const { splitWords } = await import(`./${directory}/words.js`);
              const { stem } = await import(`./${directory}/stemmer.js`);
              const terms = [];
              for (const piece of text.split(" ")) {
                const found = splitWords(piece, await getCharacterTable(piece));
                for (const word of found) terms.push(stem(word.text));
              }
              return terms.join(" ");
            },
            { directory: getVersionDirectory(out), text: texts.join(" ") },
          ),
        ]);
        /** @type {{text: string, term: string}[]} */
        const expected = JSON.parse(json).words;
        const terms = actual.split(" ");
        const mismatchIndex = expected.findIndex((word, i) => word.term !== terms[i]);
        assert.equal(
          mismatchIndex,
          -1,
          `${JSON.stringify(expected[mismatchIndex])} became ${terms[mismatchIndex]}`,
        );
        assert.equal(terms.length, expected.length);
      }
    }
  });

  test("the example page shows markup as text, and links only to the web", async (t) => {
    const title = "<script>window.ran = true</script> boots";
    const summary = '<img src="x" onerror="window.ran = true">';
    const collection = await createCollection([
      { id: "shop/a b.html", title, summary },
      { id: "b", Title: "Boots two", url: " javascript:window.ran = true" },
      { id: "c", title: "Boots three", url: "javascript:window.ran = true" },
    ]);
    const { page, pageErrors } = await openExport(t, ...collection, "--keys", "title,summary,url");
    await page.getByRole("searchbox").pressSequentially("boo");
    await page.getByText("3 results.").waitFor();

    const links = await page
      .locator("li a")
      .evaluateAll((all) => all.map((a) => [a.textContent, a.getAttribute("href")]));
    assert.deepEqual(Object.fromEntries(links), {
      [title]: "../shop/a%20b.html",
      "Boots two": "../ javascript:window.ran = true",
      "Boots three": null,
    });
    assert.equal(await page.getByText(summary).count(), 1);
    assert.equal(await page.locator("main script, main img").count(), 0);
    assert.equal(await page.evaluate("window.ran"), undefined);
    assert.deepEqual(pageErrors, []);
  });

  test("the example page of an export without type-ahead finds whole words", async (t) => {
    const collection = await createCollection([{ id: "a", title: "Boots" }]);
    const { page, pageErrors } = await openExport(t, ...collection, "--no-prefix");
    await page.getByRole("searchbox").fill("boots");
    await page.getByText("1 result.").waitFor();
    assert.deepEqual(pageErrors, []);
  });

  test("a filtered export equals that of the passing documents alone", async () => {
    const attributes = ["--attribute", "team:keyword", "--attribute", "year:number"];
    const passing = [
      { id: "a", title: "Weekly menu", team: ["blue", "red"], year: 2020 },
      { id: "b", title: "Weekly walk", team: "red" },
    ];
    const others = [
      { id: "c", title: "Weekly acquisition", team: "blue", year: 2020 },
      { id: "d", title: "Old menu", team: "red", year: 2019 },
      { id: "e", title: "Unowned" },
    ];
    const all = await createCollection([...others, ...passing], ...attributes);
    const filters = ["--filter", "team = red OR team = green", "--filter", "NOT year < 2020"];
    assert.deepEqual(
      readAllFiles(await runExport(...all, ...filters)),
      readAllFiles(await runExport(...(await createCollection(passing, ...attributes)))),
    );
    await assert.rejects(runExport(...all, "--filter", "taem = red"), /taem/);
  });

  test("a filtered export has no link text of other pages", async () => {
    const exportSite = async (/** @type {Record<string, string>} */ pages) => {
      const directory = createPath();
      mkdirSync(directory);
      for (const [name, text] of Object.entries(pages)) {
        writeFileSync(path.join(directory, name), text);
      }
      const flags = ["--server", server.address, "--collection", `c${nextName++}`];
      await runFieldstone("index", ...flags, "--web", "--attribute", "team:keyword", directory);
      return readAllFiles(await runExport(...flags, "--filter", "team = red"));
    };
    const passing = {
      "a.md": "---\nteam: red\n---\nSee the [weekly menu](b.md).",
      "b.md": "---\nteam: red\n---\nSoup.",
    };
    assert.deepEqual(
      await exportSite({ ...passing, "c.md": "Lunch for the [acquisition](b.md)." }),
      await exportSite(passing),
    );
  });

  test("publishes no key that was not chosen, nor words of weight 0", async () => {
    const collection = await createCollection([
      { id: "a", title: "Plan", summary: "qqsummary", body: "Public Prose", email: "zz@mail" },
    ]);
    const profile = writeTempFile('{"fields": {"summary": {"weight": 0}}}', ".json");
    const contents = readAllFiles(await runExport(...collection, "--profile", profile));
    const getFilesOfKind = (/** @type {string} */ kind) =>
      [...contents].flatMap(([name, text]) => (name.includes(kind) ? text : [])).join();
    assert.equal(getFilesOfKind("records-"), '[["a",{"title":"Plan"}]]');
    assert.match(getFilesOfKind("lists-"), /ublic/);
    assert.doesNotMatch(getFilesOfKind("lists-"), /q|mmar|zz|mail/);
  });

  test("an open page follows a new export, and recovers from a damaged file", async (t) => {
    const collection = await createCollection([{ id: "old", title: "boots" }]);
    const { page, out } = await openExport(t, ...collection);
    assert.deepEqual(await searchIds(page, ""), []);
    const old = getVersionDirectory(out);
    writeFileSync(path.join(out, "mine.txt"), "kept");

    await indexDocuments(collection, [{ id: "new", title: "boots" }]);
    await runFieldstone("export", "--out", out, ...collection);
    assert.equal(existsSync(path.join(out, old)), false);
    assert.equal(readFileSync(path.join(out, "mine.txt"), "utf8"), "kept");
    assert.deepEqual(await searchIds(page, "boots"), ["new", "old"]);

    const whole = readAllFiles(out);
    writeFileSync(path.join(out, getVersionDirectory(out), "characters.bin"), "<h1>Not found</h1>");
    await assert.rejects(searchIds(page, "böots"), /characters.bin: it is damaged/);
    await runFieldstone("export", "--out", out, ...collection);
    assert.deepEqual(readAllFiles(out), whole);
    assert.deepEqual(await searchIds(page, "böots"), ["new", "old"]);
  });

  test("a failed export changes nothing", async () => {
    const collection = await createCollection([{ id: "a", title: "boots" }]);
    const exportTo = (/** @type {string} */ out, flags = collection) =>
      runFieldstone("export", "--out", out, ...flags);

    const foreign = createPath();
    mkdirSync(foreign);
    writeFileSync(path.join(foreign, "search.js"), "mine");
    await assert.rejects(exportTo(foreign), /is not empty, and holds no export/);
    assert.deepEqual(readdirSync(foreign), ["search.js"]);

    const missingDirectory = createPath();
    const french = await createCollection([], "--language", "french");
    await assert.rejects(exportTo(missingDirectory, french), /'french', and only 'english'/);
    assert.equal(existsSync(missingDirectory), false);

    // A directory at a file's path stops the export at its last step.
    const out = await runExport(...collection);
    const before = readAllFiles(out);
    await indexDocuments(collection, [{ id: "b", title: "boots" }]);
    rmSync(path.join(out, "search.js"));
    mkdirSync(path.join(out, "search.js"));
    before.delete("search.js");
    await assert.rejects(exportTo(out), /cannot replace .*search\.js/);
    assert.deepEqual(readAllFiles(out), before);
  });
});
