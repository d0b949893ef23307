/** @import { Collection, Profile } from "./messages.js" */
import { callRpc } from "./api.js";
import { createProfileControls } from "./controls.js";
import { setChildren, getElement } from "./dom.js";
import { getErrorMessage } from "./format.js";
import { getFieldNames } from "./hit.js";

const body = getElement("#tuner-body", HTMLElement);
const reset = getElement("#reset", HTMLButtonElement);
const name = getElement("#save input", HTMLInputElement);
const json = getElement("#profile-json", HTMLElement);
const message = getElement("#saved", HTMLElement);

/** @type {(a?: Profile, b?: Profile) => boolean} */
const areProfilesEqual = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** The panel in which a profile is edited, copied and saved. */
export class Tuner {
  /** @type {{collection: Collection, original: Profile, profile: Profile} | undefined} */
  #loaded;
  #onChange;

  /**
   * @param {() => void} onChange
   * @param {(collection: Collection, name: string) => void} onSaved
   */
  constructor(onChange, onSaved) {
    this.#onChange = onChange;
    reset.addEventListener("click", () => {
      if (this.#loaded) this.#load(this.#loaded.collection, this.#loaded.original);
      onChange();
    });
    name.addEventListener("input", () => this.#refresh());
    getElement("#copy", HTMLElement).addEventListener("click", copyProfile);
    getElement("#save", HTMLElement).addEventListener("submit", async (event) => {
      event.preventDefault();
      if (!this.#loaded) return;
      const savedAs = name.value.trim();
      const loaded = this.#loaded;
      const profile = structuredClone(loaded.profile);
      try {
        const request = { name: loaded.collection.name, saveProfiles: { [savedAs]: profile } };
        const { collection } = await callRpc("UpdateCollection", request);
        if (loaded !== this.#loaded) return;
        this.#load(collection, profile);
        onSaved(collection, savedAs);
        setChildren(message, `Saved. Search with --profile ${savedAs}`);
      } catch (error) {
        setChildren(message, `Not saved: ${getErrorMessage(error)}`);
      }
    });
  }

  /** The profile that the controls show, or undefined before one is loaded. */
  get profile() {
    return this.#loaded?.profile;
  }

  get edited() {
    return !areProfilesEqual(this.profile, this.#loaded?.original);
  }

  /**
   * Shows the profile that the server ranks by, unless there are edits to keep.
   * @param {Collection} collection
   * @param {Profile} [served] with every parameter written out; unknown in an empty collection
   */
  follow(collection, served) {
    body.hidden = !served;
    getElement("#tuner-idle", HTMLElement).hidden = !body.hidden;
    if (!served || this.edited) return;
    // The server writes fields in any order.
    const fields = getFieldNames(collection).map((field) => [field, served.fields[field]]);
    const original = { ...served, fields: Object.fromEntries(fields) };
    if (collection !== this.#loaded?.collection || !areProfilesEqual(original, this.profile)) {
      this.#load(collection, original);
    }
  }

  /**
   * @param {Collection} collection
   * @param {Profile} original
   */
  #load(collection, original) {
    const profile = structuredClone(original);
    this.#loaded = { collection, original, profile };
    const controls = createProfileControls(profile, getFieldNames(collection), () => {
      setChildren(message);
      this.#refresh();
      this.#onChange();
    });
    setChildren(getElement("#controls", HTMLElement), ...controls);
    this.#refresh();
  }

  /** Drops any edits, and disables the controls until follow(). */
  unload() {
    this.#loaded = undefined;
    setChildren(message);
    this.#refresh();
  }

  #refresh() {
    body.inert = !this.#loaded;
    reset.disabled = !this.edited;
    const nameExists = Object.hasOwn(this.#loaded?.collection.profiles ?? {}, name.value.trim());
    setChildren(getElement("#save-button", HTMLElement), nameExists ? "Replace" : "Save");
    setChildren(json, JSON.stringify(this.profile, undefined, 2));
  }
}

async function copyProfile() {
  try {
    await navigator.clipboard.writeText(json.textContent ?? "");
    setChildren(message, "Copied, in the form of a profile file.");
  } catch {
    // Beyond loopback, a page without TLS has no clipboard.
    getElement("#profile-file", HTMLDetailsElement).open = true;
    getSelection()?.selectAllChildren(json);
    setChildren(message, "The profile is selected below, ready to copy.");
  }
}
