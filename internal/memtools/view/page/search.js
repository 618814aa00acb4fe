// Finding blocks: by text in any frame of their stacks, or by the site that holds them.

/**
 * @typedef {object} Search
 * @property {string} text as the search box shows it
 * @property {number | null} site the holder that was asked for, if one was
 * @property {boolean[]} frames which ones have the text
 * @property {boolean[]} stacks which ones match
 * @property {Float64Array} series of the matching blocks
 * @property {number} blocks how many match at some moment of the series
 * @property {number} bytes their sum
 */

/** Makes case and the kind of slash in a path not matter. @param {string} text */
function searchable(text) {
  return text.toLowerCase().replaceAll("\\", "/");
}

const searchableFrames = remembered(() => data.frames.map((f) => searchable(`${f.file}:${f.line} ${f.function}`)));

/** @param {Device} device @param {string} text @returns {Search | null} */
function searchText(device, text) {
  const wanted = searchable(text.trim());
  if (!wanted) return null;
  const frames = searchableFrames().map((frame) => frame.includes(wanted));
  const sites = data.sites.map((site) => searchable(site.name).includes(wanted));
  const stacks = data.stacks.map((stack) => sites[stack.site] || stack.frames.some((frame) => frames[frame]));
  return withHistory(device, { text, site: null, frames, stacks });
}

/** @param {Device} device @param {number} site */
function searchSite(device, site) {
  const stacks = data.stacks.map((stack) => site === data.pendingSite || stack.site === site);
  return withHistory(device, { text: data.sites[site].name, site, frames: [], stacks });
}

/** @param {Device} device @param {Omit<Search, "series" | "blocks" | "bytes">} query @returns {Search} */
function withHistory(device, query) {
  const series = new SeriesBuilder(device);
  let count = 0;
  let sum = 0;
  const blocks = device.history?.blocks;
  blocks?.size.forEach((bytes, row) => {
    if (!query.stacks[blocks.stack[row]]) return;
    const from = query.site === data.pendingSite ? freedAt(blocks, row) : blocks.born[row];
    const to = query.site === null || query.site === data.pendingSite ? blocks.died[row] : freedAt(blocks, row);
    if (Math.max(from, device.from - 1) >= Math.min(to, device.to)) return;
    series.add(from, to, bytes);
    count++;
    sum += bytes;
  });
  return { ...query, series: series.finish(), blocks: count, bytes: sum };
}

/** @param {Search} search @param {Moment} moment @param {number} row */
function isMatch(search, { memory: { blocks }, at }, row) {
  return search.site === null ? search.stacks[blocks.stack[row]] : holderOf(blocks, row, at) === search.site;
}

/** Returns the moment's blocks that match, or all of them if there is no search. @param {Search | null} search @param {Moment} moment */
function matchesAt(search, moment) {
  return search ? moment.blocks.filter((row) => isMatch(search, moment, row)) : moment.blocks;
}
