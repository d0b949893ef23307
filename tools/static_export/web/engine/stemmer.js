// The terms of common/text/stemmer.cc: Porter's second English stemmer, as in Snowball 2.2.
// While a word is stemmed, Y stands for a y that is a consonant.

/**
 * Parses space-separated "from>to" rules. For a rule without ">", `getDefault` supplies `to`.
 * @param {string} rules
 * @param {(from: string) => string} getDefault
 */
function parseRules(rules, getDefault) {
  const pairs = rules.split(/\s+/).map((rule) => rule.split(">"));
  return new Map(pairs.map(([from, to]) => [from, to ?? getDefault(from)]));
}

/**
 * Returns a function that splits off a word's longest matching suffix, and replaces it.
 * @param {string} rules
 */
function createSuffixMatcher(rules) {
  const replacements = parseRules(rules, () => "");
  const pattern = new RegExp(`(?:${[...replacements.keys()].join("|")})$`);
  return (/** @type {string} */ word) => {
    const suffix = pattern.exec(word)?.[0] ?? "";
    const base = word.slice(0, word.length - suffix.length);
    return { base, suffix, replaced: base + (replacements.get(suffix) ?? "") };
  };
}

const IRREGULAR = parseRules(
  `skis>ski skies>sky dying>die lying>lie tying>tie idly>idl gently>gentl ugly>ugli early>earli
   only>onli singly>singl sky news howe atlas cosmos bias andes`,
  (word) => word,
);
const UNINFLECTED = /^(inning|outing|canning|herring|earring|proceed|exceed|succeed)$/;
const SHORT_SYLLABLE = /(^[aeiouy][^aeiouy]|[^aeiouy][aeiouy][^aeiouywxY])$/u;

const inflection = createSuffixMatcher("eed>ee eedly>ee ed edly ing ingly");
const doubleSuffix = createSuffixMatcher(
  `tional>tion enci>ence anci>ance abli>able entli>ent izer>ize ization>ize ational>ate ation>ate
   ator>ate alism>al aliti>al alli>al fulness>ful ousli>ous ousness>ous iveness>ive iviti>ive
   biliti>ble bli>ble ogi>og fulli>ful lessli>less li`,
);
const derivation = createSuffixMatcher(
  "tional>tion ational>ate alize>al icate>ic iciti>ic ical>ic ful ness ative",
);
const lastSuffix = createSuffixMatcher(
  "al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize ion",
);

/**
 * Where the region after `from` begins: past the first consonant that follows a vowel.
 * @param {string} word
 * @param {number} from
 */
function findRegionStart(word, from) {
  const found = /[aeiouy][^aeiouy]/u.exec(word.slice(from));
  return found ? from + found.index + found[0].length : word.length;
}

/** @param {string} word */
function stripPlural(word) {
  word = word.replace(/'s$/, "");
  if (word.endsWith("sses")) return word.slice(0, -2);
  if (/ie[ds]$/.test(word)) return word.slice(0, /..ie.$/u.test(word) ? -2 : -1);
  return /[aeiouy].*[^us]s$/u.test(word) ? word.slice(0, -1) : word;
}

/**
 * @param {string} word
 * @param {number} r1
 */
function stripInflection(word, r1) {
  const { base, suffix, replaced } = inflection(word);
  if (suffix.startsWith("eed")) return base.length >= r1 ? replaced : word;
  if (!suffix || !/[aeiouy]/.test(base)) return word;
  if (/([bdfgmnprt])\1$/.test(base)) return base.slice(0, -1);
  const needsFinalE = /(at|bl|iz)$/.test(base) || (base.length === r1 && SHORT_SYLLABLE.test(base));
  return needsFinalE ? `${base}e` : base;
}

/**
 * @param {string} word
 * @param {number} r1
 * @param {number} r2
 */
function stripSuffixes(word, r1, r2) {
  /**
   * @param {typeof inflection} split
   * @param {number} region
   * @param {Record<string, (base: string) => boolean>} conditions
   */
  const apply = (split, region, conditions) => {
    const { base, suffix, replaced } = split(word);
    if (base.length >= region && (conditions[suffix]?.(base) ?? true)) word = replaced;
  };
  apply(doubleSuffix, r1, {
    ogi: (base) => base.endsWith("l"),
    li: (base) => /[cdeghkmnrt]$/.test(base),
  });
  apply(derivation, r1, { ative: (base) => base.length >= r2 });
  apply(lastSuffix, r2, { ion: (base) => /[st]$/.test(base) });

  const base = word.slice(0, -1);
  const dropsLast = word.endsWith("e")
    ? base.length >= r2 || (base.length >= r1 && !SHORT_SYLLABLE.test(base))
    : word.endsWith("ll") && base.length >= r2;
  return dropsLast ? base : word;
}

/** @param {string} word Folded. */
export function stem(word) {
  if (/^v\d.*\./u.test(word)) return word.slice(1);
  const isDigest = /^(?=.*\d)[\da-f]{7,}$/.test(word);
  if (isDigest || !/..[a-z]$/u.test(word)) return word;
  const irregular = IRREGULAR.get(word);
  if (irregular) return irregular;

  word = word.replace(/(^|[aeiouy])y/g, "$1Y");
  const r1 = /^(gener|commun|arsen)/.exec(word)?.[0].length ?? findRegionStart(word, 0);
  const r2 = findRegionStart(word, r1);
  word = stripPlural(word);
  if (!UNINFLECTED.test(word)) {
    word = stripInflection(word, r1).replace(/(.[^aeiouy])[yY]$/u, "$1i");
    word = stripSuffixes(word, r1, r2);
  }
  return word.replaceAll("Y", "y");
}
