import { callRpc, listCollections } from "./api.js";
import { showStatusError, showStatus } from "./cluster_view.js";
import { getElement } from "./dom.js";
import { getErrorMessage } from "./format.js";
import { form } from "./search_form.js";
import { setCollections, showError } from "./search_view.js";

const POLL_INTERVAL_MS = 5000;

function showView() {
  const chosen = location.hash === "#cluster" ? "cluster" : "search";
  for (const view of ["search", "cluster"]) {
    getElement(`#${view}-view`, HTMLElement).hidden = view !== chosen;
    getElement(`#${view}-link`, HTMLElement).ariaCurrent = view === chosen ? "page" : null;
  }
}

/**
 * Runs `task` now, and POLL_INTERVAL_MS after each run ends, except while the page is hidden.
 * @param {() => Promise<void>} task
 */
async function poll(task) {
  await task();
  // Animation frames wait until the page is visible.
  setTimeout(() => requestAnimationFrame(() => poll(task)), POLL_INTERVAL_MS);
}

/**
 * "/" focuses the query, and the arrow keys move the focus from there through the hits.
 * @param {KeyboardEvent} event
 */
function handleNavigationKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping =
    event.target instanceof HTMLInputElement && /text|search|password/.test(event.target.type);
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    form.q.focus();
    form.q.select();
    return;
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const column = document.activeElement?.closest("#baseline") ?? document.querySelector("#tuned");
  const focusTargets = [form.q, ...(column?.querySelectorAll(".numbers > summary") ?? [])];
  const index = focusTargets.findIndex((target) => target === event.target);
  const next = step && index >= 0 && focusTargets[index + step];
  if (next instanceof HTMLElement) {
    event.preventDefault();
    next.focus();
  }
}

addEventListener("hashchange", showView);
addEventListener("keydown", handleNavigationKey);
showView();
poll(() =>
  callRpc("GetStatus", {}).then(showStatus, (error) => showStatusError(getErrorMessage(error))),
);
poll(() =>
  listCollections().then(setCollections, (error) => {
    // Once there are collections, searches report their own failures.
    if (form.collection.length === 0) showError(getErrorMessage(error));
  }),
);
