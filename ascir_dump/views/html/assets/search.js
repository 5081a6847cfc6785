// Find a kernel, a source line, a node, an op, a tensor, a queue or a buffer; and in the open kernel, a line of its C++.
// Each is one match in each kernel that has it, in the dump nearest to the chosen one.

const MOST_MATCHES = 200;
const MATCH_ORDER = ["kernel", "node", "tensor", "storage", "source", "cpp"];

// A tensor is found only by more than its node's name, so that a node is not listed twice.
function* matchesInDump(kernel, dump, has) {
  const nodes = kernel.nodesOf(dump);
  for (const { name, op, tensors } of nodes) {
    if (has(`${name} ${op}`)) yield { kind: "node", name, what: op, node: name };
    else yield* tensors.filter(has).map((tensor) => ({ kind: "tensor", name: tensor, what: "tensor", node: name }));
  }
  for (const { title, tenants } of dump.memory?.containers ?? []) {
    if (has(title)) yield* tenants.map(({ name, node }) => ({ kind: "storage", name: `${title}: ${name}`, what: "", node: nodes[node].name }));
  }
}

function* matchesInKernel(kernel, has) {
  const [href, label] = [fragment(kernel.position, null), model.kernels.length > 1 && labelOf(kernel)];
  const detail = (what, ...places) => [what, places.filter(Boolean).join(", ")].filter(Boolean).join(" in ");
  if (has(kernel.name)) yield { kind: "kernel", name: labelOf(kernel), detail: "kernel", href };
  for (const name of kernel.source.map((origin) => `${sourcePlace(origin)} ${origin.code}`).filter(has)) {
    yield { kind: "source", name, detail: detail("source line", label), href };
  }
  const seen = new Set();
  for (const dump of kernel === state.kernel && state.dump ? kernel.nearestTo(state.dump) : kernel.treeOrder) {
    for (const { kind, name, what, node } of matchesInDump(kernel, dump, has)) {
      if (seen.has(name)) continue;
      seen.add(name);
      yield { kind, name, detail: detail(what, label, dump !== state.dump && dump.title), href: fragment(kernel.position, dump.index, node) };
    }
  }
}

function matchesInCpp(has) {
  const lines = state.dump && shownListing ? [...byId("cpp").children] : [];
  return lines.filter((line) => has(line.firstChild.textContent)).map(({ firstChild, dataset: { line, owner } }) => ({
    kind: "cpp",
    name: `${line} ${firstChild.textContent.trim()}`,
    detail: "C++",
    href: fragment(state.kernel.position, state.dump.index, owner ?? null, null, line),
  }));
}

// The very name comes first. In the page of one kernel, that kernel comes last.
function matchesOf(query) {
  const has = (text) => text.toLowerCase().includes(query);
  const kernels = new Set([state.kernel, ...model.kernels.map((_, position) => kernelAt(position))].filter(Boolean));
  const matches = [...[...kernels].flatMap((kernel) => [...matchesInKernel(kernel, has)]), ...matchesInCpp(has)];
  const rank = ({ name, kind }) => {
    if (name.toLowerCase() === query) return -1;
    return kind === "kernel" && kernels.size === 1 ? MATCH_ORDER.length : MATCH_ORDER.indexOf(kind);
  };
  return matches.sort((a, b) => rank(a) - rank(b));
}

function search() {
  const query = byId("search").value.trim().toLowerCase();
  const matches = query ? matchesOf(query) : [];
  const items = matches.slice(0, MOST_MATCHES).map(({ name, detail, href }) => pickLink(href, verbatim(name), html("span", { class: "faint" }, ` ${detail}`)));
  const tally = `${grouped(matches.length)} ${matches.length === 1 ? "match" : "matches"}`;
  const said = [matches.length > MOST_MATCHES ? `${tally}; the first ${MOST_MATCHES} are shown` : tally, model.leftOut && "dumps that were left out are not searched"];
  refill(byId("matches"), [html("span", { class: "faint" }, said.filter(Boolean).join("; ")), ...items].map((item) => html("li", {}, item)));
  byId("matches").hidden = !query;
}

function onSearchKey(event) {
  const links = [...byId("matches").querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) (links[links.indexOf(event.target) + step] ?? byId("search")).focus();
  else if (event.key === "Enter") (links.includes(event.target) ? event.target : links[0])?.click();
  else if (event.key === "Escape") closeSearch();
  else return;
  event.preventDefault();
}

function closeSearch() {
  focusMain();
  byId("matches").hidden = true;
}
