/** @import { ReplicaStatus, ShardStatus, Status } from "./messages.js" */
import { setChildren, getElement, html, createNotice, createRow, createTable } from "./dom.js";
import { formatBytes, formatCount, formatCountWithNoun, formatDecimal } from "./format.js";

const view = getElement("#cluster-view", HTMLElement);
const healthIndicator = getElement("#health", HTMLElement);

/** @typedef {{tone: "good" | "warning" | "bad", text: string}} Health */

/**
 * @param {ReplicaStatus} replica
 * @returns {Health}
 */
function getReplicaHealth(replica) {
  const text = replica.health.replace("REPLICA_HEALTH_", "").toLowerCase();
  return { text, tone: text === "serving" ? "good" : text === "unreachable" ? "bad" : "warning" };
}

/**
 * @param {ShardStatus} shard
 * @returns {Health}
 */
function getShardHealth({ error, writeError, replicas = [] }) {
  if (error) return { tone: "bad", text: "unreachable" };
  if (writeError) return { tone: "warning", text: "read-only" };
  const degraded = replicas.some((replica) => getReplicaHealth(replica).tone !== "good");
  return degraded ? { tone: "warning", text: "degraded" } : { tone: "good", text: "serving" };
}

/** @param {Health} state */
function createPill({ tone, text }) {
  return html("span", { class: `pill ${tone}` }, text);
}

/** @param {Health} state */
function showHealth({ tone, text }) {
  healthIndicator.className = `pill ${tone}`;
  setChildren(healthIndicator, text);
}

/** @param {Record<string, string>} stats */
function createStatList(stats) {
  const items = Object.entries(stats).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", {}, ...items);
}

/** @param {ReplicaStatus[]} replicas */
function createReplicaTable(replicas) {
  /** @type {(value: number | undefined, format: (value: number) => string) => string} */
  const formatOptional = (value, format) => (value === undefined ? "–" : format(value));
  return createTable(
    ["Replica", "State", "Documents", "Disk", "Position", "Records behind", "Lag"],
    replicas.map((replica) =>
      createRow(replica.address + (replica.writer ? " (writer)" : ""), [
        createPill(getReplicaHealth(replica)),
        formatOptional(replica.documents, formatCount),
        formatOptional(replica.diskBytes, formatBytes),
        formatOptional(replica.position, formatCount),
        formatOptional(replica.lagRecords, formatCount),
        formatOptional(replica.lagSeconds, (seconds) => `${formatDecimal(seconds, 1)} s`),
      ]),
    ),
  );
}

/** @param {ShardStatus} shard */
function createShardCard(shard) {
  const { name, error, writeError, staleSegments, replicas } = shard;
  const stats = {
    Documents: formatCount(shard.documents),
    Segments: formatCount(shard.segments),
    Disk: formatBytes(shard.diskBytes),
  };
  return html(
    "section",
    { class: `card shard ${replicas ? "wide" : ""}` },
    html("h3", {}, name, createPill(getShardHealth(shard))),
    error ? createNotice("bad", error) : createStatList(stats),
    writeError && createNotice("warning", writeError),
    staleSegments !== undefined &&
      html(
        "p",
        { class: "quiet" },
        `Rebuilding the bounds of ${formatCountWithNoun(staleSegments, "segment")}.`,
      ),
    replicas && createReplicaTable(replicas),
    ...(replicas ?? []).map(
      ({ address, error }) => error && createNotice("warning", `${address}: ${error}`),
    ),
  );
}

/** @param {Status} status */
export function showStatus({ documents, collections = [], shards = [] }) {
  const shardHealths = shards.map(getShardHealth);
  const findByTone = (/** @type {string} */ requestedTone) =>
    shardHealths.find(({ tone }) => tone === requestedTone);
  const { tone, text } = findByTone("bad") ?? findByTone("warning") ?? shardHealths[0];
  const matchingCount = shardHealths.filter((state) => state.text === text).length;
  showHealth({ tone, text: `${formatCountWithNoun(matchingCount, "shard")} ${text}` });

  const totals = createStatList({
    Documents: formatCount(documents),
    Collections: formatCount(collections.length),
    "Shards answering": `${shards.filter(({ error }) => !error).length} of ${shards.length}`,
    Disk: formatBytes(shards.reduce((sum, { diskBytes = 0 }) => sum + diskBytes, 0)),
  });
  const sizes = collections.map(({ name, documents }) => createRow(name, [formatCount(documents)]));
  setChildren(
    view,
    html("section", { class: "card totals", "aria-label": "Totals" }, totals),
    html("h2", {}, "Shards"),
    html("div", { class: "shards" }, ...shards.map(createShardCard)),
    html("h2", {}, "Collections"),
    html("section", { class: "card" }, createTable(["Name", "Documents"], sizes)),
  );
}

/** @param {string} getErrorMessage */
export function showStatusError(getErrorMessage) {
  showHealth({ tone: "bad", text: "No status" });
  setChildren(view, createNotice("bad", getErrorMessage));
}
