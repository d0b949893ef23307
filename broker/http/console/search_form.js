/** @import { Collection } from "./messages.js" */
import { getElement, setOptions } from "./dom.js";

/** The option value for the collection's serving profile. No profile can have this name. */
export const SERVING = "(serving)";
const BUILT_IN_PROFILES = ["default", "site", "trec-topic-distillation", "trec-named-page"];

const getSelect = (/** @type {string} */ name) => getElement(`[name=${name}]`, HTMLSelectElement);
const getInput = (/** @type {string} */ name) => getElement(`[name=${name}]`, HTMLInputElement);

/** The controls that say what to search for. Each has its name as a parameter of the page's URL. */
export const form = {
  collection: getSelect("collection"),
  q: getInput("q"),
  filter: getInput("filter"),
  prefix: getInput("prefix"),
  all: getInput("all"),
  profile: getSelect("profile"),
  baseline: getSelect("baseline"),
};

const initialParameters = new URLSearchParams(location.search);
form.q.value = initialParameters.get("q") ?? "";
form.filter.value = initialParameters.get("filter") ?? "";
for (const box of [form.prefix, form.all]) {
  if (initialParameters.has(box.name)) box.checked = initialParameters.get(box.name) === "true";
}

/**
 * Replaces the options of `list`, and keeps its selection. The first call takes that from the URL.
 * @param {HTMLSelectElement} list
 * @param {[value: string, label: string][]} options
 */
function updateSelect(list, options, defaultValue = "") {
  setOptions(
    list,
    options,
    list.length > 0 ? list.value : (initialParameters.get(list.name) ?? defaultValue),
  );
}

/** @param {Collection[]} collections */
export function setCollectionOptions(collections) {
  updateSelect(
    form.collection,
    collections.map(({ name }) => [name, name]),
    "default",
  );
}

/**
 * Updates the profile options and the filter box for a collection.
 * @param {Collection} collection
 */
export function adaptFormToCollection({ profiles = {}, schema: { attributes = [] } }) {
  const names = [SERVING, ...Object.keys(profiles).sort(), ...BUILT_IN_PROFILES];
  /** @type {[string, string][]} */
  const options = names.map((name) => [name, getProfileLabel(name)]);
  updateSelect(form.profile, options);
  updateSelect(form.baseline, [["", "nothing"], ...options]);
  form.filter.hidden = attributes.length === 0;
  form.filter.placeholder = `Filter by ${attributes.map(({ name }) => name).join(", ")}`;
}

/** @param {string} choice */
export function getProfileLabel(choice) {
  return choice === SERVING ? "serving profile" : choice;
}

/**
 * The part of a SearchRequest that names a profile.
 * @param {string} choice
 */
export function getProfileParameters(choice) {
  return choice === SERVING ? {} : { profileName: choice };
}

/** The part of a SearchRequest that says which documents match. */
export function getMatchParameters() {
  const text = form.filter.hidden ? "" : form.filter.value.trim();
  return {
    collection: form.collection.value,
    query: form.q.value,
    prefix: form.prefix.checked,
    allWords: form.all.checked,
    filter: text ? { text } : undefined,
    matchAllIfEmpty: !form.q.value.trim(),
    allowPartial: true,
  };
}

/** Stores the form's state in the page's URL. */
export function saveFormToUrl() {
  const { collection, q, filter, profile, baseline, prefix, all } = form;
  const parameters = [collection, q, filter, profile, baseline]
    .filter((control) => control.value && !(control === profile && control.value === SERVING))
    .map(({ name, value }) => [name, value]);
  for (const { name, checked, defaultChecked } of [prefix, all]) {
    if (checked !== defaultChecked) parameters.push([name, String(checked)]);
  }
  const search = `?${new URLSearchParams(parameters)}`;
  // Browsers limit how often history may be replaced.
  if (search !== location.search) history.replaceState(null, "", search + location.hash);
}
