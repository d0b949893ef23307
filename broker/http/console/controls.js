/** @import { Profile } from "./messages.js" */
import { html } from "./dom.js";
import { getFieldColorClass, createSwatch } from "./score.js";

const SCORERS = ["bm25f", "bm25f-simple", "field-sum", "bm25"];

// A slider's value grows as this power of its position, which gives small values more precision.
const K1 = { min: 0.1, max: 30, power: 3 };
const WEIGHT = { min: 0, max: 50, power: 2.5 };
const BONUS = { min: 0, max: 10, power: 1 };
const FRACTION = { min: 0, max: 1, power: 1 };

/**
 * Builds the controls that edit `profile` in place, and call `onChange` when they have.
 * @param {Profile} profile with every parameter written out
 * @param {string[]} fields the schema's text fields
 * @param {() => void} onChange
 */
export function createProfileControls(profile, fields, onChange) {
  /** @type {((source?: Element) => void)[]} Each updates one control, unless it is `source`. */
  const refreshers = [];
  const notifyChange = (/** @type {Element} */ source) => {
    for (const refresh of refreshers) refresh(source);
    onChange();
  };

  /**
   * A slider, with a box for typing any other value.
   * @param {string} name
   * @param {typeof K1} scale
   * @param {() => number} get
   * @param {(value: number) => void} set
   * @param {() => boolean} isEnabled
   */
  function createSlider(name, { min, max, power }, get, set, isEnabled = () => true) {
    const range = html("input", { type: "range", "aria-label": name });
    const box = html("input", { type: "number", min: 0, step: "any", "aria-label": name });
    range.addEventListener("input", () => {
      const value = min + (max - min) * (range.valueAsNumber / 100) ** power;
      set(Number(value.toPrecision(2)));
      notifyChange(range);
    });
    box.addEventListener("input", () => {
      if (Number.isNaN(box.valueAsNumber)) return;
      set(box.valueAsNumber);
      notifyChange(box);
    });
    refreshers.push((source) => {
      const position = 100 * (Math.max(get() - min, 0) / (max - min)) ** (1 / power);
      if (source !== range) range.valueAsNumber = position;
      if (source !== box) box.valueAsNumber = get();
      range.style.setProperty("--filled", `${range.value}%`);
      range.ariaValueText = String(get());
      range.disabled = box.disabled = !isEnabled();
    });
    return html("span", { class: "slider" }, range, box);
  }

  /**
   * @param {string} label
   * @param {"exactTitleFirst" | "classicScale"} key
   */
  function createToggle(label, key) {
    const box = html("input", { type: "checkbox", checked: profile[key] });
    box.addEventListener("input", () => {
      profile[key] = box.checked;
      notifyChange(box);
    });
    return html("label", { class: "check" }, box, label);
  }

  const scorer = html(
    "select",
    { "aria-label": "Scorer" },
    ...SCORERS.map((name) => new Option(name, name, false, name === profile.scorer)),
  );
  scorer.addEventListener("input", () => {
    profile.scorer = scorer.value;
    notifyChange(scorer);
  });

  const setEveryB = (/** @type {number} */ b) => {
    for (const part of [profile, ...Object.values(profile.fields)]) part.b = b;
  };
  const hasTitle = fields.includes("title");
  /** @type {(label: string, control: Element) => Element} */
  const createSetting = (label, control) =>
    html("div", { class: "setting" }, html("span", {}, label), control);

  const fieldRows = fields.map((name) => {
    const field = profile.fields[name];
    const colorClass = getFieldColorClass(fields, name);
    return html(
      "div",
      { class: `field ${colorClass}` },
      createSwatch(colorClass, name),
      createSlider(
        `${name} weight`,
        WEIGHT,
        () => field.weight,
        (value) => (field.weight = value),
        () => profile.scorer !== "bm25",
      ),
      createSlider(
        `${name} b`,
        FRACTION,
        () => field.b,
        (value) => (field.b = value),
        () => ["bm25f", "field-sum"].includes(profile.scorer),
      ),
    );
  });
  const controls = [
    createSetting("Scorer", scorer),
    createSetting(
      "k1",
      createSlider(
        "k1",
        K1,
        () => profile.k1,
        (value) => (profile.k1 = value),
      ),
    ),
    createSetting(
      "b",
      createSlider("b", FRACTION, () => profile.b, setEveryB),
    ),
    hasTitle &&
      createSetting(
        "Title bonus",
        createSlider(
          "Title bonus",
          BONUS,
          () => profile.titleBonus,
          (value) => (profile.titleBonus = value),
        ),
      ),
    html(
      "div",
      { class: "toggles" },
      hasTitle && createToggle("Exact title first", "exactTitleFirst"),
      createToggle("Classic scale", "classicScale"),
    ),
    html(
      "div",
      { class: "field-head", "aria-hidden": "true" },
      ...["Field", "Weight", "b"].map((text) => html("span", {}, text)),
    ),
    ...fieldRows,
  ];
  for (const refresh of refreshers) refresh();
  return controls;
}
