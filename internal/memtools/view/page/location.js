// The page's address holds the device, the moment, the range and the search, so that reloading, Back and a link all
// show what they should.

let saveTimer = 0;

function locationOfState() {
  const { device, course, moment, left, right, search } = state;
  const fields = new URLSearchParams({ device: String(device.index), event: String(moment.at) });
  if (left > course.start || right < course.end) {
    fields.set("from", left.toFixed(2));
    fields.set("to", right.toFixed(2));
  }
  if (search) fields.set("search", search.text);
  if (search && search.site !== null) fields.set("site", String(search.site));
  return `#${fields}`;
}

function saveLocation() {
  clearTimeout(saveTimer);
  if (location.hash !== locationOfState()) history.replaceState(null, "", locationOfState());
}

/** Saves once the changes pause, since browsers limit how often an address may change. */
function saveLocationSoon() {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(saveLocation, 300);
}

/** Shows another device, as a step that Back undoes. @param {Device} device */
function switchDevice(device) {
  saveLocation();
  state = firstState(device);
  history.pushState(null, "", locationOfState());
  render();
}

/** Shows what the address says. Whatever it leaves out, or the page lacks, is as when the page first opens. */
function showLocation() {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @param {string} name */
  const field = (name) => Number.parseFloat(fields.get(name) ?? "");

  const device = data.devices.find((d) => d.index === field("device")) ?? data.devices[0];
  state = firstState(device);
  const text = fields.get("search") ?? "";
  state.search = data.sites[field("site")]?.name === text ? searchSite(device, field("site")) : searchText(device, text);
  if (Number.isInteger(field("event"))) goTo(field("event"));
  const width = field("to") - field("from");
  update(Number.isFinite(width) ? rangeFrom(field("from"), width) : {});
}
