/**
 * Returns a function that fetches and inflates a file of this directory, and parses it with
 * `read`. Each file is fetched once, unless that fails.
 * @template T
 * @param {(inflated: Response) => Promise<T>} read
 */
export function createFileLoader(read) {
  /** @type {Map<string, Promise<T>>} */
  const files = new Map();
  const failed = new Set();

  /** @param {string} name */
  async function load(name) {
    const url = new URL(name, import.meta.url);
    try {
      // After a failure, the browser's cache may hold the bad response.
      const response = await fetch(url, { cache: failed.has(name) ? "reload" : "default" });
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const inflated = response.body?.pipeThrough(new DecompressionStream("deflate"));
      return await read(new Response(inflated)).catch((cause) => {
        throw new Error("it is damaged or truncated", { cause });
      });
    } catch (cause) {
      files.delete(name);
      failed.add(name);
      throw new Error(`cannot load ${url}: ${/** @type {Error} */ (cause).message}`, { cause });
    }
  }

  return (/** @type {string} */ name) => {
    const file = files.get(name) ?? load(name);
    files.set(name, file);
    return file;
  };
}
