// Drawing the map of segments, and the pointer on it. The canvas stays in view while a tall box scrolls behind it,
// so only the rows that show are drawn.

/** Draws runs along the rows of the map. */
class MapPainter {
  /** @param {MapLayout} layout */
  constructor({ width }) {
    const scrolled = Math.round(byId("map-window").scrollTop);
    this.width = width;
    this.pen = clearedPen("map");
    this.pen.translate(0, -scrolled);
    this.from = Math.floor(scrolled / mapRow.pitch) * width;
    this.to = Math.ceil((scrolled + this.pen.canvas.clientHeight) / mapRow.pitch) * width;
  }

  /**
   * Calls draw with the part of a run that is in each row that shows.
   * @param {number} from @param {number} to @param {(x: number, y: number, width: number) => void} draw
   */
  eachPart(from, to, draw) {
    const end = Math.min(to, this.to);
    for (let at = Math.max(from, this.from); at < end; ) {
      const row = Math.floor(at / this.width);
      const stop = Math.min(end, (row + 1) * this.width);
      draw(at - row * this.width, row * mapRow.pitch + mapRow.caption, stop - at);
      at = stop;
    }
  }

  /** @param {number} from @param {number} to @param {Paint} paint */
  fill(from, to, paint) {
    this.pen.fillStyle = paint;
    this.eachPart(from, to, (x, y, width) => this.pen.fillRect(x, y, width, mapRow.bar));
  }

  /** @param {number} from @param {number} to @param {string} colour @param {number} thickness */
  outline(from, to, colour, thickness) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = thickness;
    const inset = (thickness % 2) / 2;
    this.eachPart(from, to, (x, y, width) => this.pen.strokeRect(x + inset, y + inset, width - 2 * inset, mapRow.bar - 2 * inset));
  }
}

function drawMap() {
  if (!state.moment.knowsSegments) return;
  const layout = mapLayout();
  const height = Math.max(layout.rows, 1) * mapRow.pitch;
  byId("map-extent").style.height = `${height}px`;
  byId("map").style.height = "0"; // so that it does not hold the window open
  byId("map").style.height = `${Math.min(height, byId("map-window").clientHeight)}px`;

  const painter = new MapPainter(layout);
  const shown = layout.placed.filter(({ start, length }) => start + length > painter.from && start < painter.to);
  drawSegments(painter, shown);
  const paints = state.search ? Array(pendingBand + 1).fill(themed("muted")) : bandPaints(painter.pen);
  const { moment, search, course } = state;
  drawBlocks(painter, shown, (row) => paints[course.bandOfSite[holderOf(moment.memory.blocks, row, moment.at)]]);
  if (search) {
    const match = themed("match");
    drawBlocks(painter, shown, (row) => (isMatch(search, moment, row) ? match : null));
  }
  outlineChoice(painter, layout);

  painter.pen.font = "600 12px system-ui, sans-serif";
  for (const { row, text } of layout.headings) drawText(painter.pen, text, 0, row * mapRow.pitch + 24, themed("ink"), "left");
}

/** Draws segments as if they were empty, each with its size where there is room. @param {MapPainter} painter @param {PlacedSegment[]} shown */
function drawSegments(painter, shown) {
  const { pen, width } = painter;
  const [fragmented, edge, dim] = ["fragmented", "edge", "dim"].map(themed);
  pen.font = "10px system-ui, sans-serif";
  for (const { use, start, length } of shown) {
    if (use.end > use.first) painter.fill(start, start + length, fragmented);
    painter.outline(start, start + length, edge, 1);
    const caption = shortSizeText(state.moment.memory.segments.size[use.row]);
    if (length > 20 && pen.measureText(caption).width <= length) {
      drawText(pen, caption, start % width, Math.floor(start / width) * mapRow.pitch + mapRow.caption - 3, dim, "left");
    }
    painter.eachPart(start + width, start + length, (x, y) => drawText(pen, "continued", x, y - 3, edge, "left"));
  }
}

/**
 * Draws each block at least a pixel wide, and no pixel twice.
 * @param {MapPainter} painter @param {PlacedSegment[]} shown @param {(row: number) => Paint | null} paintOf
 */
function drawBlocks(painter, shown, paintOf) {
  const seam = `${themed("paper")}80`; // half transparent, so that it is not taken for the gap between segments
  for (const segment of shown) {
    let reached = segment.start;
    for (let i = segment.use.first; i < segment.use.end; i++) {
      const row = state.moment.blocks[i];
      const span = blockSpan(segment, row);
      const start = Math.min(Math.round(span.from), segment.start + segment.length - 1);
      const to = Math.max(Math.round(span.to), start + 1);
      const paint = to > reached && paintOf(row);
      if (!paint) continue;
      const from = Math.max(start, reached);
      painter.fill(from, to, paint);
      if (from === reached && from > segment.start && to - from > 4) painter.fill(from, from + 1, seam);
      reached = to;
    }
  }
}

/** @param {MapPainter} painter @param {MapLayout} layout */
function outlineChoice(painter, layout) {
  const { choice, moment } = state;
  if (!choice || choice.kind === "failure" || choice.memory !== moment.memory) return;
  const segment = choice.kind === "block" ? segmentWith(layout, choice.row) : layout.placed.find(({ use }) => use.row === choice.row);
  if (!segment) return;
  const { from, to } = choice.kind === "block" ? blockSpan(segment, choice.row) : { from: segment.start, to: segment.start + segment.length };
  painter.outline(Math.round(from), Math.max(Math.round(to), Math.round(from) + 2), themed("ink"), 2);
}

/** Scrolls the map to a block, if it is out of view. @param {number} row */
function scrollMapTo(row) {
  const layout = mapLayout();
  const segment = segmentWith(layout, row);
  if (!segment) return;
  const view = byId("map-window");
  const y = Math.floor(blockSpan(segment, row).from / layout.width) * mapRow.pitch;
  view.scrollTop = clamp(view.scrollTop, y + mapRow.pitch - view.clientHeight, y);
}

function showMapControls() {
  const { least, most } = rowBytesLimits(state.course);
  byId("scale").textContent = `A row is ${shortSizeText(state.rowBytes)}`;
  inputById("larger").disabled = state.rowBytes / 2 < least;
  inputById("smaller").disabled = state.rowBytes >= most;
}

function listenToMap() {
  const canvas = byId("map");
  const view = byId("map-window");
  /** @param {MouseEvent} e */
  const hitOf = (e) => mapHit(e.offsetX, e.offsetY + view.scrollTop);
  /** @param {number} factor */
  const magnify = (factor) => {
    const scrolled = view.scrollTop;
    update({ rowBytes: state.rowBytes / factor });
    view.scrollTop = scrolled * factor;
  };

  canvas.onclick = (e) => {
    const hit = hitOf(e);
    const { memory } = state.moment;
    if (!hit) update({ choice: null });
    else if (hit.block === undefined) update({ choice: { kind: "segment", memory, row: hit.use.row } });
    else update({ choice: { kind: "block", memory, row: hit.block } });
  };
  canvas.onpointermove = (e) => showTip(e, mapTip(hitOf(e)));
  canvas.onpointerleave = (e) => showTip(e, []);
  view.onscroll = drawMap;
  byId("larger").onclick = () => magnify(2);
  byId("smaller").onclick = () => magnify(1 / 2);
}

/** @param {ReturnType<typeof mapHit>} hit */
function mapTip(hit) {
  if (!hit) return [];
  const { memory: { blocks, segments }, at } = state.moment;
  const segment = `Segment of ${sizeText(segments.size[hit.use.row])}, of which ${sizeText(hit.use.free)} is free`;
  if (hit.block === undefined) return [segment];
  return [`Block of ${sizeText(blocks.size[hit.block])}`, data.sites[holderOf(blocks, hit.block, at)].name, segment];
}
