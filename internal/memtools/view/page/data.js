// The data that the Go package writes into the page.
//
// A moment is named by the event that has just happened, as in a summary: -1 is before the first. The moment that has
// the number of events is the snapshot itself. Something is there at moment m if born <= m < died.

/**
 * Blocks by address, with an array for each field. A row is an index into them.
 * @typedef {object} Blocks
 * @property {number[]} place stands for the address: see Region
 * @property {number[]} size as requested
 * @property {number[]} rounding what the allocator added; an estimate unless the block lasts until the snapshot
 * @property {number[]} born
 * @property {number[]} died when its memory could be used again
 * @property {number[]} waited for how many of its last moments it was freed, but in use by a stream
 * @property {number[]} stack
 */

/**
 * Segments, likewise. One that grows or shrinks by pages gets a new row each time.
 * @typedef {object} Segments
 * @property {number[]} place
 * @property {number[]} size
 * @property {number[]} born
 * @property {number[]} died
 * @property {number[]} stack
 * @property {number[]} pool 0 is the default pool
 * @property {string[]} stream
 * @property {boolean[]} expandable
 */

/** @typedef {{address: string, place: number}} Region a run of addresses, and the place of its first */
/** @typedef {{blocks: Blocks, segments: Segments, regions: Region[], pools: string[]}} Memory */
/** @typedef {{event: number, headline: string, verdict: string, stack: number}} Failure */

/**
 * The figures that a summary has for the snapshot, and the page for any moment.
 * @typedef {object} Totals
 * @property {number} segments
 * @property {number} reserved_bytes
 * @property {number} allocated_bytes
 * @property {number} requested_bytes
 * @property {number} pending_free_bytes
 * @property {number} free_bytes
 * @property {number} fragmented_bytes
 * @property {number} largest_free_bytes
 */

/**
 * @typedef {object} Device
 * @property {number} index
 * @property {number} events how many the file has
 * @property {number} from the first event that the page has
 * @property {number} to the event after its last
 * @property {Memory | null} history null if the events do not tell what was in use
 * @property {boolean} knowsSegments whether they tell what was reserved
 * @property {Memory} snapshot
 * @property {{event: number, bytes: number}[]} releases the last event of each run that gave memory back to the driver
 * @property {number} capacity 0 if unknown
 * @property {number} limit the cap on reserved bytes, or 0
 * @property {Totals} totals
 * @property {string[]} notes
 * @property {number} peakEvent
 * @property {string} peakText
 * @property {Failure[]} failures the latest
 * @property {string} failuresText
 * @property {number[]} failedEvents all that the page has
 * @property {string} summary
 */

/** @typedef {{file: string, line: number, function: string}} Call */

/**
 * @typedef {object} Data
 * @property {Device[]} devices
 * @property {{site: number, frames: number[]}[]} stacks with the innermost frame first
 * @property {(Call & {origin: number})[]} frames origin is 0 for native code, and highest for the user's own
 * @property {(Call & {name: string})[]} sites
 * @property {number} pendingSite what holds a block that is freed, but in use by a stream
 */

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @param {Blocks} blocks @param {number} row */
function freedAt(blocks, row) {
  return blocks.died[row] - blocks.waited[row];
}

/** @param {Blocks} blocks @param {number} row */
function siteOf(blocks, row) {
  return data.stacks[blocks.stack[row]].site;
}

/** Returns the site that holds a block at a moment. @param {Blocks} blocks @param {number} row @param {number} at */
function holderOf(blocks, row, at) {
  return at >= freedAt(blocks, row) ? data.pendingSite : siteOf(blocks, row);
}

/** @param {Memory} memory @param {number} place */
function addressOf({ regions }, place) {
  const region = regions[firstWhere(regions.length, (i) => regions[i].place > place) - 1];
  return BigInt(region.address) + BigInt(place - region.place);
}

/**
 * Returns the first index below count that passes a test, or count. All later ones must pass it too.
 * @param {number} count @param {(index: number) => boolean} passes
 */
function firstWhere(count, passes) {
  let low = 0;
  let high = count;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
