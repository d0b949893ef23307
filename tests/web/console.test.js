import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { callRpc, upsert } from "./support/api.js";
import { launchBrowser, openPage } from "./support/browser.js";
import { startServer, createTempDirectory } from "./support/fieldstone.js";

const MARKUP = `<script>document.title="run"</script><img src=x onerror="document.title='run'">`;

const BIRDS = [
  { id: "titled", title: "Grey heron", body: "It stands in the shallows for hours on end." },
  { id: "repeats", title: "Marshes", body: "😀 Heron upon heron upon heron upon heron." },
  { id: "passing", title: "The river", body: "Otters fish here, and sometimes a grey heron does." },
  { id: "otter", title: "Otters", body: "They sleep in holts by the river." },
  { id: MARKUP, title: `Markup ${MARKUP}`, body: `${MARKUP} markup` },
];

describe("the console", () => {
  /** @type {Awaited<ReturnType<typeof startServer>>} */
  let server;
  /** @type {import("playwright-core").Browser} */
  let browser;
  /** @type {import("playwright-core").Page} */
  let page;
  /** @type {string[]} */
  let pageErrors;

  before(async () => {
    server = await startServer("serve", "--data", createTempDirectory(), "--shards", "2");
    browser = await launchBrowser();
    await upsert(server, "birds", BIRDS);
    const schema = {
      textFields: [{ name: "dish" }, { name: "steps" }],
      attributes: [{ name: "minutes", type: "ATTRIBUTE_TYPE_NUMBER" }],
    };
    await callRpc(server, "CreateCollection", { collection: { name: "recipes", schema } });
    const soups = Array.from({ length: 12 }, (_, n) => ({
      id: `soup-${n}`,
      dish: "Soup",
      minutes: n,
    }));
    await upsert(server, "recipes", soups);
    await callRpc(server, "CreateCollection", { collection: { name: "unfilled" } });
  });
  after(() => Promise.all([browser.close(), server.stop()]));
  afterEach(async () => {
    await page.close();
    assert.deepEqual(pageErrors, []);
  });

  const waitForResults = () =>
    page.waitForSelector('#results[aria-busy="false"]', { state: "attached" });

  /** @type {(query: string, options?: Parameters<typeof openPage>[2], url?: string) => Promise<unknown>} */
  const visit = async (query, options, url = server.url) => {
    ({ page, pageErrors } = await openPage(browser, url + query, options));
    return waitForResults();
  };

  async function getShownIds(side = "tuned") {
    await waitForResults();
    return page.locator(`#${side} .hit`).evaluateAll((hits) => hits.map((hit) => hit.dataset.id));
  }

  /** @param {object} request */
  async function searchOnServer(request) {
    const { hits } = await callRpc(server, "Search", {
      collection: "birds",
      prefix: true,
      explain: true,
      ...request,
    });
    return /** @type {import("../../broker/http/console/messages.js").Hit[]} */ (hits);
  }

  /** @type {(role: "slider" | "spinbutton" | "button" | "combobox", name: string) => import("playwright-core").Locator} */
  const getControl = (role, name) => page.getByRole(role, { name, exact: true });

  test("searches as one types, and marks the words", async () => {
    await visit("");
    assert.equal((await getShownIds()).length, BIRDS.length);
    await page.keyboard.type("grey her");
    assert.deepEqual(
      await getShownIds(),
      (await searchOnServer({ query: "grey her" })).map(({ id }) => id),
    );
    assert.deepEqual(await page.locator('[data-id="repeats"] mark').allTextContents(), [
      "Heron",
      "heron",
      "heron",
      "heron",
    ]);
    await page.reload();
    assert.equal((await getShownIds()).length, 3);
    await page.getByText("Enter finishes the last word").waitFor();
    await page.getByLabel("Query").press("Enter");
    assert.deepEqual(await getShownIds(), ["titled", "passing"]);

    await page.getByLabel("Query").fill("otetrs ");
    await getControl("button", "otters").click();
    assert.deepEqual(await getShownIds(), ["otter", "passing"]);
  });

  test("shows the last query's results when an earlier response is late", async () => {
    await visit("");
    /** @type {(value?: unknown) => void} */
    let release = () => {};
    const released = new Promise((resolve) => (release = resolve));
    await page.route(/MultiSearch/, (route) => released.then(() => route.continue()), { times: 1 });
    await Promise.all([page.waitForRequest(/MultiSearch/), page.getByLabel("Query").fill("heron")]);
    await page.getByLabel("Query").fill("holts");
    assert.deepEqual(await getShownIds(), ["otter"]);
    release();
    await setTimeout(300);
    assert.deepEqual(await getShownIds(), ["otter"]);
  });

  test("draws each contribution to scale, and gives its numbers", async () => {
    await visit("?q=grey+heron");
    const hits = await searchOnServer({ query: "grey heron" });
    const barWidth = (await page.locator(".bar").first().boundingBox())?.width ?? 0;
    for (const { id, explanation } of hits) {
      const parts = [
        ...(explanation.terms ?? []).map((term) => term.contribution),
        explanation.titleBonus ?? 0,
      ].filter((part) => part > 0);
      const widths = await page
        .locator(`[data-id="${id}"] .group`)
        .evaluateAll((groups) => groups.map((group) => group.getBoundingClientRect().width));
      assert.equal(widths.length, parts.length);
      parts.forEach((part, i) =>
        assert.ok(Math.abs(widths[i] - (barWidth * part) / hits[0].explanation.score) < 1),
      );
    }
    const { idf, contribution } = (hits[0].explanation.terms ?? [])[0];
    assert.equal(
      await page.locator(".piece").first().getAttribute("title"),
      `grey in title: ${contribution.toFixed(3)}`,
    );
    await page.locator(".numbers > summary").first().click();
    assert.ok((await page.locator(".numbers table").innerText()).includes(`idf ${idf.toFixed(3)}`));
  });

  test("explains a document that is no hit", async () => {
    await visit("?q=%2Bheron");
    await page.getByLabel("Document id").fill("otter");
    await page.keyboard.press("Enter");
    assert.match(await page.locator("#explained .notice").innerText(), /No match: .*heron/);
  });

  test("keeps a document's markup as text", async () => {
    await visit("?q=markup");
    await page.locator(".numbers > summary").click();
    await page.getByText("Stored document").click();
    assert.equal(JSON.parse(await page.locator(".hit pre").innerText()).id, MARKUP);
    assert.equal(await page.locator(".hit h3").textContent(), `Markup ${MARKUP}`);
    assert.equal(await page.locator(".hit .id").textContent(), MARKUP);
    assert.match(await page.locator(".passage").innerText(), /<\/script><img src=x/);
    assert.equal(await page.locator("main :is(script, img)").count(), 0);
    assert.equal(await page.title(), "Fieldstone");
  });

  test("re-ranks as the sliders move, beside a baseline", async () => {
    await visit("?q=heron&baseline=default");
    assert.deepEqual(await getShownIds(), ["titled", "repeats", "passing"]);
    const curve = () => page.locator("#curve .tuned").getAttribute("points");
    const firstCurve = await curve();

    await getControl("slider", "Title bonus").press("Home");
    await getControl("spinbutton", "title weight").fill("0.01");
    await getControl("slider", "k1").press("End");
    assert.deepEqual(await getShownIds(), ["repeats", "passing", "titled"]);
    assert.deepEqual(await getShownIds("baseline"), ["titled", "repeats", "passing"]);
    assert.deepEqual(await page.locator("#tuned .move").allTextContents(), ["▲1", "▲1", "▼2"]);
    assert.notEqual(await curve(), firstCurve);

    await getControl("spinbutton", "title weight").fill("0");
    await waitForResults();
    assert.deepEqual(await page.locator("#baseline .move").allTextContents(), ["out", "→1", "→2"]);
    await getControl("spinbutton", "b").fill("7");
    assert.deepEqual(await getShownIds(), []);
    assert.match(await page.getByRole("alert").innerText(), /b is 7/);
    await getControl("button", "Reset").click();
    assert.deepEqual(await getShownIds(), ["titled", "repeats", "passing"]);
  });

  test("offers only profiles and scorers that the server has, and shows its scores", async () => {
    await visit("?q=grey+heron");
    for (const [list, key] of [
      ["Profile", "profileName"],
      ["Scorer", "scorer"],
    ]) {
      const select = page.getByRole("combobox", { name: new RegExp(`^${list}`) });
      const names = (await select.locator("option").allTextContents()).filter(
        (name) => !name.includes(" "),
      );
      assert.equal(names.length, 4);
      for (const name of names) {
        await select.selectOption(name);
        await waitForResults();
        const hits = await searchOnServer({ query: "grey heron", [key]: name });
        assert.deepEqual(
          await page.locator(".score").allTextContents(),
          hits.map(({ explanation }) => explanation.score.toFixed(3)),
        );
      }
      await select.selectOption({ index: 0 });
      await waitForResults();
    }
  });

  test("copies and saves a profile", async () => {
    await visit("?collection=recipes", { permissions: ["clipboard-read", "clipboard-write"] });
    await getControl("spinbutton", "dish weight").fill("3.5");
    await getControl("button", "Copy").click();
    await page.getByText("Copied").waitFor();
    const copied = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
    assert.equal(copied.fields.dish.weight, 3.5);

    await page.getByPlaceholder("Profile name").fill("mine");
    await getControl("button", "Save").click();
    await getControl("button", "Replace").waitFor();
    assert.deepEqual(
      (await callRpc(server, "GetCollection", { name: "recipes" })).collection.profiles,
      { mine: copied },
    );
    await waitForResults();
    await page.reload();
    assert.equal(await getControl("spinbutton", "dish weight").inputValue(), "3.5");

    const saveProfiles = { mine: { fields: { dish: { weight: 9 } } } };
    await callRpc(server, "UpdateCollection", { name: "recipes", saveProfiles });
    await page.getByLabel("Query").fill("soup");
    await waitForResults();
    assert.equal(await getControl("spinbutton", "dish weight").inputValue(), "9");
  });

  test("fits any schema, and a narrow screen", async () => {
    await visit("?q=soup&baseline=site", { viewport: { width: 340, height: 700 } });
    await getControl("combobox", "Collection").selectOption("recipes");
    assert.equal((await getShownIds()).length, 10);
    assert.deepEqual(await page.locator("#legend li").allTextContents(), ["dish", "steps"]);
    await getControl("button", "Show more").click();
    assert.equal((await getShownIds()).length, 12);
    await page.getByLabel("Filter").fill("minutes < 2");
    assert.deepEqual(await getShownIds(), ["soup-0", "soup-1"]);
    await page.locator(".numbers > summary").first().click();
    await page.locator(".numbers table").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);

    await getControl("combobox", "Collection").selectOption("unfilled");
    await waitForResults();
    assert.match(await page.locator("#summary").innerText(), /^0 matches/);
  });

  test("works by keyboard", async () => {
    await visit("?q=heron");
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await page.locator('[data-id="repeats"] table').waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type("marshes");
    assert.deepEqual(await getShownIds(), ["repeats"]);
    assert.equal(await page.locator(".numbers[open]").count(), 1);
  });

  test("warns of a shard that is down", async (t) => {
    const shards = await Promise.all(
      [0, 1].map(() => startServer("shard", "--data", createTempDirectory())),
    );
    const broker = await startServer(
      "broker",
      ...shards.flatMap(({ address }) => ["--shard", address]),
    );
    t.after(() => Promise.all([broker, ...shards].map((each) => each.stop())));
    await upsert(broker, "birds", BIRDS);
    await visit("?q=heron", {}, broker.url);
    await page.getByText("2 shards serving").waitFor();

    await shards[1].stop();
    await page.reload();
    await page.getByText(`Results are partial, without shard 1 (${shards[1].address})`).waitFor();
    await page.getByText("1 shard unreachable").click();
    await page.getByText("1 of 2").waitFor();
  });

  test("shows replicas, and warns of one that lags", async () => {
    await visit("");
    const replicas = [
      {
        address: "a:1",
        health: "REPLICA_HEALTH_LAGGING",
        writer: true,
        lagRecords: 1200,
        lagSeconds: 4.25,
      },
      { address: "b:1", health: "REPLICA_HEALTH_UNREACHABLE", error: "no answer" },
    ];
    await page.route(/GetStatus/, (route) =>
      route.fulfill({ json: { shards: [{ name: "shard 0", replicas }] } }),
    );
    await page.route(/MultiSearch/, (route) =>
      route.fulfill({ json: { results: [{ response: { lagging: ["shard 0"] } }] } }),
    );
    await page.reload();
    await page.getByText("Recent writes may be missing from shard 0").waitFor();
    await page.getByText("1 shard degraded").click();
    assert.match(
      await page.getByRole("row", { name: /writer/ }).innerText(),
      /lagging.*1,200\s+4.3 s/s,
    );
    await page.getByText("b:1: no answer").waitFor();
  });
});
