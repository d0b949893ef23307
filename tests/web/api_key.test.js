import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { sendRequest } from "./support/api.js";
import { launchBrowser, openPage } from "./support/browser.js";
import { runFieldstone, startServer, createTempDirectory } from "./support/fieldstone.js";

test("the console asks for a key, uses it and forgets it", async (context) => {
  const keys = path.join(createTempDirectory(), "keys");
  const key = (
    await runFieldstone("key", "create", "me", "--keys", keys, "--scope", "write")
  ).trim();
  const server = await startServer("serve", "--data", createTempDirectory(), "--keys", keys);
  context.after(server.stop);
  const browser = await launchBrowser();
  context.after(() => browser.close());
  const documents = [{ fields: { id: "a", title: "Grey heron" } }];
  const body = JSON.stringify({ documents, waitUntilSearchable: true });
  const headers = { Authorization: `Bearer ${key}` };
  assert.equal(
    (await sendRequest(`${server.url}v1/UpsertDocuments`, body, { headers })).status,
    200,
  );

  const { page } = await openPage(browser, server.url);
  /** @param {string} text */
  const enter = async (text) => {
    await page.getByLabel("API key").fill(text);
    await page.getByRole("button", { name: "Use key" }).click();
  };
  await enter("fsk_wrong");
  await page.locator("#notices", { hasText: "unknown here" }).waitFor();
  await enter(key);
  await page.getByText("Grey heron").first().waitFor();
  assert.ok(await page.getByLabel("API key").isHidden());
  assert.ok(!page.url().includes(key));

  await page.getByRole("button", { name: "Forget key" }).click();
  await page.getByLabel("API key").waitFor();
  assert.equal(await page.getByText("Grey heron").count(), 0);
});
