// The timeline's geometry: which moment each column of pixels shows, and where bytes and times lie.

/** The margins around the plot. The marks are in the top one. */
const margin = { left: 62, top: 18, bottom: 20 };

/**
 * Returns for each column the index of its highest value, so that no spike is lost.
 * @param {Float64Array} series @param {number} from @param {number} to @param {number} width
 */
function columnsOf(series, from, to, width) {
  const edge = (/** @type {number} */ column) => from + ((to - from) * column) / width;
  return Array.from({ length: width }, (_, column) => {
    const first = Math.min(Math.floor(edge(column)), series.length - 1);
    const end = column === width - 1 ? Math.ceil(to) : Math.floor(edge(column + 1));
    return highest(series, first, Math.min(end, series.length));
  });
}

const inUseColumns = remembered(columnsOf);
const reservedColumns = remembered(columnsOf);
const matchColumns = remembered(columnsOf);

/** The timeline as it is drawn for the present state. */
class Plot {
  constructor() {
    const canvas = byId("timeline");
    const { course, search, left, right } = state;
    this.width = Math.max(canvas.clientWidth - margin.left, 1);
    this.floor = canvas.clientHeight - margin.bottom;

    /** @type {[number, number, number]} */
    const range = [left - course.start, right - course.start, this.width];
    this.inUse = inUseColumns(course.inUse, ...range);
    this.reserved = reservedColumns(course.reserved, ...range);
    this.matches = search ? matchColumns(search.series, ...range) : [];
    this.ceiling = Math.max(state.fitsHeight ? this.mostShown() : steadyCeiling(), 1) * 1.04;
  }

  /** Returns the most that the range has of the matches, or else of memory in use. */
  mostShown() {
    const { course, search } = state;
    const mostMatched = search ? Math.max(...this.matches.map((i) => search.series[i])) : 0;
    return mostMatched || Math.max(...this.inUse.map((i) => course.inUse[i]));
  }

  /** @param {number} time */
  xOf(time) {
    return margin.left + ((time - state.left) / (state.right - state.left)) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return state.left + clamp((x - margin.left) / this.width, 0, 1) * (state.right - state.left);
  }

  /** @param {number} bytes */
  yOf(bytes) {
    return this.floor - (bytes / this.ceiling) * (this.floor - margin.top);
  }

  /** @param {Float64Array} series @param {number[]} columns */
  heights(series, columns) {
    return columns.map((i) => this.yOf(series[i]));
  }

  /**
   * Returns the moment that is drawn at a point. A spike may be one pixel wide, so a point in the air takes a column
   * close by that reaches up to it. Matches are drawn in front, and so come first.
   * @param {number} x @param {number} y
   */
  momentAt(x, y) {
    const { course, search } = state;
    const column = clamp(Math.floor(x - margin.left), 0, this.width - 1);
    const nearby = [0, -1, 1, -2, 2, -3, 3].map((offset) => clamp(column + offset, 0, this.width - 1));
    /** @param {Float64Array} series @param {number[]} columns */
    const reaching = (series, columns) => nearby.map((c) => columns[c]).find((i) => series[i] > 0 && this.yOf(series[i]) <= y + 1);
    const match = search ? reaching(search.series, this.matches) : undefined;
    return course.start + (match ?? reaching(course.inUse, this.inUse) ?? this.inUse[column]);
  }
}

/** Returns the top of a scale that suits every moment, with room for the device's size or cap if it is near. */
function steadyCeiling() {
  const { device, course } = state;
  const most = Math.max(course.inUse[course.peak - course.start], device.knowsSegments ? course.mostReserved : 0);
  const bound = boundOf(device)?.bytes ?? 0;
  return bound <= 1.5 * most ? Math.max(most, bound) : most;
}

/** Returns the most that could be reserved, if that is known. @param {Device} device */
function boundOf({ capacity, limit }) {
  if (limit > 0 && (capacity === 0 || limit < capacity)) return { name: "the cap", bytes: limit };
  return capacity > 0 ? { name: "the device", bytes: capacity } : null;
}

/** @typedef {{at: number, glyph: string, colour: string, text: string}} Mark */

/** Returns the marks above the timeline, with the weightiest last. @returns {Mark[]} */
const marksOf = remembered((/** @type {Device} */ device) => [
  ...device.releases.map(({ event, bytes }) => (
    { at: event, glyph: "◆", colour: "release", text: `The cache was emptied: ${sizeText(bytes)} went back to the driver` })),
  { at: device.peakEvent, glyph: "▼", colour: "ink", text: "The peak" },
  ...device.failedEvents.map((at) => ({ at, glyph: "✕", colour: "alarm", text: "A request ran out of memory" })),
]);

/** Returns the marks in the range, but only one of a kind in each column of pixels. @param {Plot} plot */
function visibleMarks(plot) {
  const marks = marksOf(state.device);
  const columnOf = (/** @type {Mark} */ mark) => Math.floor(plot.xOf(mark.at + 0.5));
  return marks.filter((mark, i) => {
    const isCovered = marks[i + 1]?.glyph === mark.glyph && columnOf(marks[i + 1]) === columnOf(mark);
    return mark.at + 1 > state.left && mark.at < state.right && !isCovered;
  });
}
