// The memory at one moment, and its figures.

/**
 * A segment, and what is in it at a moment.
 * @typedef {object} SegmentUse
 * @property {number} row
 * @property {number} first the index of its first block among the moment's
 * @property {number} end the index after its last
 * @property {number} free
 * @property {number} largestFree
 */

/**
 * @typedef {object} Moment
 * @property {number} at
 * @property {Memory} memory what the rows refer to
 * @property {number[]} blocks rows, by address
 * @property {SegmentUse[]} segments by address
 * @property {boolean} knowsSegments
 * @property {number} inUse the requested bytes of all its blocks, pending or not
 * @property {Totals} totals
 */

/** @typedef {{site: number, bytes: number, blocks: number, largest: number}} Holder largest is a block's row */

/** @param {Device} device @param {number} at @returns {Moment} */
function momentOf(device, at) {
  const isSnapshot = at === device.events;
  const memory = isSnapshot || !device.history ? device.snapshot : device.history;
  const blocks = rowsAt(memory.blocks, at);
  const segments = fillSegments(memory, rowsAt(memory.segments, at), blocks);
  let inUse = 0;
  for (const row of blocks) inUse += memory.blocks.size[row];
  const totals = isSnapshot ? device.totals : totalsOf(memory, at, blocks, segments);
  return { at, memory, blocks, segments, knowsSegments: isSnapshot || device.knowsSegments, inUse, totals };
}

/** @param {Blocks | Segments} table @param {number} at */
function rowsAt({ born, died }, at) {
  const rows = [];
  for (let row = 0; row < born.length; row++) {
    if (born[row] <= at && at < died[row]) rows.push(row);
  }
  return rows;
}

/** @param {Memory} memory @param {number[]} segmentRows @param {number[]} blockRows @returns {SegmentUse[]} */
function fillSegments({ blocks, segments }, segmentRows, blockRows) {
  let next = 0;
  return segmentRows.map((row) => {
    let reached = segments.place[row];
    const limit = reached + segments.size[row];
    while (next < blockRows.length && blocks.place[blockRows[next]] < reached) next++;
    const first = next;
    let free = 0;
    let largestFree = 0;
    for (; next < blockRows.length && blocks.place[blockRows[next]] < limit; next++) {
      const block = blockRows[next];
      const gap = Math.max(blocks.place[block] - reached, 0);
      free += gap;
      largestFree = Math.max(largestFree, gap);
      reached = blocks.place[block] + blocks.size[block] + blocks.rounding[block];
    }
    const tail = Math.max(limit - reached, 0);
    return { row, first, end: next, free: free + tail, largestFree: Math.max(largestFree, tail) };
  });
}

/** @param {Memory} memory @param {number} at @param {number[]} blockRows @param {SegmentUse[]} uses @returns {Totals} */
function totalsOf({ blocks, segments }, at, blockRows, uses) {
  const totals = {
    segments: uses.length, reserved_bytes: 0, allocated_bytes: 0, requested_bytes: 0,
    pending_free_bytes: 0, free_bytes: 0, fragmented_bytes: 0, largest_free_bytes: 0,
  };
  for (const row of blockRows) {
    if (at >= freedAt(blocks, row)) {
      totals.pending_free_bytes += blocks.size[row];
    } else {
      totals.requested_bytes += blocks.size[row];
      totals.allocated_bytes += blocks.size[row] + blocks.rounding[row];
    }
  }
  for (const use of uses) {
    totals.reserved_bytes += segments.size[use.row];
    totals.free_bytes += use.free;
    totals.largest_free_bytes = Math.max(totals.largest_free_bytes, use.largestFree);
    if (use.end > use.first) totals.fragmented_bytes += use.free;
  }
  return totals;
}

/** Returns a moment's segments by pool, with the default pool first. @param {Moment} moment */
function poolsOf({ memory, segments }) {
  const pools = memory.pools.map((_, pool) => ({ pool, reserved: 0, free: 0, segments: /** @type {SegmentUse[]} */ ([]) }));
  for (const use of segments) {
    const pool = pools[memory.segments.pool[use.row]];
    pool.reserved += memory.segments.size[use.row];
    pool.free += use.free;
    pool.segments.push(use);
  }
  return pools.filter((pool) => pool.segments.length > 0);
}

/** Sums some of a moment's blocks by site, in the order of a summary. @param {Moment} moment @param {number[]} rows */
function holdersOf({ memory: { blocks }, at }, rows) {
  /** @type {Map<number, Holder>} */
  const bySite = new Map();
  for (const row of rows) {
    const site = holderOf(blocks, row, at);
    const holder = bySite.get(site) ?? { site, bytes: 0, blocks: 0, largest: row };
    holder.bytes += blocks.size[row];
    holder.blocks++;
    if (blocks.size[row] > blocks.size[holder.largest]) holder.largest = row;
    bySite.set(site, holder);
  }
  return [...bySite.values()].sort((a, b) => b.bytes - a.bytes || compareCalls(data.sites[a.site], data.sites[b.site]));
}

/** @param {Call} a @param {Call} b */
function compareCalls(a, b) {
  /** @param {string} x @param {string} y */
  const compare = (x, y) => Number(x > y) - Number(x < y);
  return compare(a.file, b.file) || a.line - b.line || compare(a.function, b.function);
}
