// The chosen dump's name, the sizes that it is shown at, and what its stage changed.

let changesAreOpen = false;

function drawHeading(kernel, dump) {
  const changes = kernel.linesOf(dump.changes);
  const said = dump.summary || "No change from its parent";
  const list = html("details", { open: changesAreOpen && "" }, html("summary", {}, said), html("ul", {}, changes.map((change) => html("li", {}, change))));
  list.onclick = ({ target }) => target.closest("summary") && (changesAreOpen = !list.open);
  refill(
    byId("dump"),
    html("h2", {}, dump.graph, " ", html("span", { class: "faint" }, dump.file)),
    dump.at && html("p", { class: "sizes" }, `Numbers are ${dump.at}`),
    dump.caller ? callerLine(dump) : changes.length ? list : html("p", {}, said),
  );
}

function callerLine({ caller, parent }) {
  const loops = caller.loops.length ? `It runs inside the loops ${caller.loops.join(" > ")}.` : "It runs in no loop.";
  return html("p", {}, "The body of ", nodeLink(parent, caller.node, caller.node), `. ${loops} `, caller.results.join("; "));
}
