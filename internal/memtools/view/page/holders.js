// The list of the sites that hold memory at the chosen moment, and the totals of a search.

/** How many sites are listed at first, and how many more each time that the others are opened. */
const fewHolders = 10;
const moreHolders = 500;

const showHolders = remembered(listHolders);
const showMatches = remembered(totalMatches);

/** A search for text narrows the list to its matches. @param {Moment} moment @param {Search | null} search @param {number} count */
function listHolders(moment, search, count) {
  const textSearch = search?.site === null ? search : null;
  const listed = matchesAt(textSearch, moment);
  const holders = holdersOf(moment, listed);
  const pending = holders.filter(({ site }) => site === data.pendingSite);
  const held = holders.filter(({ site }) => site !== data.pendingSite);
  const rest = held.slice(count);
  const most = Math.max(holders.at(0)?.bytes ?? 0, 1);

  const rows = held.slice(0, count).map((holder) => holderRow(holder, most));
  if (rest.length > 0) {
    const bytes = rest.reduce((sum, holder) => sum + holder.bytes, 0);
    const blocks = rest.reduce((sum, holder) => sum + holder.blocks, 0);
    const cells = holderCells(otherBand, bytes, [`${countText(rest.length, "other site")} ▾`], blocks);
    rows.push(button("others", "more", () => update({ listedHolders: count + moreHolders }), ...cells));
  } else if (held.length > fewHolders) {
    const cells = [element("span", ""), element("span", ""), element("span", "name", "Fewer sites ▴")];
    rows.push(button("others", "more", () => update({ listedHolders: fewHolders }), ...cells));
  }
  rows.push(...pending.map((holder) => holderRow(holder, most)));
  byId("holders-title").textContent = textSearch ? "The matches are held by" : "Held by";
  byId("block-count").textContent = countText(listed.length, "block");
  fill("holders", rows.length > 0 ? rows : [element("p", "dim nothing", "Nothing at this moment.")]);
}

/** @param {Holder} holder @param {number} most the bytes of a full bar */
function holderRow(holder, most) {
  const site = data.sites[holder.site];
  const cells = holderCells(state.course.bandOfSite[holder.site], holder.bytes, siteLabel(site), holder.blocks);
  const row = button(`site ${holder.site}`, "", () => toggleHolder(holder), ...cells);
  row.ariaPressed = String(state.search?.site === holder.site);
  row.title = site.file ? `${site.function}\n${site.file}:${site.line}` : site.name;
  row.style.setProperty("--share", percentText(holder.bytes, most));
  return row;
}

/** Returns a site's name, which may break before its function. @param {Call & {name: string}} site */
function siteLabel(site) {
  const place = site.name.slice(0, site.name.length - site.function.length);
  return place && site.name.endsWith(site.function) ? [place, element("span", "dim", site.function)] : [site.name];
}

/** @param {number} band @param {number} bytes @param {(Node | string)[]} label @param {number} blocks */
function holderCells(band, bytes, label, blocks) {
  const swatch = element("i", band === pendingBand ? "pending" : "");
  if (band !== pendingBand) swatch.style.background = `var(--band-${band})`;
  const count = element("span", "dim small", `×${blocks}`);
  count.title = countText(blocks, "block");
  return [swatch, element("span", "bytes", sizeText(bytes)), element("span", "name", ...label), count];
}

/** @param {Moment} moment @param {Search | null} search */
function totalMatches(moment, search) {
  byId("matches").hidden = !search;
  if (!search) return;
  const rows = matchesAt(search, moment);
  const bytes = rows.reduce((sum, row) => sum + moment.memory.blocks.size[row], 0);
  const lines = [
    element("div", "bar", element("h2", "grow", search.text), button("clear", "link", () => update({ search: null }), "Clear")),
    element("p", "", `At this moment: ${sizeText(bytes)} in ${countText(rows.length, "block")}, ${percentText(bytes, moment.inUse)} of all.`),
  ];
  if (state.device.history) {
    lines.push(element("p", "", `Over the events: ${sizeText(search.bytes)} in ${countText(search.blocks, "block")}.`));
  }
  if (search.blocks > 0) {
    const fullest = highest(search.series);
    lines.push(element("p", "", `Most at once: ${sizeText(search.series[fullest])}, `, eventLink("fullest", state.course.start + fullest), "."));
  }
  fill("matches", lines);
}
