// The URL's fragment says what is shown: a kernel, a dump, the name of a node, and a line of the C++.
// Without a kernel it is the model's table, with its order and its filter.

// `nodes` stand for the chosen name in this dump. `namesake` tells two nodes of one name apart.
const state = { kernel: null, dump: null, name: null, line: null, nodes: [], story: [] };
const table = { sort: null, reversed: false, filter: "", scroll: 0 };

const fragmentOf = (fields) => "#" + new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== null));
const tableFragment = () => fragmentOf({ sort: table.sort, reversed: table.reversed ? "yes" : null, filter: table.filter || null });

function fragment(kernel, dump, name = null, namesake = null, line = null) {
  return fragmentOf({ kernel: model.kernels.length > 1 ? kernel : null, dump, node: name, index: namesake, line });
}

function changeTable(change) {
  Object.assign(table, change);
  history.replaceState(null, "", tableFragment());
  drawOverview();
}

// A link to a dump of this kernel. It keeps the selection: `pointLinks` sees to that.
const dumpLink = (dump, ...content) => html("a", { "data-dump": dump }, content);
// A link that also brings its node or its line into view.
const pickLink = (href, ...content) => html("a", { href, "data-pick": "" }, content);
const nodeLink = (dump, name, ...content) => html("a", { href: fragment(state.kernel.position, dump, name) }, content);

function pointLinks() {
  for (const link of document.querySelectorAll("a[data-dump]")) {
    link.href = fragment(state.kernel.position, link.dataset.dump, state.name);
  }
}

function go(dump, name = state.name, namesake = null, line = null) {
  location.hash = fragment(state.kernel.position, dump.index, name, namesake, line);
  showRoute();
}

// Shows a node with its lines. That is a step in the history even if the URL stays, so Back leads to where the reader was.
function pick(href) {
  history.pushState(null, "", href);
  showRoute();
  if (!state.dump || (state.name === null && state.line === null)) return;
  const hasLines = byId("listings").querySelector(".selected");
  byId(hasLines ? "listings" : "dump").scrollIntoView();
  graph.select(state.nodes, graph.rowsOnScreen);
}

function goToNode(index) {
  const { name } = state.kernel.nodesOf(state.dump)[index];
  go(state.dump, name, state.kernel.find(state.dump, name) === index ? null : index);
}

// A kernel opens on its first error, or else on the candidate that ran.
function readRoute() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const position = (field, length) => (/^\d+$/.test(asked.get(field)) && asked.get(field) < length ? Number(asked.get(field)) : null);
  const chosen = position("kernel", model.kernels.length) ?? (model.kernels.length === 1 || asked.has("dump") ? 0 : null);
  if (chosen === null) {
    Object.assign(table, { sort: asked.get("sort"), reversed: asked.has("reversed"), filter: asked.get("filter") ?? "" });
    return { kernel: null };
  }
  const kernel = kernelAt(chosen);
  const [dump, name, line] = [position("dump", kernel.dumps.length), asked.get("node"), position("line", Infinity)];
  if (dump !== null) return { kernel, dump: kernel.dumps[dump], name, namesake: asked.get("index"), line };
  const [fault] = kernel.faults;
  const winner = kernel.launches[0]?.candidates.find(({ chosen }) => chosen) ?? kernel.candidates[0];
  return { kernel, dump: kernel.dumps[(fault ?? winner)?.dump ?? 0], name: name ?? fault?.node ?? null, line: fault?.line ?? null };
}
