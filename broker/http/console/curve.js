/** @import { Hit, Profile } from "./messages.js" */
import { setChildren, getElement, svg } from "./dom.js";
import { getMatchingFields, formatTerm } from "./score.js";

// The plot's edges, within the viewBox of #curve.
const [LEFT, RIGHT, TOP, BOTTOM] = [24, 292, 8, 114];
const LABEL_HEIGHT = 12;
const MAX_POINTS = 5;

/**
 * Returns a point on the curve for each term of a hit, or under "field-sum" for each field.
 * @param {Hit} hit
 */
function getCurvePoints({ explanation: { terms = [], profile } }) {
  const points = terms.flatMap((term) =>
    profile.scorer === "field-sum"
      ? getMatchingFields(term).map((part) => ({
          label: `${part.field}:${term.term}`,
          x: part.tf / part.norm,
        }))
      : { label: formatTerm(term), x: term.weightedTf },
  );
  return points.filter(({ x }) => x > 0).slice(0, MAX_POINTS);
}

/**
 * Draws x / (k1 + x), with a dot for each term of `hit`.
 * @param {Profile} profile
 * @param {Profile} [baseline] drawn dashed
 * @param {Hit} [hit]
 */
export function drawCurve({ k1, scorer }, baseline, hit) {
  const points = hit ? getCurvePoints(hit).sort((a, b) => b.x - a.x) : [];
  // The axis grows in steps, so that it is stable while a slider moves.
  const axisMax = 10 * 2 ** Math.ceil(Math.log2(Math.max(10, k1, points[0]?.x ?? 0) / 10));
  const toPlotX = (/** @type {number} */ x) => LEFT + ((RIGHT - LEFT) * x) / axisMax;
  const toPlotY = (/** @type {number} */ y) => BOTTOM - (BOTTOM - TOP) * y;
  const formatCurve = (/** @type {number} */ k) =>
    Array.from({ length: 81 }, (_, step) => axisMax * (step / 80) ** 2)
      .map((x) => `${toPlotX(x)},${toPlotY(x / (k + x))}`)
      .join(" ");

  let lastLabelY = 0;
  const dots = points.flatMap(({ label, x }) => {
    const [cx, cy] = [toPlotX(x), toPlotY(x / (k1 + x))];
    lastLabelY = Math.max(cy + LABEL_HEIGHT + 2, lastLabelY + LABEL_HEIGHT);
    const anchor = x > 0.75 * axisMax ? "end" : "start";
    return [
      svg("circle", { cx, cy, r: 3.5 }),
      svg(
        "text",
        { class: "term", x: cx, y: Math.min(lastLabelY, BOTTOM - 2), "text-anchor": anchor },
        label,
      ),
    ];
  });

  setChildren(
    getElement("#curve", SVGElement),
    ...[0, 0.5, 1].flatMap((y) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: toPlotY(y), y2: toPlotY(y) }),
      svg("text", { x: LEFT - 6, y: toPlotY(y) + 3, "text-anchor": "end" }, String(y)),
    ]),
    ...[0, axisMax / 2, axisMax].map((x) =>
      svg("text", { x: toPlotX(x), y: BOTTOM + 14, "text-anchor": "middle" }, String(x)),
    ),
    svg("polygon", { points: `${formatCurve(k1)} ${RIGHT},${BOTTOM}` }),
    baseline && svg("polyline", { class: "baseline", points: formatCurve(baseline.k1) }),
    svg("polyline", { class: "tuned", points: formatCurve(k1) }),
    ...dots,
  );
  const x = scorer === "field-sum" ? "tf/B" : "Σ w·tf/B";
  const dotsCaption = hit && points.length > 0 ? ` Dots: ${hit.id}` : "";
  setChildren(getElement("#curve-caption", HTMLElement), `Saturation of ${x}.${dotsCaption}`);
}
