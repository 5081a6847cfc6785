// The report's data. A kernel's dumps are parsed when they are first needed.

const model = JSON.parse(byId("model").textContent);
const openedKernels = new Map();

function kernelAt(position) {
  if (!openedKernels.has(position)) openedKernels.set(position, new Kernel(position));
  return openedKernels.get(position);
}

const hasError = (dump) => dump.findings.some(({ severity }) => severity === "error");

class Kernel {
  constructor(position) {
    const details = byId(`kernel-${position}`);
    const none = { dumps: [], launches: [], candidates: [], listings: [] };
    Object.assign(this, model.kernels[position], details ? JSON.parse(details.textContent) : none, { position });
    this.dumps.forEach((dump, index) => Object.assign(dump, { index, children: [] }));
    for (const dump of this.dumps) this.dumps[dump.parent]?.children.push(dump);
    this.roots = this.dumps.filter((dump) => dump.parent === null);
    const below = (dump) => [dump, ...dump.children.flatMap(below)];
    this.treeOrder = this.roots.flatMap(below);
  }

  linesOf(block) {
    return this.blocks[block].map((line) => this.texts[line]);
  }

  nodesOf(dump) {
    return this.shared[dump.nodes];
  }

  // Its position among the dump's nodes, or -1.
  find(dump, name) {
    return this.nodesOf(dump).findIndex((node) => node.name === name);
  }

  hasRun(dump) {
    return this.launches.some(({ candidates }) => candidates.some((own) => own.chosen && own.dump === dump.index));
  }

  // The dump, its parent, and so on.
  lineOf(dump) {
    return dump.parent === null ? [dump] : [dump, ...this.lineOf(this.dumps[dump.parent])];
  }

  // Every dump: this one, those before it, those after it, and then the other branches.
  nearestTo(dump) {
    const later = this.treeOrder.filter((other) => this.lineOf(other).includes(dump));
    return [...new Set([...this.lineOf(dump), ...later, ...this.treeOrder])];
  }
}
