// What stands above the timeline: the summary's warnings, and the requests that ran out of memory.

const showNotes = remembered((/** @type {Device} */ device) => {
  const notes = [...device.notes];
  if (device.history && device.to - device.from < device.events) {
    notes.push(`This page has events ${device.from}:${device.to} of ${device.events}. The flag --events of accel mem view chooses others.`);
  }
  fill("notes", notes.map((note) => element("p", "note", note)));
  byId("summary-text").textContent = device.summary;
});

const showFailures = remembered((/** @type {Device} */ device, /** @type {Failure | null} */ chosen) => {
  byId("failures").hidden = device.failures.length === 0;
  byId("failure-count").textContent = device.failuresText;
  const banners = device.failures.map((failure) => banner(failure, failure === chosen));
  fill("failure-list", banners);

  const list = byId("failure-list");
  const open = banners.find((b) => b.ariaPressed === "true");
  if (open) list.scrollTop = clamp(list.scrollTop, open.offsetTop + open.offsetHeight - list.clientHeight, open.offsetTop);
});

/** @param {Failure} failure @param {boolean} isChosen */
function banner(failure, isChosen) {
  const site = data.sites[data.stacks[failure.stack].site];
  const headline = element("span", "headline", `${failure.headline}, at `, element("b", "", site.name));
  const verdict = element("span", "verdict", failure.verdict);
  if (!hasMoment(state.course, failure.event)) verdict.append(element("span", "dim", " The timeline does not have this event."));
  const made = button(`failure ${failure.event}`, "", () => chooseFailure(failure), headline, verdict);
  made.ariaPressed = String(isChosen);
  return made;
}
