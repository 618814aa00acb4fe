// Figures over time. A series has a number of bytes for each moment of the page, starting before its first event.

/** The sites that hold most get a band of colour each. These two bands come after theirs. */
const otherBand = 8;
const pendingBand = 9;

/**
 * What is worked out once for a device.
 * @typedef {object} Course
 * @property {number} start the first moment
 * @property {number} end the moment after the last; the snapshot is not among them
 * @property {Uint8Array} bandOfSite
 * @property {number[]} siteOfBand for the bands before otherBand
 * @property {Float64Array[]} edges the upper edge of each band, with the bands stacked
 * @property {Float64Array} inUse
 * @property {Float64Array} reserved
 * @property {number} peak the fullest moment
 * @property {number} mostReserved
 * @property {boolean} hasPending whether a freed block ever waits for a stream
 */

/** Adds up spans of time into a series. */
class SeriesBuilder {
  /** @param {Device} device */
  constructor(device) {
    this.start = device.from - 1;
    this.moments = device.history ? device.to - this.start : 0;
    this.changes = new Float64Array(this.moments + 1);
  }

  /** @param {number} from @param {number} to @param {number} bytes */
  add(from, to, bytes) {
    this.changes[clamp(from - this.start, 0, this.moments)] += bytes;
    this.changes[clamp(to - this.start, 0, this.moments)] -= bytes;
  }

  /** Returns the series, after which the builder is spent. @param {Float64Array} [below] a series to stack it on */
  finish(below) {
    const series = this.changes.subarray(0, this.moments);
    let bytes = 0;
    for (let i = 0; i < series.length; i++) {
      bytes += series[i];
      series[i] = below ? bytes + below[i] : bytes;
    }
    return series;
  }
}

/** Returns the first index of the largest value in a range. @param {Float64Array} series */
function highest(series, from = 0, to = series.length) {
  let best = from;
  for (let i = from + 1; i < to; i++) {
    if (series[i] > series[best]) best = i;
  }
  return best;
}

/** @param {Device} device @returns {Course} */
function courseOf(device) {
  const siteOfBand = chooseBands(device);
  const bandOfSite = new Uint8Array(data.sites.length).fill(otherBand);
  siteOfBand.forEach((site, band) => (bandOfSite[site] = band));
  bandOfSite[data.pendingSite] = pendingBand;

  const bands = Array.from({ length: pendingBand + 1 }, () => new SeriesBuilder(device));
  const segmentBytes = new SeriesBuilder(device);
  if (device.history) {
    const { blocks, segments } = device.history;
    blocks.size.forEach((bytes, row) => {
      bands[bandOfSite[siteOf(blocks, row)]].add(blocks.born[row], freedAt(blocks, row), bytes);
      bands[pendingBand].add(freedAt(blocks, row), blocks.died[row], bytes);
    });
    segments.size.forEach((bytes, row) => segmentBytes.add(segments.born[row], segments.died[row], bytes));
  }
  /** @type {Float64Array[]} */
  const edges = [];
  for (const band of bands) edges.push(band.finish(edges.at(-1)));

  const start = device.from - 1;
  const inUse = edges[pendingBand];
  const reserved = segmentBytes.finish();
  const mostReserved = Math.max(reserved[highest(reserved)] ?? 0, device.totals.reserved_bytes);
  const hasPending = device.history?.blocks.waited.some((moments) => moments > 0) ?? false;
  const peak = start + highest(inUse);
  return { start, end: start + inUse.length, bandOfSite, siteOfBand, edges, inUse, reserved, peak, mostReserved, hasPending };
}

/**
 * Returns the sites that hold most, on average and at the peak. Those that hold most on average come first, since
 * steady bands are easier to read at the bottom.
 * @param {Device} device
 */
function chooseBands(device) {
  const { blocks } = device.history ?? device.snapshot;
  const peak = device.history ? device.peakEvent : device.events;
  const average = new Float64Array(data.sites.length);
  const atPeak = new Float64Array(data.sites.length);
  blocks.size.forEach((bytes, row) => {
    const site = siteOf(blocks, row);
    const moments = Math.min(freedAt(blocks, row), device.to) - Math.max(blocks.born[row], device.from - 1);
    average[site] += (bytes * Math.max(moments, 0)) / (device.to - device.from + 1);
    if (blocks.born[row] <= peak && peak < freedAt(blocks, row)) atPeak[site] += bytes;
  });
  /** @param {number} site */
  const weight = (site) => average[site] + atPeak[site];
  const heaviest = [...data.sites.keys()].filter((site) => weight(site) > 0).sort((a, b) => weight(b) - weight(a));
  return heaviest.slice(0, otherBand).sort((a, b) => average[b] - average[a]);
}
