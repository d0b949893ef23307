// How long a stale run may delay the next one before it is aborted.
const STALE_RUN_TIMEOUT_MS = 250;

/**
 * Returns a function that schedules `task`. Runs never overlap, so their results come in
 * order, and any number of requests during one run cause one more. `task` must not reject.
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(busy: boolean) => void} onBusy
 */
export function createCoalescingRunner(task, onBusy) {
  /** @type {AbortController | undefined} */
  let running;
  let isStale = false;
  return async () => {
    isStale = true;
    if (running) {
      setTimeout(running.abort.bind(running), STALE_RUN_TIMEOUT_MS);
      return;
    }
    onBusy(true);
    while (isStale) {
      isStale = false;
      running = new AbortController();
      await task(running.signal);
    }
    running = undefined;
    onBusy(false);
  };
}
