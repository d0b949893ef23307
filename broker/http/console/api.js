/** @import { Collection, Responses } from "./messages.js" */
import { promptForKey, getAuthHeaders } from "./api_key.js";

/**
 * Calls an RPC. Rejects with the server's message.
 * @template {keyof Responses} Method
 * @param {Method} method
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Responses[Method]>}
 */
export async function callRpc(method, request, signal) {
  const response = await fetch(`v1/${method}?timeout=30s`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...getAuthHeaders() },
    body: JSON.stringify(request),
    signal,
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) promptForKey();
  const body = await response.json().catch(() => undefined);
  throw new Error(body?.error?.message ?? `HTTP status ${response.status}`);
}

/**
 * Runs searches together, and rejects if any fails.
 * @param {object[]} searches
 * @param {AbortSignal} signal
 */
export async function searchAll(searches, signal) {
  const { results } = await callRpc("MultiSearch", { searches }, signal);
  return results.map((result) => {
    if ("error" in result) throw new Error(result.error.message);
    return result.response;
  });
}

export async function listCollections() {
  /** @type {Collection[]} */
  const collections = [];
  let pageToken = "";
  do {
    const page = await callRpc("ListCollections", { pageToken });
    collections.push(...(page.collections ?? []));
    pageToken = page.nextPageToken ?? "";
  } while (pageToken);
  return collections;
}
