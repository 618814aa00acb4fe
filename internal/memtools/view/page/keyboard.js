// The keys, which the page's "Keys" button lists.

/** Zooms about the chosen moment, or about the middle if that is out of view. @param {number} factor */
function zoomByKey(factor) {
  const { moment, left, right } = state;
  const time = moment.at + 0.5;
  zoom(factor, time >= left && time <= right ? time : (left + right) / 2);
}

/** @type {Map<string, (e: KeyboardEvent) => void>} */
const timelineKeys = new Map([
  ["arrowleft", (e) => (e.shiftKey ? pan(-1 / 4) : step(-1))],
  ["arrowright", (e) => (e.shiftKey ? pan(1 / 4) : step(1))],
  ["+", () => zoomByKey(1 / 2)],
  ["=", () => zoomByKey(1 / 2)],
  ["-", () => zoomByKey(2)],
  ["0", () => zoomOut()],
  ["home", () => goTo(state.course.start)],
  ["end", () => goTo(state.device.events)],
  ["p", () => goTo(state.course.peak)],
]);

/** @type {Map<string, () => void>} */
const pageKeys = new Map([
  ["o", () => chooseNextFailure()],
  ["[", () => chooseNextBlock(-1)],
  ["]", () => chooseNextBlock(1)],
  ["/", () => inputById("search").select()],
  ["?", () => byId("help").click()],
  ["escape", () => update({ search: null })],
]);

/** @param {KeyboardEvent} e */
function pressKey(e) {
  const key = e.key.toLowerCase();
  const isShortcut = (e.ctrlKey || e.metaKey || e.altKey) && !e.getModifierState("AltGraph");
  if (isShortcut || e.isComposing || e.target === byId("device") || document.querySelector(":popover-open")) return;
  if (e.target === byId("search")) {
    if (key === "escape") update({ search: null });
    if (key === "escape" || key === "enter") byId("search").blur();
    return;
  }
  const action = pageKeys.get(key) ?? (state.device.history ? timelineKeys.get(key) : undefined);
  if (!action) return;
  e.preventDefault();
  action(e);
}
