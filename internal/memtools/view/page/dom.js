// Making elements. Strings only ever become text nodes, so nothing in a snapshot can be markup.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} key names the button from one drawing of its panel to the next
 * @param {string} className @param {() => void} action @param {(Node | string)[]} children
 */
function button(key, className, action, ...children) {
  const made = element("button", className, ...children);
  made.dataset.key = key;
  made.onclick = action;
  return made;
}

/** Replaces what a panel holds, and keeps the keyboard's focus on the same button. @param {string} id @param {Node[]} children */
function fill(id, children) {
  const panel = byId(id);
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && panel.contains(focused) ? focused.dataset.key : undefined;
  panel.replaceChildren(...children);
  if (key) [...panel.querySelectorAll("button")].find((b) => b.dataset.key === key)?.focus({ preventScroll: true });
}

/** Shows lines of text beside the pointer, or with none hides them. @param {MouseEvent} pointer @param {string[]} lines */
function showTip(pointer, lines) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tip.style.left = "0";
  const fitsBelow = pointer.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.top = `${fitsBelow ? pointer.clientY + 18 : pointer.clientY - 10 - tip.offsetHeight}px`;
  tip.style.left = `${clamp(pointer.clientX + 14, 0, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
}
