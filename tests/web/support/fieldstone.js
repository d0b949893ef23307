import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const PROGRAM = process.env.FIELDSTONE_PROGRAM ?? path.join(ROOT, "build/release/fieldstone");

/** Creates a directory that is removed when the process exits. */
export function createTempDirectory() {
  const directory = mkdtempSync(path.join(tmpdir(), "fieldstone-"));
  process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/**
 * Runs a command to its end and returns its output. Rejects if it fails.
 * @param {...string} args
 */
export async function runFieldstone(...args) {
  return (await promisify(execFile)(PROGRAM, args, { maxBuffer: Infinity })).stdout;
}

/**
 * Starts `serve`, `broker` or `shard` on free ports. `url` is the console's, where there is one.
 * @param {...string} args
 */
export async function startServer(...args) {
  const child = spawn(PROGRAM, [...args, "--listen", "127.0.0.1:0"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const ended = once(child, "close");
  let log = "";
  /** @type {string} */
  const address = await new Promise((resolve, reject) => {
    ended.then(() => reject(new Error(`the server ended:\n${log}`)), reject);
    child.stderr.setEncoding("utf8").on("data", (text) => {
      log += text;
      const found = /listening on (\S+)\n/.exec(log);
      if (found) resolve(found[1]);
    });
  });
  return {
    address,
    url: /http:\/\/\S+/.exec(log)?.[0] ?? "",
    /** @param {NodeJS.Signals} name */
    signal: (name) => child.kill(name),
    /** Returns the exit status. */
    async stop() {
      child.kill();
      return (await ended)[0];
    },
  };
}
