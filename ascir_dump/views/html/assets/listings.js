// The Loop IR and C++ panes, and the lines in them that stand for the selected node.

let shownListing = null;

function drawListings(kernel) {
  byId("listings").hidden = !kernel.loopIr && !kernel.listings.length;
  const isFirst = byId("listings").classList.toggle("first", Boolean(kernel.faults[0]?.line));
  byId("to-listings").hidden = byId("listings").hidden || isFirst;
  refill(byId("to-listings"), "↓ ", [kernel.loopIr && "Loop IR", kernel.listings.length && "C++"].filter(Boolean).join(", "));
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
      return html("div", { "data-line": line, "data-owner": owners.get(line) ?? false, class: kind }, text || " ", notes);
    }),
  );
}

// That of the line that is asked for; else of the chosen dump, or of a candidate that comes from it.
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

function selectInListings(state) {
  const { kernel, line } = state;
  const listing = listingFor(state);
  if (listing && listing !== shownListing) {
    const owners = ownersIn(kernel, [kernel.dumps[listing.dump]].filter(Boolean), "codeLines");
    refill(byId("cpp"), numberedLines(kernel, (shownListing = listing), owners, kernel.faults));
    refill(byId("cpp-file"), listing.file);
    byId("cpp-candidate").value = listing.id;
  }
  for (const [pane, lines] of [["loop-ir", loopIrLines(state)], ["cpp", cppLines(state)]]) {
    const elements = lines.map((own) => lineAt(pane, own)).filter(Boolean);
    for (const element of elements) element.classList.add("selected");
    reveal(byId(pane), (pane === "cpp" && lineAt(pane, line)) || elements[0]);
  }
}
