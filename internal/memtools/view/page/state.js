// What the user has chosen, and the ways to change it. Each of those draws the page again.

/**
 * @typedef {{kind: "block" | "segment", memory: Memory, row: number} | {kind: "failure", failure: Failure}} Choice
 */

/**
 * All of it belongs to one device, and is replaced when another is shown.
 * @typedef {object} State
 * @property {Device} device
 * @property {Course} course
 * @property {Moment} moment
 * @property {number} left where the timeline begins, in moments and fractions of one
 * @property {number} right where it ends
 * @property {boolean} fitsHeight whether its scale follows what it shows
 * @property {number} rowBytes the scale of the segments
 * @property {Search | null} search
 * @property {Choice | null} choice what the details are of
 * @property {number} listedHolders
 */

/** @type {State} */
let state;

/** The fewest moments that the timeline zooms in to. */
const narrowest = 8;

/** Returns a device at its last failure, or else at its peak, or else as in the snapshot. @param {Device} device @returns {State} */
function firstState(device) {
  const course = courseOf(device);
  const failure = device.failures.findLast((f) => hasMoment(course, f.event));
  const at = failure?.event ?? (device.history ? course.peak : device.events);
  return {
    device, course, moment: momentOf(device, at), left: course.start, right: course.end, fitsHeight: false,
    rowBytes: firstRowBytes(device, course), search: null, choice: failure ? { kind: "failure", failure } : null,
    listedHolders: fewHolders,
  };
}

/** @param {Course} course @param {number} at */
function hasMoment(course, at) {
  return at >= course.start && at < course.end;
}

/** @param {Partial<State>} changes */
function update(changes) {
  Object.assign(state, changes);
  render();
  saveLocationSoon();
}

/** Returns the range of a width that begins nearest to left. @param {number} left @param {number} width */
function rangeFrom(left, width) {
  const { start, end } = state.course;
  const span = Math.min(Math.max(width, narrowest), end - start);
  const from = clamp(left, start, end - span);
  return { left: from, right: Math.min(from + span, end) };
}

/** Goes to a moment, or past the last to the snapshot, and brings it into view. @param {number} wanted */
function goTo(wanted) {
  const { device, course, left, right } = state;
  const moment = Math.max(wanted, course.start);
  const at = moment < course.end ? moment : device.events;
  const shown = Math.min(at, course.end - 1);
  const range = shown + 1 > left && shown < right ? {} : rangeFrom(shown + 0.5 - (right - left) / 2, right - left);

  const failure = device.failures.find((f) => f.event === at);
  const kept = state.choice?.kind === "failure" ? null : state.choice;
  update({ moment: momentOf(device, at), choice: failure ? { kind: "failure", failure } : kept, ...range });
}

/** @param {1 | -1} direction */
function step(direction) {
  goTo(Math.min(state.moment.at, state.course.end) + direction);
}

/** Multiplies the width of the timeline's range, and keeps one time where it is. @param {number} factor @param {number} about */
function zoom(factor, about) {
  const { left, right } = state;
  const widest = rangeFrom(left, (right - left) * factor);
  const width = widest.right - widest.left;
  update(rangeFrom(about - ((about - left) / (right - left)) * width, width));
}

/** @param {number} widths how far, in widths of the timeline */
function pan(widths) {
  const width = state.right - state.left;
  update(rangeFrom(state.left + widths * width, width));
}

function zoomOut() {
  update({ left: state.course.start, right: state.course.end });
}

/** Shows a failure, and its moment if the page has that. @param {Failure} failure */
function chooseFailure(failure) {
  if (hasMoment(state.course, failure.event)) goTo(failure.event);
  else update({ choice: { kind: "failure", failure } });
}

function chooseNextFailure() {
  const { device, choice, moment } = state;
  const after = choice?.kind === "failure" ? choice.failure.event : moment.at;
  const next = device.failures.find((f) => f.event > after) ?? device.failures.at(0);
  if (next) chooseFailure(next);
}

/** Chooses the next block by address, among the matches if there is a search. @param {1 | -1} direction */
function chooseNextBlock(direction) {
  const { moment, search, choice } = state;
  const rows = matchesAt(search, moment);
  const current = choice?.kind === "block" && choice.memory === moment.memory ? choice.row : -1;
  const row = direction > 0 ? (rows.find((r) => r > current) ?? rows.at(0)) : (rows.findLast((r) => r < current) ?? rows.at(-1));
  if (row === undefined) return;
  update({ choice: { kind: "block", memory: moment.memory, row } });
  scrollMapTo(row);
}

/** Searches for a holder's blocks and shows the largest, or if that has been done undoes it. @param {Holder} holder */
function toggleHolder({ site, largest }) {
  if (state.search?.site === site) {
    update({ search: null });
    return;
  }
  update({ search: searchSite(state.device, site), choice: { kind: "block", memory: state.moment.memory, row: largest } });
  scrollMapTo(largest);
}
