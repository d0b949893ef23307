/** @import { Explanation, TermExplanation } from "./messages.js" */
import { html, createRow, createTable } from "./dom.js";
import { formatCount, formatDecimal } from "./format.js";

/**
 * Returns the CSS class that sets the color of `field`.
 * @param {string[]} fields the schema's text fields
 * @param {string} field
 */
export function getFieldColorClass(fields, field) {
  return `field-${fields.indexOf(field)}`;
}

/**
 * @param {string} colorClass
 * @param {string} text
 */
export function createSwatch(colorClass, text) {
  return html("span", { class: `swatch ${colorClass}` }, text);
}

/** @param {TermExplanation} term */
export function formatTerm(term) {
  return term.field ? `${term.field}:${term.term}` : term.term;
}

/** @param {TermExplanation} term */
export function getMatchingFields(term) {
  return (term.fields ?? []).filter((field) => field.tf > 0);
}

/**
 * A score as a stacked bar: a group for each term, divided among its fields.
 * @param {Explanation} explanation
 * @param {string[]} fields the schema's text fields
 * @param {number} maxScore the score that fills the bar
 */
export function createScoreBar({ terms = [], titleBonus = 0 }, fields, maxScore) {
  const groups = terms.map((term) => ({
    label: formatTerm(term),
    value: term.contribution,
    parts: getMatchingFields(term).map(({ field, contribution }) => ({
      name: `${term.term} in ${field}`,
      colorClass: getFieldColorClass(fields, field),
      value: contribution,
    })),
  }));
  const bonus = { name: "title bonus", colorClass: "bonus", value: titleBonus };
  groups.push({ label: "bonus", value: titleBonus, parts: [bonus] });

  const bar = html("span", { class: "bar" });
  for (const { label, value, parts } of groups.filter((group) => group.value > 0)) {
    const stack = html("span", { class: "stack" });
    for (const part of parts.filter((part) => part.value > 0)) {
      const title = `${part.name}: ${formatDecimal(part.value)}`;
      const piece = html("span", { class: `piece ${part.colorClass}`, title });
      piece.style.width = `${(100 * part.value) / value}%`;
      stack.append(piece);
    }
    const caption = html(
      "span",
      { class: "caption" },
      html("span", {}, label),
      html("i", {}, formatDecimal(value, 2)),
    );
    const group = html("span", { class: "group" }, stack, caption);
    group.style.width = `${(100 * value) / maxScore}%`;
    bar.append(group);
  }
  return bar;
}

/**
 * Renders the explanation of a score as a table.
 * @param {Explanation} explanation
 * @param {string[]} fields the schema's text fields
 */
export function createScoreTable({ terms = [], titleBonus, score }, fields) {
  /** @type {(name: string, detail: string, value: number) => Element} */
  const total = (name, detail, value) =>
    html(
      "tr",
      { class: "total" },
      html("th", { scope: "row" }, name),
      html("td", { colspan: 6, class: "detail" }, detail),
      html("td", {}, formatDecimal(value)),
    );
  const rows = terms.flatMap((term) => [
    total(
      formatTerm(term),
      `df ${formatCount(term.df)} · idf ${formatDecimal(term.idf)} · saturation ${formatDecimal(term.saturation)}`,
      term.contribution,
    ),
    ...getMatchingFields(term).map((part) =>
      createRow(createSwatch(getFieldColorClass(fields, part.field), part.field), [
        formatCount(part.tf),
        formatCount(part.length),
        formatDecimal(part.averageLength, 1),
        formatDecimal(part.norm, 2),
        String(part.weight),
        formatDecimal(part.weightedTf, 2),
        formatDecimal(part.contribution),
      ]),
    ),
  ]);
  if (titleBonus) rows.push(total("Title bonus", "", titleBonus));
  rows.push(total("Score", "", score));
  return createTable(["Term", "tf", "Length", "Average", "B", "w", "w·tf/B", "Adds"], rows);
}
