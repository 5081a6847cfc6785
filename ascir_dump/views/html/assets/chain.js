// A kernel's source lines, and its chain from PyTorch to the generated C++.

const LINK_STATES = {
  agrees: { sign: "✓", tone: "good" },
  wrong: { sign: "✗", tone: "error" },
  failed: { sign: "✗", tone: "error" },
  inherits: { sign: "✗", tone: "error" },
  "not built": { sign: "–", tone: "absent" },
  "not judged": { sign: "?", tone: "warning" },
  absent: { sign: "–", tone: "absent" },
};

function drawChain(kernel) {
  byId("chain").hidden = !kernel?.chain.length;
  if (byId("chain").hidden) return;
  const origins = kernel.source.map((origin) => html("p", { class: "origin" }, html("b", {}, sourcePlace(origin)), "  ", verbatim(origin.code)));
  const time = kernel.timeText && html("p", {}, `Measured: ${kernel.timeText}, ${kernel.timeShare} of the profile`);
  refill(byId("chain"), folded(origins, MOST_SOURCE_LINES, "source lines"), time, html("ol", {}, kernel.chain.map(chainLink)));
}

// How to get an absent link is long, and the same for every kernel. It opens on a click.
function chainLink({ title, state: outcome, text, dump }) {
  const { sign, tone } = LINK_STATES[outcome];
  const name = dump !== null && state.kernel.hasDumps ? dumpLink(dump, title) : title;
  const detail = outcome === "absent" ? html("details", {}, html("summary", {}, "How to get it"), text) : html("p", { title: unquoted(text) }, text);
  return html("li", { class: tone }, html("b", {}, name), html("span", { class: "tone" }, ` ${sign} ${outcome}`), detail);
}
