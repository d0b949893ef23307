/**
 * Returns the first index in `sorted` whose item is not less than `target`.
 * @template {string | number} T
 * @param {T[]} sorted
 * @param {T} target
 */
export function lowerBound(sorted, target) {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < target) low = middle + 1;
    else high = middle;
  }
  return low;
}
