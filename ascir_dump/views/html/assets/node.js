// The Selected node pane: how the chosen name leads to a node of this dump, its findings, and what `explain` says.

const MOST_LISTED = 4;

function drawNode(state) {
  const { kernel, dump, name, nodes, story } = state;
  const steps = story.map((step) => html("p", { class: "story" }, nodeLink(step.dump.index, name, step.dump.title), `: ${step.name} ${step.text}`));
  if (!nodes.length) {
    const hint = name === null ? "Select a node in any view, or press n." : `${name} is not in this dump. It stays selected for the others.`;
    return refill(byId("explain"), steps, html("p", { class: "faint" }, hint));
  }
  const [index] = nodes;
  const node = kernel.nodesOf(dump)[index];
  const body = dump.bodies.find((call) => call.node === index);
  const inBody = body && kernel.find(kernel.dumps[body.dump], name) >= 0;
  refill(
    byId("explain"),
    steps,
    html("p", {}, html("b", {}, `[${index}] ${node.name}`), " : ", html("span", { class: "op" }, node.op), body && [" ", nodeLink(body.dump, inBody ? name : null, "Open its body")]),
    dump.findings.filter((finding) => finding.nodes.includes(index)).map(({ severity, text }) => html("p", { class: `tone ${severity}` }, text)),
    listed("loop-ir", "Loop IR"),
    listed("cpp", `C++ of ${shownListing?.id}`),
    html("div", {}, kernel.linesOf(kernel.shared[dump.explain][index]).join("\n")),
  );
}

// The selected lines of a pane. Where there are many, those with a fault and the one that was picked come first.
function listed(pane, title) {
  const lines = [...byId(pane).querySelectorAll(".selected")];
  const foremost = lines.filter((line) => isAtFault(line) || line === lineAt("cpp", state.line));
  const kept = [...new Set([...foremost, ...lines])].slice(0, MOST_LISTED);
  const shown = lines.filter((line) => kept.includes(line));
  const texts = shown.map((line) =>
    html("p", { class: line.matches(".error") ? "listed error" : "listed" }, verbatim(`${line.dataset.line}  ${line.firstChild.textContent.trim()}`)),
  );
  const more = lines.length > shown.length ? `, ${shown.length} of ${lines.length} lines` : "";
  return shown.length > 0 && [html("p", { class: "listed" }, html("button", { type: "button", "data-jump": "listings" }, title + more)), texts];
}
