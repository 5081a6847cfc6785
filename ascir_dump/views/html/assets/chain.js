// A kernel's source lines and time, and its chain from PyTorch to the generated C++.

const LINK_STATES = {
  agrees: { sign: "✓", tone: "good" },
  wrong: { sign: "✗", tone: "error" },
  failed: { sign: "✗", tone: "error" },
  inherits: { sign: "✗", tone: "error" },
  "not built": { sign: "–", tone: "absent" },
  "not judged": { sign: "?", tone: "warning" },
  absent: { sign: "–", tone: "absent" },
};

const linkState = ({ state: outcome, said }) => html("span", { class: "tone" }, `${LINK_STATES[outcome].sign} ${said}`);

// The chain in one line, for the banner and for a row of the table.
const shortChain = (links) =>
  html("ul", { class: "links" }, links.map((link) => html("li", { class: LINK_STATES[link.state].tone }, link.title, " ", linkState(link))));

function drawChain(kernel) {
  byId("chain").hidden = !kernel?.chain.length && !kernel?.timeText;
  if (byId("chain").hidden) return;
  const origins = kernel.source.map((origin) => html("p", { class: "origin" }, html("b", {}, sourcePlace(origin)), "  ", verbatim(origin.code)));
  refill(byId("chain"), folded(origins, MOST_SOURCE_LINES, "source lines"), measuredLine(kernel), kernel.chain.length > 0 && html("ol", {}, kernel.chain.map(chainLink)));
}

function measuredLine({ timeText, timeShare, launchCount, bytes_per_second: rate, rateText, boundBy, otherCores }) {
  const launches = `${grouped(launchCount)} ${launchCount === 1 ? "launch" : "launches"}`;
  const facts = [`${timeText} in ${launches}`, `${timeShare} of the profile`, rate !== null && `${rateText} GB/s`, boundBy && `bound by ${boundBy}`];
  return timeText && [html("p", { class: "measured" }, `Measured: ${facts.filter(Boolean).join(", ")}`), coresNote(otherCores)];
}

// How to get an absent link is long, and the same for every kernel. It opens on a click.
function chainLink(link) {
  const detail = link.state === "absent" ? html("details", {}, html("summary", {}, "How to get it"), link.text) : html("p", { title: unquoted(link.text) }, link.text);
  return html("li", { class: LINK_STATES[link.state].tone }, html("b", {}, linkTitle(link)), " ", linkState(link), detail);
}

// A fault in a call or on the device is in no dump. The page then stays at its text, which is marked.
function linkTitle({ title, dump, fault }) {
  const { kernel } = state;
  if (!kernel.hasDumps) return title;
  if (!kernel.faults[fault]) return dump === null ? title : dumpLink(dump, title);
  const own = kernel.faults[fault];
  const href = faultFragment(kernel, own);
  const anchor = own.dump === null && own.line === null ? html("a", { href }, title) : pickLink(href, title);
  anchor.onclick = () => markFault(fault);
  return anchor;
}
