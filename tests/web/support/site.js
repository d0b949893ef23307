import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import path from "node:path";

/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".json": "application/json" };

/**
 * Serves `directory` as a static host would, on a free port. `url` ends in a slash, and `requests`
 * lists the paths that were asked for.
 * @param {string} directory
 */
export async function serveDirectory(directory) {
  /** @type {string[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    requests.push(pathname);
    const file = path.join(directory, pathname.replace(/\/$/, "/index.html"));
    const body = await readFile(file).catch(() => undefined);
    // Browsers always request an icon, and log an error if there is none.
    const missing = pathname === "/favicon.ico" ? 204 : 404;
    const type = TYPES[path.extname(file)] ?? "application/octet-stream";
    response.writeHead(body ? 200 : missing, { "Content-Type": type }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${port}/`,
    requests,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
