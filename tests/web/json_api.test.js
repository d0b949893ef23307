import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";
import { callRpc, openRequest, sendRequest, upsert } from "./support/api.js";
import { runFieldstone, ROOT, startServer, createTempDirectory } from "./support/fieldstone.js";

const MIB = 1 << 20;

/**
 * @param {{status?: number, body: string}} response
 * @param {number} status
 * @param {RegExp} cause
 */
function assertError(response, status, cause) {
  assert.match(JSON.parse(response.body).error.message, cause);
  assert.equal(response.status, status);
}

/** @param {string} body */
function parseLines(body) {
  return body
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** @type {(depth: number, wrap: (inner: object) => object, core: object) => object} */
const nest = (depth, wrap, core) => (depth === 0 ? core : wrap(nest(depth - 1, wrap, core)));

describe("the JSON API", () => {
  /** @type {Awaited<ReturnType<typeof startServer>>} */
  let server;
  /** @type {(method: string, body?: string | Buffer, options?: Parameters<typeof sendRequest>[2]) => ReturnType<typeof sendRequest>} */
  const post = (method, body, options) => sendRequest(`${server.url}v1/${method}`, body, options);

  before(async () => {
    server = await startServer(
      "serve",
      "--data",
      createTempDirectory(),
      "--shards",
      "2",
      "--http-host",
      "Search.test",
    );
    await upsert(server, "default", [
      { id: "a", title: "Grey heron", body: "A heron waits by the river." },
      { id: "b", title: "Rivers", body: "Otters, and now and then a heron." },
    ]);
  });
  after(() => server.stop());

  test("has a route for every RPC of the protos", async () => {
    const directory = path.join(ROOT, "proto/fieldstone/v1");
    const protos = readdirSync(directory).map((name) =>
      readFileSync(path.join(directory, name), "utf8"),
    );
    const rpcs = [...protos.join("").matchAll(/^ +rpc (\w+)/gm)].map(([, name]) => `/v1/${name}`);
    /** @type {{routes: {path: string}[]}} */
    const { routes } = JSON.parse((await post("", "", { method: "GET" })).body);
    assert.ok(rpcs.length > 20);
    assert.equal(new Set(rpcs).size, rpcs.length, "two services share a method's name");
    assert.deepEqual(routes.map((route) => route.path).sort(), rpcs.sort());
    for (const rpc of rpcs) assertError(await post(path.basename(rpc), '{"x": 1}'), 400, /key 'x'/);
  });

  test("ranks as gRPC does, whatever the Content-Type and the path's case", async () => {
    const headers = { "Content-Type": "application/x-www-form-urlencoded" };
    const { hits } = JSON.parse((await post("search", '{"query":"heron"}', { headers })).body);
    const printed = JSON.parse(
      await runFieldstone("search", "--server", server.address, "--json", "heron"),
    );
    const scores = (/** @type {{id: string, score: number}[]} */ list) =>
      list.map(({ id, score }) => [id, score]);
    assert.equal(hits.length, 2);
    assert.deepEqual(scores(hits), scores(printed.hits));
  });

  test("takes no body for {}, a byte-order mark, and keys as the protos spell them", async () => {
    assert.equal(JSON.parse((await post("GetStatus")).body).shards.length, 2);
    assert.equal((await post("GetStatus", "\uFEFF{}\r\n")).status, 200);
    assert.equal(
      (await callRpc(server, "Search", { query: "heron", page_size: 1 })).hits.length,
      1,
    );
  });

  test("reads a number in each spelling that proto3 JSON allows", async () => {
    for (const one of ["1", '"1"', "1.0", "1e0", '"1e0"']) {
      const body = `{"query": "heron", "pageSize": ${one}, "overrides": {"b": ${one}}}`;
      assert.equal(JSON.parse((await post("Search", body)).body).hits.length, 1, one);
    }
  });

  test("stores `fields` in their order, and with every digit of a 64-bit integer", async () => {
    const json = '{"z":1.5,"id":9007199254740993,"a":[18446744073709551615]}';
    await post("UpsertDocuments", `{"collection": "digits", "documents": [{"fields": ${json}}]}`);
    const request = { collection: "digits", id: "9007199254740993", view: "DOCUMENT_VIEW_JSON" };
    assert.equal((await callRpc(server, "GetDocument", request)).document.json, json);
  });

  test("gives each call the form of document that it asks for, with every digit", async () => {
    const collection = "forms";
    const json = '{"z":18446744073709551615,\n"id":"a","title":"tern"}';
    await callRpc(server, "UpsertDocuments", {
      collection,
      waitUntilSearchable: true,
      documents: [{ json }],
    });
    const asFields = `"fields":${json.replace("\n", "")}`;
    const asJson = `"json":${JSON.stringify(json)}`;
    const search = { collection, query: "tern" };
    const [fields, raw] = [{ view: "DOCUMENT_VIEW_FIELDS" }, { view: "DOCUMENT_VIEW_JSON" }];
    /** @type {[string, object, ...string[]][]} */
    const cases = [
      ["GetDocument", { collection, id: "a" }, asFields],
      ["GetDocument?timeout=20s", { collection, id: "a" }, asFields],
      ["GetDocument", { collection, id: "a", ...raw }, asJson],
      ["DumpDocuments", { collection }, asFields],
      ["Search", { ...search, ...fields }, asFields],
      ["Search", { ...search, keys: ["title"] }, '"fields":{"title":"tern"}'],
      ["MultiSearch", { searches: [search, { ...search, ...fields }] }, asFields],
      [
        "MultiSearch",
        { searches: [fields, raw].map((view) => ({ ...search, ...view })) },
        asFields,
        asJson,
      ],
    ];
    for (const [rpc, request, ...parts] of cases) {
      const { body } = await post(rpc, JSON.stringify(request));
      for (const part of parts) assert.ok(body.includes(part), `${rpc}: ${body}`);
    }
    assert.equal((await callRpc(server, "Search", search)).hits[0].document, undefined);
    assertError(await post("GetDocument", '{"collection": "forms", "id": "b"}'), 404, /'b'/);
  });

  test("returns documents as they were written, down to the deepest allowed", async () => {
    const deep = nest(28, (a) => ({ a }), { end: 1 });
    const fields = {
      id: "odd",
      none: null,
      empty: [],
      blank: {},
      text: '"\0\n😀',
      rows: [[1.5], []],
      deep,
    };
    await upsert(server, "odd", [fields]);
    const { document } = await callRpc(server, "GetDocument", { collection: "odd", id: "odd" });
    assert.deepEqual(document.fields, fields);
  });

  test("names the cause of each bad request", async () => {
    const filter = (/** @type {number} */ depth) =>
      JSON.stringify({
        filter: nest(depth, (part) => ({ allOf: { filters: [part] } }), { text: "a = 1" }),
      });
    const tooDeep = JSON.stringify({ documents: [{ fields: nest(30, (a) => ({ a }), {}) }] });
    /** @type {[string, string | Buffer, number, RegExp][]} */
    const cases = [
      ["Search", "query=x", 400, /not one JSON object.*'query=x'/],
      ["Search", "{query: 'x'}", 400, /not one JSON object/],
      ["Search", '{"query": "x"} {}', 400, /not one JSON object/],
      ["Search", Buffer.from('{"query": "\xff"}', "latin1"), 400, /UTF-8/],
      ["Search", "[]", 400, /the request must be an object/],
      ["Search", '{"qeury": null}', 400, /unknown key 'qeury': use collection, query, /],
      ["Search", '{"pageSize": 1, "page_size": 2}', 400, /'page_size' twice/],
      ["Search", '{"query": 7}', 400, /^query must be a string/],
      ["Search", '{"explain": "yes"}', 400, /^explain must be true or false/],
      ["Search", '{"keys": "title"}', 400, /^keys must be an array/],
      ["Search", '{"view": "json"}', 400, /^view must be one of .*DOCUMENT_VIEW_JSON/],
      ["Search", '{"pageSize": 1.5}', 400, /^pageSize must be a whole number from -2147483648 to/],
      ["Search", '{"pageSize": 4294967297}', 400, /^pageSize must be a whole number/],
      ["Search", '{"pageSize": "ten"}', 400, /^pageSize must be a whole number/],
      ["Search", '{"profile": {"k1": "1e999"}}', 400, /^profile.k1 must be a number/],
      ["DeleteDocuments", '{"ifVersions": {"a": -1}}', 400, /^ifVersions\['a'\] must be a whole/],
      ["DeleteDocuments", '{"ifVersions": {"a": 1e18}}', 400, /must be a whole number from 0/],
      [
        "DeleteDocuments",
        '{"ifVersions": {"a": 1, "a": 2}}',
        400,
        /^ifVersions has the key 'a' tw/,
      ],
      ["UpsertDocuments", '{"documents": [{"fields": {}, "json": "{}"}]}', 400, /oneof/],
      ["Search", '{"pageSize": -1}', 400, /page_size/],
      ["Search", '{"profile": {}, "profileName": "site"}', 400, /oneof/],
      [
        "Search",
        '{"profile": {"fields": {"body": {"w": 1}}}}',
        400,
        /^profile.fields\['body'\] has/,
      ],
      ["MultiSearch", '{"searches": [{}, {"sort": [null]}]}', 400, /^searches\[1\].sort\[0\] must/],
      ["Search", filter(41), 400, /32/],
      ["Search", filter(43), 400, /nested 128 deep/],
      ["Search", "[".repeat(MIB) + "]".repeat(MIB), 400, /nested 128 deep/],
      ["UpsertDocuments", tooDeep, 400, /^documents\[0\].fields is nested more than 30 deep/],
      [
        "UpsertDocuments",
        `{"documents":[{"fields":{"a":[${"0,".repeat(2e6)}0]}}]}`,
        413,
        /JSON values/,
      ],
      ["Search?query=x", "", 400, /unknown parameter 'query'/],
      ["Search?timeout=soon", "", 400, /timeout is 'soon'/],
      ["Search", '{"collection": "absent"}', 404, /absent/],
      ["DumpDocuments", '{"collection": "absent"}', 404, /absent/],
      ["CreateCollection", '{"collection": {"name": "default"}}', 409, /default/],
      ["StreamUpsertDocuments", "\n", 400, /empty/],
      ["StreamUpsertDocuments", "{}\n".repeat(10_001), 413, /10000 lines/],
      ["Serch%ff", "", 404, /nothing at '\/v1\/Serch\\xff'/],
    ];
    for (const [method, body, status, cause] of cases)
      assertError(await post(method, body), status, cause);
    assertError(await post("Search", "", { method: "GET" }), 405, /takes POST/);
    assertError(
      await post("Search", "{}", { headers: { "Content-Encoding": "gzip" } }),
      400,
      /uncompressed/,
    );
  });

  test("rejects a large body, whether or not its length is declared", async () => {
    const declared = { "Content-Length": 64 * MIB + 1, Expect: "100-continue" };
    assertError(await post("Search", "", { headers: declared }), 413, /64 MiB/);
    const chunked = { "Transfer-Encoding": "chunked" };
    assertError(
      await post("Search", Buffer.alloc(64 * MIB + 1, " "), { headers: chunked }),
      413,
      /64 MiB/,
    );
  });

  test("streams as lines, in both directions", async () => {
    const lines = Array.from({ length: 30 }, (_, id) => {
      const documents = [{ fields: { id: `${id}`, padding: "x".repeat(100_000) } }];
      return JSON.stringify({ batch: { collection: "lines", documents } });
    });
    assertError(await post("StreamUpsertDocuments", `${lines[0]}\n\n{"x"`), 400, /^line 3: /);
    assertError(await post("GetCollection", '{"name": "lines"}'), 404, /lines/);

    const responses = parseLines((await post("StreamUpsertDocuments", lines.join("\r\n"))).body);
    assert.deepEqual(
      responses.map(({ batch }) => batch.results[0].id),
      lines.map((_, id) => `${id}`),
    );
    const dumped = parseLines((await post("DumpDocuments", '{"collection": "lines"}')).body);
    assert.ok(dumped.length > 1);
    assert.equal(dumped.flatMap(({ documents = [] }) => documents).length, lines.length);
    const progress = parseLines((await post("ReindexCollection", '{"name": "lines"}')).body);
    assert.equal(progress.at(-1).collection.name, "lines");
  });

  test("ends a stream that fails with its error, and without the last chunk", async () => {
    const batch = (/** @type {string} */ collection) =>
      JSON.stringify({ batch: { collection, documents: [{ json: '{"id":"1"}' }] } });
    const response = await openRequest(
      `${server.url}v1/StreamUpsertDocuments`,
      `${batch("fine")}\n${batch("not fine")}`,
    );
    let body = "";
    response.on("data", (part) => (body += part));
    await assert.rejects(once(response, "end"), /aborted/);
    const [first, last] = parseLines(body);
    assert.equal(first.batch.results[0].id, "1");
    assert.equal(last.error.status, "INVALID_ARGUMENT");
  });

  test("answers only its own origin and names", async () => {
    const { host, port } = new URL(server.url);
    /** @type {[Record<string, string>, number][]} */
    const cases = [
      [{ Origin: `http://${host}`, "Sec-Fetch-Site": "same-origin" }, 200],
      [{ Host: `LocalHost:${port}` }, 200],
      [{ Host: `[::1]:${port}` }, 200],
      [{ Host: "search.test", Origin: "https://search.test" }, 200],
      [{ Origin: "null" }, 403],
      [{ Origin: "http://127.0.0.1" }, 403],
      [{ "Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document" }, 403],
      [{ Host: `other.test:${port}`, Origin: `http://other.test:${port}` }, 403],
      [{ Host: "localhost.other.test" }, 403],
      [{ Host: "127.0.0.1.other.test" }, 403],
    ];
    for (const [headers, status] of cases) {
      assert.equal(
        (await post("GetStatus", "", { headers })).status,
        status,
        JSON.stringify(headers),
      );
    }
  });

  test("keeps a connection, and never parses a rejected body as a request", async () => {
    /** @type {(headers: string, body: string) => string} */
    const formatRequest = (headers, body) =>
      `POST /v1/Search HTTP/1.1\r\nHost: localhost\r\n${headers}Content-Length: ${body.length}\r\n\r\n${body}`;
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
    socket.write(
      formatRequest("Origin: http://other.test\r\n", formatRequest("", "{}")) +
        formatRequest("Connection: close\r\n", "[]"),
    );
    assert.deepEqual((await text(socket)).match(/HTTP\/1.1 \d+/g), [
      "HTTP/1.1 403",
      "HTTP/1.1 400",
    ]);
  });
});

describe("the HTTP port", () => {
  test("of a broker honors deadlines and shutdown while its shard hangs", async (t) => {
    const shard = await startServer("shard", "--data", createTempDirectory());
    t.after(() => shard.signal("SIGKILL"));
    const broker = await startServer("broker", "--shard", shard.address);
    t.after(() => broker.stop());
    await upsert(broker, "default", [{ id: "a", title: "Heron" }]);

    shard.signal("SIGSTOP");
    const waiting = sendRequest(`${broker.url}v1/Search`, '{"query": "heron"}');
    assertError(
      await sendRequest(`${broker.url}v1/GetDocument?timeout=300ms`, '{"id": "a"}'),
      504,
      /./,
    );
    const stopped = broker.stop();
    assertError(await waiting, 503, /stopping|shard/);
    assert.equal(await stopped, 0);
  });

  test("is on loopback, differs from server to server, and can be off", async (t) => {
    const flags = [[], [], ["--http", "off"]];
    const servers = await Promise.all(
      flags.map((more) => startServer("serve", "--data", createTempDirectory(), ...more)),
    );
    t.after(() => Promise.all(servers.map((server) => server.stop())));
    const [first, second, off] = servers.map(({ url }) => url);
    assert.match(first, /^http:\/\/127\.0\.0\.1:\d+\/$/);
    assert.notEqual(first, second);
    assert.equal(off, "");

    const serve = (/** @type {string[]} */ ...more) =>
      startServer("serve", "--data", createTempDirectory(), ...more).then((server) =>
        server.stop(),
      );
    await assert.rejects(serve("--http", new URL(first).host), /already in use.*--http/);
    await assert.rejects(serve("--http", "0.0.0.0:0"), /--allow-unauthenticated-remote-access/);
    await assert.rejects(serve("--http-host", "search.test:80"), /without a port/);
  });
});
