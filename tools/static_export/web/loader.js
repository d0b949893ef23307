// Fieldstone's search for static sites. search.d.ts describes it.
//
// Browsers may cache this file across exports. So it only reads the version directory from the
// manifest, and loads the engine from there, where it matches the data.

/** @typedef {Promise<{directory: string, search: typeof search}>} EnginePromise */

/** @type {EnginePromise | undefined} */
let currentEngine;

/** @returns {EnginePromise} */
async function loadEngine() {
  const url = new URL("fieldstone-export.json", import.meta.url);
  const response = await fetch(url, { cache: "no-cache" });
  if (!response.ok) throw new Error(`cannot load ${url}: HTTP ${response.status}`);
  const manifest = await response.json();
  const { Engine } = await import(new URL(`${manifest.folder}/engine.js`, url).href);
  const engine = new Engine(manifest);
  return { directory: manifest.folder, search: engine.search.bind(engine) };
}

function getEngine() {
  return (currentEngine ??= loadEngine().catch((error) => {
    currentEngine = undefined;
    throw error;
  }));
}

/** @type {typeof import("./search.js").preload} */
export async function preload() {
  await getEngine();
}

/** @type {typeof import("./search.js").search} */
export async function search(query, options) {
  const enginePromise = getEngine();
  const engine = await enginePromise;
  try {
    return await engine.search(query, options);
  } catch (error) {
    if (error instanceof RangeError) throw error;
    // The site may have been exported again since this page was opened.
    const latest = currentEngine === enginePromise ? await loadEngine() : await getEngine();
    if (latest.directory === engine.directory) throw error;
    currentEngine = Promise.resolve(latest);
    return latest.search(query, options);
  }
}
