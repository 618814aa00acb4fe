// @ts-check
"use strict";

/** @typedef {{born: number[], died: number[], region: number[], offset: number[], size: number[], stack: number[]}} Columns */
/** @typedef {{event: number, request_bytes: number, verdict: string, reason: string}} Failure */
/** @typedef {{index: number, events: number, peak: number, from: number, to: number, regions: string[], blocks: Columns, segments: Columns, reserved: number[], ooms: Failure[]}} Device */
/** @typedef {{x: number, y: number, width: number, block: number}} Hit */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{devices: Device[], stacks: {site: number, frames: number[]}[], frames: string[], sites: string[]}} */
const data = JSON.parse(byId("data").textContent ?? "");
const timeline = /** @type {HTMLCanvasElement} */ (byId("timeline"));
const map = /** @type {HTMLCanvasElement} */ (byId("map"));

// The sites that hold most, over time and at the peak, get a band each, and the last colour is for all the others.
const colours = ["#3d7dd8", "#e8892b", "#3aa676", "#b05cc6", "#d9b52e", "#2fb3c4", "#d8587a", "#8a6d4f", "#9aa3b0"];
const chart = { left: 76, top: 10, bottom: 22, height: 280 };
const rowHeight = 16;

const view = {
  device: data.devices[0],
  moments: 1,
  /** @type {Map<number, number>} */ bandOfSite: new Map(),
  /** @type {Float64Array[]} each band's upper edge, by moment */ edges: [],
  reserved: new Float64Array(1),
  first: 0, last: 1, cursor: 0, peak: 0, selected: -1,
  /** @type {number[] | null} */ drag: null,
  /** @type {Hit[]} */ hits: [],
};

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return power ? `${(bytes / 1024 ** power).toFixed(2)} ${"KMGT"[power - 1]}iB` : `${Math.round(bytes)} bytes`;
}

/** @param {string} tag @param {string} text */
function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** @param {string} name */
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue("--" + name);
/** @param {number} block */
const siteOf = (block) => data.stacks[view.device.blocks.stack[block]].site;
/** @param {number} site */
const bandOf = (site) => view.bandOfSite.get(site) ?? colours.length - 1;
/** @param {Columns} runs */
const present = (runs) => [...runs.born.keys()].filter((i) => runs.born[i] <= view.cursor && view.cursor < runs.died[i]);

/** @param {number[]} blocks @param {(block: number) => number} weigh @returns {number[][]} site and weight, heaviest first */
function bySite(blocks, weigh) {
  const sums = new Map();
  for (const b of blocks) sums.set(siteOf(b), (sums.get(siteOf(b)) ?? 0) + weigh(b));
  return [...sums].sort((a, b) => b[1] - a[1]);
}

/** @param {Device} device */
function load(device) {
  const { blocks, reserved } = device, moments = device.to - device.from + 1;
  Object.assign(view, { device, moments, first: 0, last: moments, selected: -1, reserved: new Float64Array(moments) });
  const heaviest = bySite([...blocks.born.keys()], (b) =>
    blocks.size[b] * ((blocks.died[b] - blocks.born[b]) / moments + Number(blocks.born[b] <= device.peak && device.peak < blocks.died[b])));
  view.bandOfSite = new Map(heaviest.slice(0, colours.length - 1).map(([site], band) => [site, band]));

  view.edges = colours.map(() => new Float64Array(moments + 1));
  blocks.size.forEach((bytes, b) => {
    const changes = view.edges[bandOf(siteOf(b))];
    changes[blocks.born[b]] += bytes;
    changes[blocks.died[b]] -= bytes;
  });
  view.edges.forEach((edge, band) => {
    for (let m = 0, held = 0; m < moments; m++) {
      held += edge[m];
      edge[m] = held + (band ? view.edges[band - 1][m] : 0);
    }
  });
  for (let i = 0; i < reserved.length; i += 2) view.reserved.fill(reserved[i + 1], reserved[i], reserved[i + 2]);
  view.peak = highest(view.edges[colours.length - 1], 0, moments);

  const shown = device.ooms.filter((f) => f.event >= device.from && f.event < device.to).slice(-3);
  byId("failures").replaceChildren(...shown.map((f) => Object.assign(
    element("button", `Out of memory at event ${f.event}, asking for ${size(f.request_bytes)}. Verdict: ${f.verdict}: ${f.reason}.`),
    { onclick: () => pick(f.event - device.from + 1) })));
  pick(view.peak);
}

/** @param {Float64Array} values @param {number} from @param {number} to */
function highest(values, from, to) {
  let best = from;
  for (let m = from + 1; m < to; m++) if (values[m] > values[best]) best = m;
  return best;
}

/** @param {HTMLCanvasElement} canvas @param {number} height */
function cleared(canvas, height) {
  canvas.style.height = height + "px";
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return pen;
}

const chartWidth = () => Math.max(timeline.clientWidth - chart.left, 1);
/** @param {number} x */
const momentAt = (x) => view.first + (Math.min(Math.max(x - chart.left, 0), chartWidth()) / chartWidth()) * (view.last - view.first);
/** @param {number} moment */
const xOf = (moment) => chart.left + ((moment - view.first) / (view.last - view.first)) * chartWidth();

// Each column of pixels shows the fullest of its moments, so that no peak is lost.
function drawTimeline() {
  const pen = cleared(timeline, chart.height), floor = chart.height - chart.bottom, { device, first, last, reserved } = view;
  const total = view.edges[colours.length - 1], ink = themed("ink");
  const most = Math.max(reserved[highest(reserved, first, last)], total[highest(total, first, last)], 1) * 1.03;
  /** @param {number} bytes */
  const yOf = (bytes) => floor - (bytes / most) * (floor - chart.top);
  for (let x = chart.left; x < timeline.clientWidth; x++) {
    const from = Math.min(Math.floor(momentAt(x)), last - 1), m = highest(total, from, Math.floor(momentAt(x + 1)));
    pen.fillStyle = themed("free");
    pen.fillRect(x, yOf(reserved[m]), 1, floor - yOf(reserved[m]));
    for (let band = colours.length - 1; band >= 0; band--) {
      pen.fillStyle = colours[band];
      pen.fillRect(x, yOf(view.edges[band][m]), 1, floor - yOf(view.edges[band][m]));
    }
    pen.fillStyle = ink;
    pen.fillRect(x, yOf(reserved[m]), 1, 1);
  }
  pen.fillStyle = themed("dim");
  for (let tick = 0; tick <= 4; tick++) {
    pen.textAlign = "right";
    pen.fillText(size((most * tick) / 4), chart.left - 6, yOf((most * tick) / 4) + 4);
    pen.textAlign = tick === 0 ? "left" : tick === 4 ? "right" : "center";
    const x = chart.left + (chartWidth() * tick) / 4;
    pen.fillText(String(device.from + Math.min(Math.floor(momentAt(x)), last - 1)), x, floor + 15);
  }
  /** @param {number} moment @param {string} colour */
  const mark = (moment, colour) => {
    pen.fillStyle = colour;
    if (moment >= first && moment < last) pen.fillRect(Math.min(xOf(moment + 0.5), timeline.clientWidth - 1) - 1, 0, 2, floor);
  };
  mark(view.cursor, ink);
  for (const f of device.ooms) mark(f.event - device.from + 1, themed("alarm"));
  if (view.drag) {
    pen.fillStyle = "#3d7dd840";
    pen.fillRect(view.drag[0], 0, view.drag[1] - view.drag[0], floor);
  }
  byId("range").textContent = device.events ? `Events ${device.from + first} to ${device.from + last - 1} of ${device.events}` : "History was off: there are no events";
}

/** @returns {number[][]} the region, offset and size of each segment at the cursor, by address */
function segmentsNow() {
  const { region, offset, size: sizes } = view.device.segments;
  const steps = present(view.device.segments).flatMap((i) => [
    [region[i], offset[i], Math.sign(sizes[i])], [region[i], offset[i] + Math.abs(sizes[i]), -Math.sign(sizes[i])]]);
  steps.sort((a, b) => a[0] - b[0] || a[1] - b[1] || b[2] - a[2]);
  const segments = [];
  let depth = 0, start = 0;
  for (const [inRegion, at, step] of steps) {
    depth += step;
    if (depth === 1 && step > 0) start = at;
    if (depth === 0 && step < 0 && at > start) segments.push([inRegion, start, at - start]);
  }
  return segments;
}

// The segments flow like words, at one scale, and a long one runs over several rows.
/** @param {number[]} live */
function drawMap(live) {
  const { blocks } = view.device, segments = segmentsNow(), width = Math.max(map.clientWidth, 1), gap = 3;
  const scale = (width * 20) / Math.max(segments.reduce((sum, s) => sum + s[2], 0), 1);
  let end = 0;
  const placed = segments.map(([region, offset, bytes]) => {
    const length = Math.max(bytes * scale, 4), start = end;
    end += length + gap;
    return { region, offset, bytes, start, length };
  });
  const pen = cleared(map, Math.min(Math.ceil(end / width), 900) * (rowHeight + gap));
  view.hits = [];
  /** @param {number} start @param {number} length @param {string} colour @param {number} block */
  const paint = (start, length, colour, block) => {
    pen.fillStyle = colour;
    for (let at = start; at < start + length; at = (Math.floor(at / width) + 1) * width) {
      const hit = { x: at % width, y: Math.floor(at / width) * (rowHeight + gap), width: Math.min(start + length - at, width - (at % width)), block };
      pen.fillRect(hit.x, hit.y, block >= 0 && hit.width > 4 ? hit.width - 1 : hit.width, rowHeight);
      if (block >= 0) view.hits.push(hit);
    }
  };
  const free = themed("free"), ink = themed("ink");
  for (const s of placed) paint(s.start, s.length, free, -1);
  let next = 0;
  for (const b of live.sort((x, y) => blocks.region[x] - blocks.region[y] || blocks.offset[x] - blocks.offset[y])) {
    while (next < placed.length && (placed[next].region - blocks.region[b] || placed[next].offset + placed[next].bytes - blocks.offset[b]) <= 0) next++;
    const s = placed[next];
    if (!s || s.region !== blocks.region[b] || s.offset > blocks.offset[b]) continue;
    const perByte = s.length / s.bytes, colour = b === view.selected ? ink : colours[bandOf(siteOf(b))];
    paint(s.start + (blocks.offset[b] - s.offset) * perByte, Math.max(Math.min(blocks.size[b], s.bytes) * perByte, 0.5), colour, b);
  }
  byId("moment").textContent = `after ${view.device.from + view.cursor} events: ${size(view.edges[colours.length - 1][view.cursor])} in use in ` +
    `${live.length} blocks, of ${size(view.reserved[view.cursor])} reserved in ${segments.length} segments; the pale parts are free`;
}

/** @param {number[]} live */
function listSites(live) {
  const sites = bySite(live, (b) => view.device.blocks.size[b]), rest = sites.splice(12);
  /** @param {number} bytes @param {string} name @param {number} band */
  const row = (bytes, name, band) => {
    const tr = element("tr", ""), amount = element("td", size(bytes));
    amount.style.borderColor = colours[band];
    tr.append(amount, element("td", name));
    return tr;
  };
  byId("sites").replaceChildren(...sites.map(([site, bytes]) => row(bytes, data.sites[site], bandOf(site))));
  if (rest.length) byId("sites").append(row(rest.reduce((sum, s) => sum + s[1], 0), `${rest.length} other sites`, colours.length - 1));
}

/** @param {number} b */
function showBlock(b) {
  const { blocks, regions, from } = view.device, address = BigInt(regions[blocks.region[b]]) + BigInt(blocks.offset[b]);
  byId("block").textContent = `${size(blocks.size[b])} at 0x${address.toString(16)} from ${data.sites[siteOf(b)]}; ` +
    (blocks.born[b] ? `made at event ${from + blocks.born[b] - 1}` : "made earlier") +
    (blocks.died[b] < view.moments ? `, freed at event ${from + blocks.died[b] - 1}.` : ", and not freed.");
  byId("stack").replaceChildren(...data.stacks[blocks.stack[b]].frames.map((f) => {
    const [name, place] = data.frames[f].split("\n"), item = element("li", name);
    item.append(element("div", place));
    return item;
  }));
  view.selected = b;
  pick(view.cursor);
}

/** @param {number} moment */
function pick(moment) {
  view.cursor = Math.min(Math.max(Math.floor(moment), 0), view.moments - 1);
  const live = present(view.device.blocks);
  drawMap(live);
  listSites(live);
  drawTimeline();
}

/** @param {number} first @param {number} last */
function zoom(first, last) {
  view.first = Math.min(Math.max(Math.floor(first), 0), view.moments - 1);
  view.last = Math.min(Math.max(Math.ceil(last), view.first + 1), view.moments);
  drawTimeline();
}

function listen() {
  timeline.addEventListener("wheel", (e) => {
    e.preventDefault();
    const at = momentAt(e.offsetX), factor = e.deltaY < 0 ? 0.7 : 1.5;
    zoom(at - (at - view.first) * factor, at + (view.last - at) * factor);
  }, { passive: false });
  timeline.onpointerdown = (e) => {
    view.drag = [e.offsetX, e.offsetX];
    timeline.setPointerCapture(e.pointerId);
  };
  timeline.onpointermove = (e) => {
    if (!view.drag) return;
    view.drag[1] = e.offsetX;
    drawTimeline();
  };
  timeline.onpointerup = (e) => {
    const [left, right] = [view.drag?.[0] ?? e.offsetX, e.offsetX].sort((a, b) => a - b);
    view.drag = null;
    if (right - left > 4) zoom(momentAt(left), momentAt(right));
    else pick(momentAt(right));
  };
  timeline.onkeydown = (e) => {
    if (e.key === "ArrowLeft" || e.key === "ArrowRight") pick(view.cursor + (e.key === "ArrowLeft" ? -1 : 1));
  };
  map.onclick = (e) => {
    /** @param {Hit} h */
    const distance = (h) => Math.max(h.x - e.offsetX, e.offsetX - h.x - h.width, 0);
    const near = view.hits.filter((h) => e.offsetY >= h.y && e.offsetY <= h.y + rowHeight && distance(h) <= 2);
    if (near.length) showBlock(near.reduce((a, b) => (distance(b) < distance(a) ? b : a)).block);
  };
  const menu = /** @type {HTMLSelectElement} */ (byId("device"));
  menu.append(...data.devices.map((d) => element("option", `Device ${d.index}`)));
  menu.onchange = () => load(data.devices[menu.selectedIndex]);
  byId("peak").onclick = () => pick(view.peak);
  byId("reset").onclick = () => zoom(0, view.moments);
  onresize = () => pick(view.cursor);
}

if (view.device) {
  listen();
  load(view.device);
} else {
  byId("range").textContent = "No device has segments or events";
}
