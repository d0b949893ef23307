export interface SearchOptions {
  /** The maximum number of hits. The default is 10. */
  limit?: number;
  /** How many of the best hits to skip, for later pages. */
  offset?: number;
  /**
   * Whether the last word may be unfinished, as it is while someone types. `"auto"` means true
   * unless the export was made with `--no-prefix`, which rejects `true`.
   */
  prefix?: boolean | "auto";
  /** Whether to read the query as words alone, with no operators. */
  plain?: boolean;
  /** Whether every free word is required. */
  allWords?: boolean;
}

export interface Hit {
  id: string;
  score: number;
  /** Whether it was put first because its title is the query. */
  exactTitle: boolean;
  /** The keys that were exported, as stored. Strings are text, and never safe as HTML. */
  document: Record<string, unknown>;
}

/**
 * A way in which a query was read more loosely than a server reads it.
 * - `phrase`: a phrase's words were required in any order and field.
 * - `field`: `field:word` was looked for in every field.
 * - `word-breaks`: Thai or a similar script was split by the browser's dictionary.
 */
export type Approximation = "phrase" | "field" | "word-breaks";

export interface Results {
  /** Best first. */
  hits: Hit[];
  /** How many documents match. */
  total: number;
  /** If this is empty, the hits and their scores are exactly a server's. */
  approximations: Approximation[];
}

/**
 * Ranks the exported documents, fetching only the files that the query needs. Calls may overlap,
 * and may then finish in any order.
 *
 * Rejects with a RangeError for a bad option, a query past 16 KiB or 1,024 words, or one that
 * excludes a phrase or a `field:word`. Rejects with an Error if a file cannot be loaded; a later call
 * tries again.
 */
export function search(query: string, options?: SearchOptions): Promise<Results>;

/** Loads what every search needs. Optional: call it when the search box gets the focus. */
export function preload(): Promise<void>;
