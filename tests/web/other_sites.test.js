import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { callRpc, upsert } from "./support/api.js";
import { launchBrowser, openPage } from "./support/browser.js";
import { startServer, createTempDirectory } from "./support/fieldstone.js";
import { serveDirectory } from "./support/site.js";

const DELETION = '{"name": "birds"}';

describe("a page of another origin", () => {
  /** @type {Awaited<ReturnType<typeof startServer>>} */
  let server;
  /** @type {Awaited<ReturnType<typeof serveDirectory>>} */
  let site;
  /** @type {import("playwright-core").Browser} */
  let browser;

  before(async () => {
    server = await startServer("serve", "--data", createTempDirectory());
    await upsert(server, "birds", [{ id: "a", title: "Heron" }]);
    const directory = createTempDirectory();
    // A form's field is sent as NAME=VALUE, which these two make into JSON.
    writeFileSync(
      path.join(directory, "index.html"),
      `<form method="post" enctype="text/plain" action="${server.url}v1/UpsertDocuments">
         <input name='{"collection": "forged", "documents": [{"fields": {"id": "' value='"}}]}' /><button>Post</button>
       </form>
       <a href="${server.url}">Console</a> <iframe src="${server.url}"></iframe>`,
    );
    site = await serveDirectory(directory);
    browser = await launchBrowser(["--host-resolver-rules=MAP rebound.test 127.0.0.1"]);
  });
  after(() => Promise.all([browser.close(), server.stop(), site.stop()]));

  async function assertNothingChanged() {
    const { collections } = await callRpc(server, "ListCollections");
    assert.deepEqual(
      collections.map((/** @type {{name: string}} */ { name }) => name),
      ["birds"],
    );
  }

  test("cannot call the API with fetch() or a form", async () => {
    const { page } = await openPage(browser, site.url);
    await page.evaluate(
      ([url, body]) =>
        Promise.allSettled([
          fetch(url, { method: "POST", body }),
          fetch(url, { method: "POST", body, mode: "no-cors" }),
          fetch(url, { method: "POST", body, mode: "no-cors", referrerPolicy: "no-referrer" }),
          fetch(url, { method: "POST", body, headers: { "Content-Type": "application/json" } }),
        ]),
      [`${server.url}v1/DeleteCollection`, DELETION],
    );
    const [posted] = await Promise.all([page.waitForResponse(/Upsert/), page.click("button")]);
    assert.equal(posted.status(), 403);
    await assertNothingChanged();
  });

  test("cannot call it through a rebound DNS name", async () => {
    const { page } = await openPage(browser, server.url.replace("127.0.0.1", "rebound.test"));
    assert.match(await page.innerText("body"), /'rebound.test'.*--http-host/);
    await assertNothingChanged();
  });

  test("cannot frame the console, but can link to it", async () => {
    const { page } = await openPage(browser, site.url);
    assert.equal(page.frames().length, 2);
    assert.equal(await page.frames()[1].locator("#search-view").count(), 0);
    await page.click("a");
    await page.getByRole("heading", { name: "Heron" }).waitFor();
  });

  test("cannot be reached from the console, which also runs no injected markup", async () => {
    const { page } = await openPage(browser, server.url);
    await assert.rejects(
      page.evaluate((url) => fetch(url, { mode: "no-cors" }), `${site.url}leak`),
    );
    assert.ok(!site.requests.includes("/leak"));
    await assert.rejects(
      page.evaluate(() => document.write("<b>")),
      /TrustedHTML/,
    );
  });
});
