// Find a kernel, a node or an op. A node is one match in each kernel that has it, in the dump nearest to the chosen one.

const MOST_MATCHES = 200;

function matchesOf(query) {
  const others = model.kernels.map((_, position) => position).filter((position) => position !== state.kernel?.position);
  const matches = [];
  for (const kernel of [state.kernel, ...others.map(kernelAt)].filter(Boolean)) {
    if (kernel.name.toLowerCase().includes(query)) {
      matches.push({ name: labelOf(kernel), detail: "kernel", isKernel: true, href: fragment(kernel.position, null) });
    }
    const seen = new Set();
    for (const dump of kernel === state.kernel && state.dump ? kernel.nearestTo(state.dump) : kernel.treeOrder) {
      for (const { name, op } of kernel.nodesOf(dump)) {
        if (seen.has(name) || !`${name} ${op}`.toLowerCase().includes(query)) continue;
        seen.add(name);
        const places = [model.kernels.length > 1 && labelOf(kernel), dump !== state.dump && dump.title].filter(Boolean);
        matches.push({ name, detail: places.length ? `${op} in ${places.join(", ")}` : op, href: fragment(kernel.position, dump.index, name) });
      }
    }
  }
  const rank = ({ name, isKernel }) => (name.toLowerCase() === query ? 0 : isKernel && model.kernels.length > 1 ? 1 : isKernel ? 3 : 2);
  return matches.sort((a, b) => rank(a) - rank(b));
}

function search() {
  const query = byId("search").value.trim().toLowerCase();
  const matches = query ? matchesOf(query) : [];
  const items = matches.slice(0, MOST_MATCHES).map(({ name, detail, href }) => html("a", { href }, name, html("span", { class: "faint" }, ` ${detail}`)));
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
  document.activeElement.blur();
  byId("matches").hidden = true;
}
