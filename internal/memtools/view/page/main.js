// Starting the page, and drawing it from the state.

/** Makes all of the page agree with the state, the controls included. */
function render() {
  const { device, moment, search, choice } = state;
  inputById("device").value = String(device.index);
  const box = inputById("search");
  const isBlankSoFar = !search && box.value.trim() === "";
  if (box.value !== search?.text && !isBlankSoFar) box.value = search?.text ?? "";

  document.body.classList.toggle("searching", search !== null);
  showNotes(device);
  showFailures(device, choice?.kind === "failure" ? choice.failure : null);
  showFigures(device, moment);
  showMatches(moment, search);
  showHolders(moment, search, state.listedHolders);
  showDetails(choice, moment, search);

  byId("history").hidden = !device.history;
  byId("segments").hidden = !moment.knowsSegments;
  if (device.history) {
    showTimelineControls();
    drawTimeline();
    drawOverview();
  }
  showMapControls();
  drawMap();
}

function listenToControls() {
  const menu = /** @type {HTMLSelectElement} */ (byId("device"));
  for (const { index } of data.devices) menu.add(new Option(`Device ${index}`, String(index)));
  menu.onchange = () => switchDevice(data.devices[menu.selectedIndex]);
  byId("search").oninput = () => update({ search: searchText(state.device, inputById("search").value) });
  byId("fit").onchange = () => update({ fitsHeight: inputById("fit").checked });
  byId("peak").onclick = () => goTo(state.course.peak);
  byId("last").onclick = () => goTo(state.device.events);
  byId("reset").onclick = zoomOut;
}

function main() {
  if (data.devices.length === 0) {
    byId("empty").hidden = false;
    for (const part of document.querySelectorAll("main, header > :not(h1)")) part.setAttribute("hidden", "");
    return;
  }
  listenToControls();
  listenToTimeline();
  listenToOverview();
  listenToMap();
  addEventListener("keydown", pressKey);
  addEventListener("popstate", showLocation);
  addEventListener("pageshow", render); // by when a browser has put back what its controls held
  addEventListener("resize", render);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
  showLocation();
}
