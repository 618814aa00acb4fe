// Where the segments lie in the map. They flow like words, pool by pool and by address, and one that is longer than
// a row runs over several. The scale is the same at every moment.

/** A row has a line for captions, and then the bars. */
const mapRow = { caption: 13, bar: 15, pitch: 30, gap: 5, shortest: 5 };

/**
 * A place along the rows is the row's number times the width, plus x.
 * @typedef {{use: SegmentUse, start: number, length: number}} PlacedSegment
 * @typedef {{width: number, rows: number, placed: PlacedSegment[], headings: {row: number, text: string}[]}} MapLayout
 */

/** Returns a round number of bytes for a row, which gives more rows to more segments. @param {Device} device @param {Course} course */
function firstRowBytes(device, course) {
  const { segments } = device.totals;
  const rows = Math.max(Math.min(3 + segments / 6, 11), Math.min(segments / 60, 200));
  return 2 ** Math.ceil(Math.log2(Math.max(course.mostReserved / rows, 1024)));
}

/** Returns the range of the scale: from as many rows as a browser can scroll, to one. @param {Course} course */
function rowBytesLimits(course) {
  return { least: Math.max(course.mostReserved / 200_000, 1024), most: course.mostReserved };
}

/** @param {Moment} moment @param {number} rowBytes @param {number} width @returns {MapLayout} */
function layOutSegments(moment, rowBytes, width) {
  const { memory } = moment;
  const pools = poolsOf(moment);
  const hasHeadings = pools.some(({ pool }) => pool > 0);
  const placed = [];
  const headings = [];
  let next = 0;
  const nextRow = () => Math.ceil(next / width);

  for (const { pool, segments, reserved, free } of pools) {
    if (hasHeadings) {
      const figures = `${sizeText(reserved)} in ${countText(segments.length, "segment")}, of which ${sizeText(free)} is free`;
      headings.push({ row: nextRow(), text: `${poolText(memory, pool)}: ${figures}` });
      next = (nextRow() + 1) * width;
    }
    for (const use of segments) {
      const length = Math.max(Math.round((memory.segments.size[use.row] / rowBytes) * width), mapRow.shortest);
      if ((next % width) + length > width) next = nextRow() * width;
      placed.push({ use, start: next, length });
      next += length;
      next = Math.min(next + mapRow.gap, nextRow() * width);
    }
  }
  return { width, rows: nextRow(), placed, headings };
}

const rememberedLayout = remembered(layOutSegments);

function mapLayout() {
  return rememberedLayout(state.moment, state.rowBytes, Math.max(byId("map-extent").clientWidth, 1));
}

/** Returns where a block of a segment starts and ends along the rows. @param {PlacedSegment} segment @param {number} row */
function blockSpan({ use, start, length }, row) {
  const { blocks, segments } = state.moment.memory;
  const perByte = length / Math.max(segments.size[use.row], 1);
  const from = start + (blocks.place[row] - segments.place[use.row]) * perByte;
  return { from, to: Math.min(from + (blocks.size[row] + blocks.rounding[row]) * perByte, start + length) };
}

/** Returns the placed segment that has a block, if one does. @param {MapLayout} layout @param {number} row */
function segmentWith({ placed }, row) {
  const index = state.moment.blocks.indexOf(row);
  return placed.find(({ use }) => use.first <= index && index < use.end);
}

/**
 * Returns the segment at a point of the map, and the block there, if any: a match before any other, since matches are
 * drawn in front. A caption stands for its segment.
 * @param {number} x @param {number} y
 */
function mapHit(x, y) {
  const { moment, search } = state;
  const { placed, width } = mapLayout();
  const along = Math.floor(y / mapRow.pitch) * width + Math.floor(x) + 0.5;
  const segment = placed[firstWhere(placed.length, (i) => placed[i].start + placed[i].length > along)];
  if (!segment || segment.start > along) return null;
  if (y % mapRow.pitch < mapRow.caption) return { use: segment.use, block: undefined };

  const rows = moment.blocks.slice(segment.use.first, segment.use.end);
  /** @param {number} row */
  const distance = (row) => {
    const { from, to } = blockSpan(segment, row);
    return Math.max(from - along, along - to, 0);
  };
  const near = rows.filter((row) => distance(row) <= 1.5).sort((a, b) => distance(a) - distance(b));
  return { use: segment.use, block: near.find((row) => search && isMatch(search, moment, row)) ?? near.at(0) };
}
