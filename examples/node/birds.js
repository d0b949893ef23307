// Writes three documents to the collection birds-node, and searches them.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const COLLECTION = "birds-node";
const TIMEOUT_MS = 10_000;
const BIRDS = [
  { id: "heron", title: "Grey heron", body: "Stands still in shallow water, hunting fish." },
  { id: "osprey", title: "Osprey, the fish hawk", body: "Dives feet first." },
  { id: "swift", title: "Common swift", body: "Eats and sleeps on the wing." },
];

const api = grpc.loadPackageDefinition(
  protoLoader.loadSync(["fieldstone/v1/document.proto", "fieldstone/v1/search.proto"], {
    includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
    defaults: true,
    longs: String,
  }),
).fieldstone.v1;

function credentialsOf(caFile, key) {
  const metadata = new grpc.Metadata();
  metadata.set("authorization", `Bearer ${key}`);
  return grpc.credentials.combineChannelCredentials(
    grpc.credentials.createSsl(readFileSync(caFile)),
    grpc.credentials.createFromMetadataGenerator((_, done) => done(null, metadata)),
  );
}

function call(client, method, request) {
  return promisify(client[method]).call(client, request, { deadline: Date.now() + TIMEOUT_MS });
}

async function upsert(documents) {
  const { results } = await call(documents, "UpsertDocuments", {
    collection: COLLECTION,
    documents: BIRDS.map((bird) => ({ json: JSON.stringify(bird) })),
    // Makes it safe to send this request again.
    requestId: randomUUID(),
    waitUntilSearchable: true,
  });
  for (const { id, error } of results) {
    if (error) throw new Error(`${id} was refused: ${error.message}`);
  }
}

async function search(searcher, query) {
  const request = { collection: COLLECTION, query, view: "DOCUMENT_VIEW_JSON" };
  for (const { id, score, document } of (await call(searcher, "Search", request)).hits) {
    console.log(`${score.toFixed(3)} ${id}: ${JSON.parse(document.json).title}`);
  }
}

try {
  const [address, caFile, query] = process.argv.slice(2);
  const key = process.env.FIELDSTONE_API_KEY;
  if (query === undefined || !key) {
    throw new Error("usage: FIELDSTONE_API_KEY=KEY run HOST:PORT CA_FILE QUERY");
  }
  const credentials = credentialsOf(caFile, key);
  await upsert(new api.DocumentService(address, credentials));
  await search(new api.SearchService(address, credentials), query);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
