// Reads the files of tools/static_export/list_file.h.

/**
 * @typedef {object} PostingImpact The score components of a term in one document.
 * @property {number} impact
 * @property {number} titleTerms The divisor of the title bonus, or 0 if there is none.
 * @property {number} titleContentTerms The same, when stop words do not count.
 *
 * @typedef {{weight: number, documents: number[], impacts: PostingImpact[]}} PostingList
 *
 * @typedef {object} Entry See tools/static_export/entry.h. Keys have a character for each byte.
 * @property {PostingList} [list]
 * @property {string} [synonyms]
 * @property {PostingList} [completions]
 * @property {string} [completesAs]
 * @property {number[]} [exactTitleDocuments]
 */

const NEW_TITLE_IMPACT_CODE = 1;
const FIRST_REPEATED_IMPACT_CODE = 2;

class Reader {
  /**
   * @param {DataView} view
   * @param {number} offset
   */
  constructor(view, offset) {
    this.view = view;
    this.offset = offset;
  }

  readByte() {
    return this.view.getUint8(this.offset++);
  }

  readVarint() {
    for (let value = 0, shift = 0; ; shift += 7) {
      const byte = this.readByte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  readDouble() {
    return this.view.getFloat64((this.offset += 8) - 8, true);
  }

  /** @param {string} key */
  readFrontCodedString(key) {
    let text = key.slice(0, this.readVarint());
    for (let remaining = this.readVarint(); remaining > 0; remaining--)
      text += String.fromCharCode(this.readByte());
    return text;
  }
}

/**
 * Returns the keys in order, and the entry of each.
 * @param {ArrayBuffer} bytes
 */
export function readListFile(bytes) {
  const entrySection = new Reader(new DataView(bytes), 0);
  const sizes = [entrySection.readVarint(), entrySection.readVarint(), entrySection.readVarint()];
  let start = entrySection.offset;
  const [gaps, codes, doubles] = sizes.map(
    (size) => new Reader(entrySection.view, (start += size)),
  );
  const entriesEnd = gaps.offset;
  /** @type {Map<number, PostingImpact[]>} */
  const impactsByDocument = new Map();

  function readDocuments() {
    let document = 0;
    return Array.from({ length: entrySection.readVarint() }, () => (document += gaps.readVarint()));
  }

  /** @param {number} document */
  function readImpact(document) {
    const known = impactsByDocument.get(document) ?? [];
    const code = codes.readVarint();
    if (code >= FIRST_REPEATED_IMPACT_CODE) return known[code - FIRST_REPEATED_IMPACT_CODE];
    const postingImpact = {
      impact: doubles.readDouble(),
      titleTerms: code === NEW_TITLE_IMPACT_CODE ? codes.readVarint() : 0,
      titleContentTerms: code === NEW_TITLE_IMPACT_CODE ? codes.readVarint() : 0,
    };
    if (known.push(postingImpact) === 1) impactsByDocument.set(document, known);
    return postingImpact;
  }

  function readList() {
    const documents = readDocuments();
    return { documents, weight: doubles.readDouble(), impacts: documents.map(readImpact) };
  }

  /** @type {string[]} */
  const keys = [];
  /** @type {Entry[]} */
  const entries = [];
  while (entrySection.offset < entriesEnd) {
    const key = entrySection.readFrontCodedString(keys.at(-1) ?? "");
    const parts = entrySection.readVarint();
    keys.push(key);
    entries.push({
      list: parts & 1 ? readList() : undefined,
      synonyms: parts & 2 ? entrySection.readFrontCodedString(key) : undefined,
      completions: parts & 4 ? readList() : undefined,
      completesAs: parts & 8 ? entrySection.readFrontCodedString(key) : undefined,
      exactTitleDocuments: parts & 16 ? readDocuments() : undefined,
    });
  }
  return { keys, entries };
}
