import assert from "node:assert/strict";
import { test } from "node:test";
import { callRpc, sendRequest } from "./support/api.js";
import { launchBrowser, openPage } from "./support/browser.js";
import { startServer, createTempDirectory } from "./support/fieldstone.js";

test("an integer attribute keeps its digits over HTTP and in the console", async (t) => {
  const server = await startServer("serve", "--data", createTempDirectory());
  t.after(() => server.stop());
  const schema = { attributes: [{ name: "account", type: "ATTRIBUTE_TYPE_INTEGER" }] };
  await callRpc(server, "CreateCollection", { collection: { name: "default", schema } });
  // As text, since JavaScript's own numbers would round.
  await sendRequest(
    `${server.url}v1/UpsertDocuments`,
    `{"waitUntilSearchable": true, "documents": [
      {"fields": {"id": "even", "title": "entry", "account": 9007199254740992}},
      {"fields": {"id": "odd", "title": "entry", "account": 9007199254740993}}]}`,
  );
  const filter = { comparison: { attribute: "account", values: ["9007199254740993"] } };
  const request = JSON.stringify({ query: "entry", filter, keys: ["account"] });
  const { body } = await sendRequest(`${server.url}v1/Search`, request);
  assert.deepEqual(body.match(/900719925474099\d/g), ["9007199254740993"]);

  const browser = await launchBrowser();
  t.after(() => browser.close());
  const query = new URLSearchParams({ q: "entry", filter: "account = 9007199254740993" });
  const { page, pageErrors } = await openPage(browser, `${server.url}?${query}`);
  await page.locator("#tuned .hit").first().waitFor();
  const ids = await page
    .locator("#tuned .hit")
    .evaluateAll((hits) => hits.map((h) => h.dataset.id));
  assert.deepEqual(ids, ["odd"]);
  assert.deepEqual(pageErrors, []);
});
