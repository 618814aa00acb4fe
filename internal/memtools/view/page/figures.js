// The heading and the figures of the chosen moment.

const showFigures = remembered((/** @type {Device} */ device, /** @type {Moment} */ moment) => {
  byId("moment").textContent = momentText(device, moment.at);
  byId("happened").textContent = happenedText(device, moment);
  fill("figures", [...blockFigures(device, moment), ...(moment.knowsSegments ? segmentFigures(moment) : [])]);
});

/** @param {string} name @param {number} bytes @param {string} remark @param {string} meaning */
function figure(name, bytes, remark, meaning) {
  const tile = element("div", "", element("dt", "", name), element("dd", "value", sizeText(bytes)), element("dd", "", remark));
  tile.title = meaning;
  return tile;
}

/** History has only what was asked for, and the snapshot has the rounding too. @param {Device} device @param {Moment} moment */
function blockFigures(device, { at, inUse, totals }) {
  const rounding = Math.max(totals.allocated_bytes - totals.requested_bytes, 0);
  return [
    at === device.events
      ? figure("Allocated", totals.allocated_bytes, `${sizeText(rounding)} is rounding`, "The blocks that the program holds")
      : figure("In use", inUse, `+ ${sizeText(rounding)} rounding`,
        "What was asked for and cannot be used again yet, pending or not. History lacks the rounding, so that is an estimate."),
    figure("Pending", totals.pending_free_bytes, "waiting for a stream", "Freed, but in use by a stream"),
  ];
}

/** @param {Moment} moment */
function segmentFigures(moment) {
  const { totals } = moment;
  const figures = [
    figure("Reserved", totals.reserved_bytes, `in ${countText(totals.segments, "segment")}`, "What the allocator has from the driver"),
    figure("Free", totals.free_bytes, `largest ${sizeText(totals.largest_free_bytes)}`, "Reserved and in no block, and the largest piece of that"),
    figure("Fragmented", totals.fragmented_bytes, `${percentText(totals.fragmented_bytes, totals.reserved_bytes)} of reserved`,
      "Free, in segments that cannot be given back since they also have a block"),
  ];
  const pools = poolsOf(moment).filter(({ pool }) => pool > 0);
  if (pools.length > 0) {
    const reserved = pools.reduce((sum, pool) => sum + pool.reserved, 0);
    const free = pools.reduce((sum, pool) => sum + pool.free, 0);
    figures.push(figure("Private pools", reserved, `${sizeText(free)} is free`, "Reserved in pools that are kept for certain work, such as a graph"));
  }
  return figures;
}

/** Says what the moment's event did. @param {Device} device @param {Moment} moment */
function happenedText(device, { at, memory: { blocks, segments } }) {
  if (at < device.from || at === device.events) return "";
  if (device.failedEvents.includes(at)) return "a request ran out of memory";
  const emptied = device.releases.find(({ event }) => event === at);
  if (emptied) return `the cache was emptied: ${sizeText(emptied.bytes)} went back to the driver`;

  /** @param {number} row */
  const block = (row) => `${sizeText(blocks.size[row])} from ${data.sites[siteOf(blocks, row)].name}`;
  const made = blocks.born.indexOf(at);
  if (made >= 0) return `allocated ${block(made)}`;
  const ended = blocks.died.indexOf(at);
  if (ended >= 0) return `${blocks.waited[ended] ? "a stream finished with" : "freed"} ${block(ended)}`;
  const freed = blocks.died.findIndex((_, row) => freedAt(blocks, row) === at);
  if (freed >= 0) return `freed ${block(freed)}, which a stream still uses`;

  /** @param {number[]} events */
  const bytesAt = (events) => events.reduce((sum, event, row) => (event === at ? sum + segments.size[row] : sum), 0);
  const growth = bytesAt(segments.born) - bytesAt(segments.died);
  if (growth === 0) return "";
  return growth > 0 ? `reserved ${sizeText(growth)} from the driver` : `gave ${sizeText(-growth)} back to the driver`;
}
