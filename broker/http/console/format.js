/** Formats an integer with separators. The API omits zero values, hence the default. */
export function formatCount(value = 0) {
  return value.toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} plural
 */
export function formatCountWithNoun(value, noun, plural = `${noun}s`) {
  return `${formatCount(value)} ${value === 1 ? noun : plural}`;
}

export function formatDecimal(value = 0, fractionDigits = 3) {
  return value.toFixed(fractionDigits);
}

export function formatBytes(value = 0) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${formatDecimal(value / 1024 ** power, power === 0 ? 0 : 1)} ${units[power]}`;
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
