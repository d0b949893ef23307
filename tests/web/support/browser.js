import { existsSync } from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

/**
 * Starts the Chromium that CHROMIUM names, or else the one on PATH.
 * @param {string[]} flags
 */
export function launchBrowser(flags = []) {
  const executablePath =
    process.env.CHROMIUM ??
    (process.env.PATH ?? "")
      .split(path.delimiter)
      .map((directory) => path.join(directory, "chromium"))
      .find(existsSync);
  if (!executablePath) throw new Error("install chromium, or set CHROMIUM to its path");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...flags] });
}

/**
 * Opens `url` with empty storage. `pageErrors` collects uncaught exceptions and logged errors,
 * which include failed requests and breaches of a Content-Security-Policy.
 * @param {import("playwright-core").Browser} browser
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function openPage(browser, url, options) {
  const page = await browser.newPage(options);
  /** @type {string[]} */
  const pageErrors = [];
  page.on("pageerror", (error) => pageErrors.push(String(error)));
  page.on("console", (message) => {
    if (message.type() === "error") pageErrors.push(message.text());
  });
  await page.goto(url);
  return { page, pageErrors };
}
