import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";

/**
 * Sends a request with any headers, which fetch() would not allow. The default method is POST.
 * @param {string} url
 * @param {string | Buffer} body
 * @param {import("node:http").RequestOptions} options
 * @returns {Promise<import("node:http").IncomingMessage>}
 */
export async function openRequest(url, body = "", options = {}) {
  const sent = request(url, { method: "POST", agent: false, ...options }).end(body);
  return (await once(sent, "response"))[0];
}

/** @param {Parameters<typeof openRequest>} args */
export async function sendRequest(...args) {
  const response = await openRequest(...args);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

/**
 * Calls an RPC that must succeed, and returns its response.
 * @param {{url: string}} server
 * @param {string} method
 * @param {object} message
 */
export async function callRpc({ url }, method, message = {}) {
  const { status, body } = await sendRequest(`${url}v1/${method}`, JSON.stringify(message));
  assert.equal(status, 200, body);
  return JSON.parse(body);
}

/**
 * Writes documents, and waits until searches see them.
 * @param {{url: string}} server
 * @param {string} collection
 * @param {object[]} objects
 */
export async function upsert(server, collection, objects) {
  const documents = objects.map((fields) => ({ fields }));
  const message = { collection, documents, waitUntilSearchable: true };
  for (const { error } of (await callRpc(server, "UpsertDocuments", message)).results) {
    assert.equal(error, undefined);
  }
}
