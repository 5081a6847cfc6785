// The tree of a kernel's dumps. An only child follows its parent; siblings each open a branch.

function drawTree(kernel) {
  const chain = (dump) => {
    const links = [treeEntry(kernel, dump)];
    while (dump.children.length === 1) links.push(treeEntry(kernel, (dump = dump.children[0])));
    return [...links, ...dump.children.map((child) => html("div", { class: "branch" }, chain(child)))];
  };
  refill(byId("tree"), html("h2", { title: kernel.name }, labelOf(kernel)), kernel.roots.map(chain));
}

function treeEntry(kernel, dump) {
  const faults = kernel.faults.filter((fault) => fault.dump === dump.index).slice(0, 3);
  const signs = faults.map(({ severity, title }) => html("span", { class: `tone ${severity}`, title }, `${SIGNS[severity]} `));
  if (hasError(dump) && !faults.some(({ severity }) => severity === "error")) {
    signs.unshift(html("span", { class: "tone error", title: "It inherits a fault" }, `${SIGNS.error} `));
  }
  const link = dumpLink(
    dump.index,
    html("div", { class: "stage" }, signs, dump.stage, kernel.hasRun(dump) && html("span", { class: `tone ${hasError(dump) ? "error" : "good"}` }, " ran")),
    dump.variant && html("div", { class: "variant" }, dump.variant.replace(/^\d+$/, "group $&")),
    dump.summary && html("small", {}, dump.summary),
  );
  link.classList.toggle("same", !dump.summary);
  link.title = unquoted(`${dump.title}: ${dump.summary || "no change"}`);
  return link;
}

function markInTree(dump) {
  for (const link of byId("tree").querySelectorAll("a")) {
    if (Number(link.dataset.dump) === dump.index) link.setAttribute("aria-current", "true");
    else link.removeAttribute("aria-current");
  }
  reveal(byId("tree"), byId("tree").querySelector("[aria-current]"));
}
