import { getElement } from "./dom.js";

// Session storage belongs to this origin and this tab, and goes when the tab is closed.
const STORAGE_KEY = "apiKey";

const form = getElement("#key-form", HTMLFormElement);
const input = getElement("#key-form input", HTMLInputElement);
const forgetButton = getElement("#forget-key", HTMLButtonElement);

/** @returns {Record<string, string>} */
export function getAuthHeaders() {
  const key = sessionStorage.getItem(STORAGE_KEY);
  return key ? { Authorization: `Bearer ${key}` } : {};
}

export function promptForKey() {
  if (!form.hidden) return;
  form.hidden = false;
  input.focus();
}

forgetButton.hidden = !sessionStorage.getItem(STORAGE_KEY);
// Reloading leaves nothing on the page that another key has fetched.
forgetButton.addEventListener("click", () => {
  sessionStorage.removeItem(STORAGE_KEY);
  location.reload();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(STORAGE_KEY, input.value.trim());
  location.reload();
});
