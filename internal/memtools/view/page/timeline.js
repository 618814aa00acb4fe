// Drawing the timeline, and the strip below it that shows where its range lies.

/** @param {[number, number] | null} [dragged] the ends of a range that is being chosen, in pixels */
function drawTimeline(dragged = null) {
  const plot = new Plot();
  const pen = clearedPen("timeline");
  drawAxes(pen, plot);

  pen.save();
  pen.beginPath();
  pen.rect(margin.left, margin.top, plot.width, plot.floor - margin.top);
  pen.clip();
  drawAreas(pen, plot);
  drawBound(pen, plot);
  drawLifetime(pen, plot);
  if (dragged) shade(pen, plot, dragged[0], dragged[1]);
  pen.restore();

  drawMarks(pen, plot);
  drawCursor(pen, plot);
}

/** Draws ticks at round numbers of bytes and of events. @param {Pen} pen @param {Plot} plot */
function drawAxes(pen, plot) {
  const dim = themed("dim");
  const byteStep = 2 ** Math.max(Math.ceil(Math.log2(plot.ceiling / 7)), 0);
  for (let bytes = 0; bytes <= plot.ceiling; bytes += byteStep) {
    const y = Math.round(plot.yOf(bytes));
    drawText(pen, bytes ? shortSizeText(bytes) : "0", margin.left - 8, y + 4, dim, "right");
    pen.fillStyle = themed("line");
    pen.fillRect(margin.left - 4, y, plot.width + 4, 1);
  }

  const least = Math.max(((state.right - state.left) * 80) / plot.width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const eventStep = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  for (let at = Math.max(Math.ceil((state.left - 0.5) / eventStep), 0) * eventStep; at + 0.5 <= state.right; at += eventStep) {
    const x = Math.floor(plot.xOf(at + 0.5));
    const half = pen.measureText(String(at)).width / 2;
    drawText(pen, String(at), Math.min(x, margin.left + plot.width - half), plot.floor + 15, dim, "center");
    pen.fillRect(x, plot.floor, 1, 4);
  }
}

/** @param {Pen} pen @param {Plot} plot */
function drawAreas(pen, plot) {
  const { device, course, search } = state;
  /** @param {number[]} ys @param {Paint} paint */
  const area = (ys, paint) => fillSteps(pen, margin.left, ys, plot.floor, paint);

  const reserved = plot.heights(course.reserved, plot.reserved);
  pen.globalAlpha = 0.7; // lets the grid show
  area(reserved, themed("reserved"));
  pen.globalAlpha = 1;
  if (search) {
    area(plot.heights(course.inUse, plot.inUse), themed("muted"));
    const matches = plot.matches.map((i) => (search.series[i] > 0 ? Math.min(plot.yOf(search.series[i]), plot.floor - 2) : plot.floor));
    area(matches, themed("match"));
  } else {
    const paints = bandPaints(pen);
    for (let band = pendingBand; band >= 0; band--) {
      const isEmpty = band > 0 && plot.inUse.every((i) => course.edges[band][i] === course.edges[band - 1][i]);
      if (!isEmpty) area(plot.heights(course.edges[band], plot.inUse), paints[band]);
    }
  }
  if (device.knowsSegments) {
    pen.strokeStyle = themed("edge");
    pen.lineWidth = 1.5;
    pen.stroke(steps(margin.left, reserved));
  }
}

/** Draws a dashed line at the most that could be reserved, if that is in view. @param {Pen} pen @param {Plot} plot */
function drawBound(pen, plot) {
  const bound = boundOf(state.device);
  if (!bound) return;
  pen.fillStyle = themed("alarm");
  for (let x = 0; x < plot.width; x += 8) pen.fillRect(margin.left + x, Math.round(plot.yOf(bound.bytes)), 4, 1);
}

/** Underlines the time for which the chosen block or segment is there. @param {Pen} pen @param {Plot} plot */
function drawLifetime(pen, plot) {
  const { choice } = state;
  if (!choice || choice.kind === "failure") return;
  const { born, died } = choice.kind === "block" ? choice.memory.blocks : choice.memory.segments;
  const from = plot.xOf(clamp(born[choice.row], state.left - 1, state.right + 1));
  const width = Math.max(plot.xOf(clamp(died[choice.row], state.left - 1, state.right + 1)) - from, 2);
  pen.fillStyle = themed("paper");
  pen.fillRect(from - 1, plot.floor - 5, width + 2, 5);
  pen.fillStyle = themed("ink");
  pen.fillRect(from, plot.floor - 4, width, 3);
}

/** @param {Pen} pen @param {Plot} plot @param {number} from @param {number} to */
function shade(pen, plot, from, to) {
  pen.globalAlpha = 0.25;
  pen.fillStyle = themed("accent");
  pen.fillRect(from, margin.top, to - from, plot.floor - margin.top);
  pen.globalAlpha = 1;
}

/** Returns the column in the middle of a moment, or the nearest that shows. @param {Plot} plot @param {number} at */
function columnOfMoment(plot, at) {
  return clamp(Math.floor(plot.xOf(at + 0.5)), margin.left, margin.left + plot.width - 1);
}

/** Returns the y of the top of the memory in use. @param {Plot} plot @param {number} at */
function surfaceAt(plot, at) {
  return Math.max(plot.yOf(state.course.inUse[at - state.course.start]), margin.top);
}

/** @param {Pen} pen @param {Plot} plot */
function drawMarks(pen, plot) {
  pen.font = "bold 12px system-ui, sans-serif";
  for (const mark of visibleMarks(plot)) {
    const x = columnOfMoment(plot, mark.at);
    drawText(pen, mark.glyph, Math.min(x + 0.5, margin.left + plot.width - 5), margin.top - 5, themed(mark.colour), "center");
    pen.globalAlpha = 0.45;
    pen.fillRect(x, margin.top, 1, surfaceAt(plot, mark.at) - margin.top);
    pen.globalAlpha = 1;
  }
}

/** Draws a line at the chosen moment. That of the snapshot is at the very end. @param {Pen} pen @param {Plot} plot */
function drawCursor(pen, plot) {
  const { moment, course, left, right } = state;
  const at = Math.min(moment.at, course.end);
  const isInView = at === course.end ? right === course.end : at + 1 > left && at < right;
  if (!isInView) return;
  const x = columnOfMoment(plot, at);
  pen.fillStyle = themed("ink");
  const surface = at === course.end ? plot.floor : surfaceAt(plot, at);
  pen.fillRect(x, margin.top - 2, 1, surface - margin.top + 2);
  if (at === course.end) return;
  for (let y = plot.floor - 2; y > surface; y -= 6) pen.fillRect(x, y, 1, 2); // dotted, so as not to hide a spike
  pen.beginPath();
  pen.arc(x + 0.5, surface, 3.5, 0, 2 * Math.PI);
  pen.fill();
  pen.strokeStyle = themed("paper");
  pen.stroke();
}

const overviewColumns = remembered(columnsOf);

function drawOverview() {
  const { course, left, right } = state;
  const pen = clearedPen("overview");
  const width = Math.max(pen.canvas.clientWidth - margin.left, 1);
  const height = pen.canvas.clientHeight;
  const most = Math.max(course.inUse[course.peak - course.start], 1);
  const ys = overviewColumns(course.inUse, 0, course.inUse.length, width).map((i) => height - (course.inUse[i] / most) * (height - 3));
  fillSteps(pen, margin.left, ys, height, themed("muted"));

  const from = margin.left + ((left - course.start) / course.inUse.length) * width;
  const span = Math.max(((right - left) / course.inUse.length) * width, 3);
  pen.beginPath();
  pen.roundRect(from + 0.5, 0.5, span - 1, height - 1, 3);
  pen.strokeStyle = themed(span < width ? "accent" : "line");
  pen.stroke();
  pen.fillStyle = span < width ? themed("wash") : "transparent";
  pen.fill();
}

/** Shows the text, buttons and legend around the timeline. */
function showTimelineControls() {
  const { device, course, left, right } = state;
  const hasPeak = hasMoment(course, device.peakEvent);
  const bound = boundOf(device);
  byId("peak-text").textContent = device.peakText;
  byId("peak").textContent = hasPeak ? "Go to the peak" : "Go to the peak of these events";
  byId("range").textContent = `Events ${Math.max(Math.floor(left), device.from)}:${Math.ceil(right)} of ${device.events}`;
  inputById("reset").disabled = left === course.start && right === course.end;
  inputById("fit").checked = state.fitsHeight;
  byId("key-pending").hidden = !course.hasPending;
  byId("key-reserved").hidden = !device.knowsSegments;
  byId("key-bound").hidden = !bound || bound.bytes > steadyCeiling();
  byId("bound-text").textContent = bound && `${bound.name}, ${shortSizeText(bound.bytes)}`;
  byId("key-peak").hidden = !hasPeak;
  byId("key-release").hidden = device.releases.length === 0;
  byId("key-failure").hidden = device.failedEvents.length === 0;
}
