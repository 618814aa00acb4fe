// A stack, with the user's own frames and a search's matches in view, and each run of other frames folded.

/** It stays one element from moment to moment, so that what was unfolded stays so. */
const stackView = remembered(foldStack);

/** @param {number} stack @param {Search | null} search */
function foldStack(stack, search) {
  const { frames } = data.stacks[stack];
  if (frames.length === 0) return element("p", "dim", "No stack was recorded.");

  // A stack with no frame of the user's own shows those nearest to being so, among which its site is.
  const nearest = frames.reduce((origin, frame) => Math.max(origin, data.frames[frame].origin), 0);
  const siteIndex = frames.findIndex((frame) => data.frames[frame].origin === nearest);
  const view = element("div", "stack");
  /** @type {HTMLElement[]} */
  let run = [];
  const foldRun = () => {
    if (run.length > 0) view.append(foldedFrames(run));
    run = [];
  };

  frames.forEach((frame, index) => {
    const isOwn = data.frames[frame].origin === nearest;
    const isFound = search?.frames[frame] ?? false;
    const item = frameView(data.frames[frame]);
    item.classList.toggle("own", isOwn && nearest > 0);
    item.classList.toggle("site", index === siteIndex && nearest > 0);
    item.classList.toggle("found", isFound);
    if (isOwn || isFound) {
      foldRun();
      view.append(item);
    } else {
      run.push(item);
    }
  });
  foldRun();
  return view;
}

/** @param {HTMLElement[]} items */
function foldedFrames(items) {
  const folded = element("details", "", element("summary", "", countText(items.length, "other frame")));
  for (const item of items) folded.append(item);
  return folded;
}

/** @param {Call} call */
function frameView(call) {
  return element("div", "frame", element("div", "function", call.function), element("div", "file", `${call.file}:${call.line}`));
}
