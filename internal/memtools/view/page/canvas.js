// Drawing on canvases, in the colours of the style sheet.

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {string | CanvasPattern} Paint */

/** Returns a pen for a canvas that has been cleared, which draws in CSS pixels. @param {string} id */
function clearedPen(id) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return pen;
}

/** Returns one of the present theme's colours. @param {string} name */
function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Returns the paint of each band. @param {Pen} pen @returns {Paint[]} */
function bandPaints(pen) {
  const colours = Array.from({ length: pendingBand }, (_, band) => themed(`band-${band}`));
  return [...colours, hatching(pen)];
}

/** @param {Pen} pen */
function hatching(pen) {
  const side = 6;
  const tile = new OffscreenCanvas(side, side);
  const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = themed("paper");
  tilePen.fillRect(0, 0, side, side);
  tilePen.fillStyle = themed("pending");
  for (let y = 0; y < side; y++) {
    for (const x of [-y, side - y]) tilePen.fillRect(x, y, side / 2, 1);
  }
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/** @param {Pen} pen @param {string} text @param {number} x @param {number} y @param {string} colour @param {CanvasTextAlign} align */
function drawText(pen, text, x, y, colour, align) {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

/** Returns a line that has one height for each column of pixels. @param {number} left @param {number[]} ys */
function steps(left, ys) {
  const path = new Path2D();
  ys.forEach((y, column) => {
    if (y !== ys[column - 1]) path.lineTo(left + column, y);
    if (y !== ys[column + 1]) path.lineTo(left + column + 1, y);
  });
  return path;
}

/** Fills from such a line down to a floor. @param {Pen} pen @param {number} left @param {number[]} ys @param {number} floor @param {Paint} paint */
function fillSteps(pen, left, ys, floor, paint) {
  const path = steps(left, ys);
  path.lineTo(left + ys.length, floor);
  path.lineTo(left, floor);
  pen.fillStyle = paint;
  pen.fill(path);
}
