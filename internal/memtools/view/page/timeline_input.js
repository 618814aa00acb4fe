// The pointer on the timeline and on the strip below it.

/** How many pixels the pointer may move in a click, and how far from a mark it may be. */
const slack = 5;

function listenToTimeline() {
  const canvas = byId("timeline");
  /** @type {{x: number, left: number, pans: boolean} | null} */
  let press = null;

  canvas.addEventListener("wheel", turnWheel, { passive: false });
  canvas.onpointerdown = (e) => {
    if (e.button > 1) return;
    press = { x: e.offsetX, left: state.left, pans: e.shiftKey || e.button === 1 };
    canvas.setPointerCapture(e.pointerId);
    showTip(e, []);
  };
  canvas.onpointermove = (e) => {
    const width = state.right - state.left;
    if (!press) showTip(e, timelineTip(e.offsetX, e.offsetY));
    else if (press.pans) update(rangeFrom(press.left + ((press.x - e.offsetX) / new Plot().width) * width, width));
    else drawTimeline([press.x, e.offsetX]);
  };
  canvas.onpointerup = (e) => {
    if (press && !press.pans) clickOrZoom(press.x, e.offsetX, e.offsetY);
    press = null;
  };
  canvas.onpointercancel = () => {
    press = null;
    drawTimeline();
  };
  canvas.onpointerleave = (e) => showTip(e, []);
}

/** @param {number} pressedX @param {number} x @param {number} y */
function clickOrZoom(pressedX, x, y) {
  const plot = new Plot();
  if (Math.abs(x - pressedX) < slack) {
    goTo(markAt(plot, x, y)?.at ?? plot.momentAt(x, y));
    return;
  }
  const from = plot.timeAt(Math.min(pressedX, x));
  update(rangeFrom(from, plot.timeAt(Math.max(pressedX, x)) - from));
}

/** Zooms or pans by as much as was scrolled. A pinch comes as a small scroll with Ctrl. @param {WheelEvent} e */
function turnWheel(e) {
  e.preventDefault();
  showTip(e, []);
  const plot = new Plot();
  const pixels = [1, 32, plot.floor][e.deltaMode]; // in a pixel, a line and a page
  if (Math.abs(e.deltaX) > Math.abs(e.deltaY)) pan((e.deltaX * pixels) / plot.width);
  else if (e.shiftKey) pan((e.deltaY * pixels) / plot.width);
  else zoom(2 ** ((e.deltaY * pixels) / (e.ctrlKey ? 80 : 300)), plot.timeAt(e.offsetX));
}

/** @param {Plot} plot @param {number} x @param {number} y */
function markAt(plot, x, y) {
  if (y > margin.top) return undefined;
  const distance = (/** @type {Mark} */ mark) => Math.abs(columnOfMoment(plot, mark.at) - x);
  const near = visibleMarks(plot).filter((mark) => distance(mark) <= slack + 2);
  return near.sort((a, b) => distance(b) - distance(a)).at(-1);
}

/** Describes what a click at a point would pick. @param {number} x @param {number} y */
function timelineTip(x, y) {
  const { device, course, search } = state;
  const plot = new Plot();
  const mark = markAt(plot, x, y);
  if (mark) return [momentText(device, mark.at), mark.text];
  if (x < margin.left) return [];

  const at = plot.momentAt(x, y);
  const i = at - course.start;
  const reserved = device.knowsSegments ? ` of ${sizeText(course.reserved[i])} reserved` : "";
  const lines = [momentText(device, at), `${sizeText(course.inUse[i])} in use${reserved}`];
  if (search) return [...lines, `${sizeText(search.series[i])} in matches`];

  const band = course.edges.findIndex((edge) => plot.yOf(edge[i]) <= y);
  if (band < 0 || y >= plot.floor) return lines;
  const bytes = course.edges[band][i] - (course.edges[band - 1]?.[i] ?? 0);
  const site = band === pendingBand ? data.pendingSite : course.siteOfBand[band];
  return [...lines, `${sizeText(bytes)}: ${data.sites[site]?.name ?? "other sites"}`];
}

/** Dragging the strip moves the range. Pressing outside the range first brings its middle there. */
function listenToOverview() {
  const canvas = byId("overview");
  let grip = 0;
  /** @param {PointerEvent} e */
  const timeAt = (e) => state.course.start + ((e.offsetX - margin.left) / (canvas.clientWidth - margin.left)) * state.course.inUse.length;
  /** @param {PointerEvent} e */
  const follow = (e) => update(rangeFrom(timeAt(e) - grip, state.right - state.left));

  canvas.onpointerdown = (e) => {
    const isInside = timeAt(e) >= state.left && timeAt(e) <= state.right;
    grip = isInside ? timeAt(e) - state.left : (state.right - state.left) / 2;
    canvas.setPointerCapture(e.pointerId);
    follow(e);
  };
  canvas.onpointermove = (e) => {
    if (canvas.hasPointerCapture(e.pointerId)) follow(e);
  };
}
