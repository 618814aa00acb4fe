// Numbers as text, exactly as the command prints them.

/** Like toFixed, but a tie goes to the even digit, as in Go. @param {number} value @param {number} digits */
function fixed(value, digits) {
  const isTie = (value * 2 ** (digits + 1)) % 2 === 1;
  if (!isTie) return value.toFixed(digits);
  const below = Math.floor(value * 10 ** digits);
  return ((below + (below % 2)) / 10 ** digits).toFixed(digits);
}

/** @param {number} bytes */
function sizeText(bytes) {
  if (bytes <= 2 ** 10) return `${bytes} bytes`;
  if (bytes <= 2 ** 20) return `${fixed(bytes / 2 ** 10, 2)} KiB`;
  if (bytes <= 2 ** 30) return `${fixed(bytes / 2 ** 20, 2)} MiB`;
  return `${fixed(bytes / 2 ** 30, 2)} GiB`;
}

/** Returns a size with no needless digits, for a label in a chart. @param {number} bytes */
function shortSizeText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, units.length - 1);
  return `${Number(fixed(bytes / 1024 ** power, 2))} ${units[power]}`;
}

/** @param {number} part @param {number} whole */
function percentText(part, whole) {
  return `${fixed(100 * (part / Math.max(whole, 1)), 1)}%`;
}

/** @param {number} count @param {string} noun */
function countText(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Device} device @param {number} at */
function momentText(device, at) {
  if (at === device.events) return "When the snapshot was taken";
  return at < 0 ? "Before the first event" : `At event ${at}`;
}

/** @param {Memory} memory @param {number} place */
function addressText(memory, place) {
  return `0x${addressOf(memory, place).toString(16)}`;
}

/** @param {Memory} memory @param {number} pool */
function poolText(memory, pool) {
  return pool === 0 ? "Default pool" : `Private pool ${memory.pools[pool]}`;
}
