// The URL's fragment says what is shown: a kernel, a dump, and the name of a node. Without a kernel, the whole model.

// `nodes` stand for the chosen name in this dump. `namesake` tells two nodes of one name apart.
const state = { kernel: null, dump: null, name: null, nodes: [], story: [] };

function fragment(kernel, dump, name = null, namesake = null) {
  const fields = { kernel: model.kernels.length > 1 ? kernel : null, dump, node: name, index: namesake };
  return "#" + new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== null));
}

// A link to a dump of this kernel. It keeps the selection: `pointLinks` sees to that.
const dumpLink = (dump, ...content) => html("a", { "data-dump": dump }, content);
const nodeLink = (dump, name, ...content) => html("a", { href: fragment(state.kernel.position, dump, name) }, content);

function pointLinks() {
  for (const link of document.querySelectorAll("a[data-dump]")) {
    link.href = fragment(state.kernel.position, link.dataset.dump, state.name);
  }
}

function go(dump, name = state.name, namesake = null) {
  location.hash = fragment(state.kernel.position, dump.index, name, namesake);
  showRoute();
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
  if (chosen === null) return { kernel: null };
  const kernel = kernelAt(chosen);
  const dump = position("dump", kernel.dumps.length);
  if (dump !== null) return { kernel, dump: kernel.dumps[dump], name: asked.get("node"), namesake: asked.get("index") };
  const fault = kernel.faults.find(({ severity }) => severity === "error") ?? kernel.faults[0];
  const winner = kernel.launches[0]?.candidates.find(({ chosen }) => chosen) ?? kernel.candidates[0];
  return { kernel, dump: kernel.dumps[(fault ?? winner)?.dump ?? 0], name: asked.get("node") ?? fault?.node ?? null };
}
