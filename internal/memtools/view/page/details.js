// The panel that describes the chosen block, segment or failure.

const showDetails = remembered(describeChoice);

/** @param {Choice | null} choice @param {Moment} moment @param {Search | null} search */
function describeChoice(choice, moment, search) {
  if (!choice) {
    fill("details", [element("p", "dim", "Click a call site, a block or a segment to see its stack.")]);
  } else if (choice.kind === "failure") {
    fill("details", [element("h2", "", `The request that failed at event ${choice.failure.event}`), stackView(choice.failure.stack, search)]);
  } else {
    const { kind, memory, row } = choice;
    const text = kind === "block" ? describeBlock(memory, row) : describeSegment(memory, row, moment);
    fill("details", [...text, stackView((kind === "block" ? memory.blocks : memory.segments).stack[row], search)]);
  }
}

/** Names an event, as a link if the page has it. @param {string} key @param {number} at */
function eventLink(key, at) {
  const text = at < 0 ? "before the first event" : `at event ${at}`;
  return hasMoment(state.course, at) ? button(key, "link", () => goTo(at), text) : text;
}

/** Returns a sample of the line that marks a life in the timeline. */
function lifeKey() {
  const key = element("i", "life");
  key.title = "This line marks its life in the timeline";
  return key;
}

/** @param {Memory} memory @param {number} row */
function describeBlock(memory, row) {
  const { blocks } = memory;
  const { events, history: known } = state.device;
  const freed = freedAt(blocks, row);
  const made = known ? [lifeKey(), "Allocated ", eventLink("born", blocks.born[row]), ". "] : [];
  const freeing = freed < 0 ? ["Freed"] : ["Freed ", eventLink("freed", freed)];
  let fate = [...freeing, "."];
  if (freed >= events) fate = ["Not freed."];
  else if (blocks.died[row] >= events) fate = [...freeing, ", but still in use by a stream."];
  else if (blocks.waited[row] > 0) fate = [...freeing, ", and a stream finished with it ", eventLink("died", blocks.died[row]), "."];
  return [
    element("h2", "", `Block of ${sizeText(blocks.size[row])} at ${addressText(memory, blocks.place[row])}`),
    element("p", "", ...made, ...fate),
  ];
}

/** @param {Memory} memory @param {number} row @param {Moment} moment */
function describeSegment(memory, row, moment) {
  const { segments } = memory;
  const { events, history: known, knowsSegments } = state.device;
  const expands = segments.expandable[row];
  const lines = [
    element("h2", "", `Segment of ${sizeText(segments.size[row])} at ${addressText(memory, segments.place[row])}`),
    element("p", "", `${poolText(memory, segments.pool[row])}, stream ${segments.stream[row]}${expands ? ", expandable" : ""}.`),
  ];
  const use = moment.memory === memory && moment.segments.find((s) => s.row === row);
  if (use) {
    const free = use.free > 0 ? `${sizeText(use.free)} free in pieces of at most ${sizeText(use.largestFree)}` : "nothing free";
    lines.push(element("p", "", `It has ${countText(use.end - use.first, "block")}, and ${free}.`));
  }
  if (known && knowsSegments) {
    const ending = segments.died[row] < events ? [expands ? " It changed " : " Given back ", eventLink("died", segments.died[row]), "."] : [];
    lines.push(element("p", "", lifeKey(), expands ? "It got this size " : "Reserved ", eventLink("born", segments.born[row]), ".", ...ending));
  }
  return lines;
}
