// The Loop IR and C++ panes, and the lines in them that stand for the selected node.

let shownListing = null;

function drawListings(kernel) {
  byId("listings").hidden = !kernel.loopIr && !kernel.listings.length;
  byId("loop-ir-pane").hidden = !kernel.loopIr;
  byId("cpp-pane").hidden = !kernel.listings.length;
  refill(byId("loop-ir"), kernel.loopIr && numberedLines(kernel, kernel.loopIr, ownersIn(kernel, kernel.dumps, "loopIrLines"), []));
  refill(byId("loop-ir-file"), kernel.loopIr?.file);
  refill(byId("cpp-candidate"), kernel.listings.map(({ id }) => html("option", {}, id)));
  byId("cpp-candidate").onchange = ({ target }) => {
    const { dump, line } = kernel.listings[target.selectedIndex];
    go(kernel.dumps[dump] ?? state.dump, state.name, null, line);
  };
  shownListing = null;
}

// For each line, the name of a node that it belongs to.
function ownersIn(kernel, dumps, field) {
  const owned = (dump) => Object.entries(dump[field] ?? {}).flatMap(([node, lines]) => lines.map((line) => [line, kernel.nodesOf(dump)[node]]));
  const owners = dumps.flatMap(owned).filter(([, { family }]) => family !== "argument");
  return new Map(owners.map(([line, { name }]) => [line, name]));
}

function numberedLines(kernel, { runs }, owners, faults) {
  return runs.map(({ line: first, block }) =>
    kernel.linesOf(block).map((text, offset) => {
      const line = first + offset;
      const own = faults.filter((fault) => fault.line === line);
      const notes = own.map(({ severity, message }) => html("p", { class: "tone" }, `${SIGNS[severity]} ${message}`));
      const kind = own[0]?.severity ?? (offset ? false : "start");
      return html("div", { "data-line": line, "data-owner": owners.get(line) ?? own[0]?.node ?? false, class: kind }, verbatim(text || " "), notes);
    }),
  );
}

// The listing with the line that is asked for; else that of the chosen dump, or of a candidate that comes from it.
function listingFor({ kernel, dump, line }) {
  const holds = ({ runs }) => runs.some((run) => run.line <= line && line < run.line + kernel.blocks[run.block].length);
  const own = dump.caller ? kernel.dumps[dump.parent] : dump;
  const related = kernel.listings.filter((listing) => listing.dump !== null && kernel.lineOf(kernel.dumps[listing.dump]).includes(own));
  const ran = related.find((listing) => kernel.hasRun(kernel.dumps[listing.dump]));
  const asked = line === null ? null : (related.find(holds) ?? kernel.listings.find(holds));
  return asked ?? (related.includes(shownListing) ? shownListing : (ran ?? related[0] ?? shownListing ?? kernel.listings[0]));
}

// The lines of the selected node in one dump, which may be before or after the chosen one.
function linesIn({ kernel, dump, name, nodes }, other, field) {
  const own = other === dump ? nodes : follow(kernel, name, other).nodes;
  return own.flatMap((node) => other[field]?.[node] ?? []);
}

function loopIrLines(state) {
  const scripts = state.kernel.lineOf(state.dump).filter((dump) => dump.loopIrLines);
  return [...new Set(scripts.flatMap((script) => linesIn(state, script, "loopIrLines")))];
}

function cppLines(state) {
  const final = state.dump.caller ? state.dump : state.kernel.dumps[shownListing?.dump];
  return final ? [...new Set(linesIn(state, final, "codeLines"))] : [];
}

const lineAt = (pane, line) => byId(pane).querySelector(`[data-line="${line}"]`);
const isAtFault = (element) => element.matches(".error, .warning");

function selectInListings(state) {
  const { kernel } = state;
  const listing = listingFor(state);
  if (listing && listing !== shownListing) {
    const owners = ownersIn(kernel, [kernel.dumps[listing.dump]].filter(Boolean), "codeLines");
    refill(byId("cpp"), numberedLines(kernel, (shownListing = listing), owners, kernel.faults));
    refill(byId("cpp-file"), listing.file);
    byId("cpp-candidate").value = listing.id;
  }
  for (const [pane, lines] of [["loop-ir", loopIrLines(state)], ["cpp", [...cppLines(state), state.line]]]) {
    for (const line of lines) lineAt(pane, line)?.classList.add("selected");
  }
  revealInListings();
}

// A pane stays as it is if it shows a selected line, unless another is asked for or has a fault.
function revealInListings() {
  for (const pane of [byId("loop-ir"), byId("cpp")]) {
    const lines = [...pane.querySelectorAll(".selected")];
    const asked = lines.find((line) => line === lineAt("cpp", state.line)) ?? lines.find(isAtFault);
    if (asked || !lines.some((line) => showsIn(pane, line))) reveal(pane, asked ?? lines[0]);
  }
}

// The chosen dump stays if it has the line's node. Otherwise the dump that the line was made from opens.
function pickLine(element) {
  const { kernel, dump } = state;
  const [{ owner, line }, isCpp] = [element.dataset, byId("cpp").contains(element)];
  const own = isCpp ? kernel.dumps[shownListing.dump] : kernel.dumps.find((script) => script.loopIrLines && kernel.find(script, owner) >= 0);
  const target = follow(kernel, owner, dump).nodes.length ? dump : (own ?? dump);
  pick(fragment(kernel.position, target.index, owner, null, isCpp ? line : null));
}
