// The page: the verdict, the tree, the chosen dump and the selected node. The URL's fragment holds the last two.

const SIGNS = { error: "✗", warning: "⚠", added: "+", changed: "~" };
const graph = new GraphView(byId("graph"));
const state = { dump: -1, node: null, index: -1, nodes: [] };
const treeOrder = [];

// A node is selected by name, so that it stays selected across stages. The index only tells namesakes apart.
function fragment(dump, node = state.node, index = null) {
  const named = node === null ? {} : { node };
  return "#" + new URLSearchParams({ dump, ...named, ...(index === null ? {} : { index }) });
}

function go(dump, node, index) {
  location.hash = fragment(dump, node, index);
  follow();
}

function goToNode(index) {
  const name = state.nodes[index].name;
  go(state.dump, name, state.nodes.findIndex((node) => node.name === name) === index ? null : index);
}

function follow() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const fault = data.faults.find((fault) => fault.severity === "error") ?? data.faults[0];
  const valid = /^\d+$/.test(asked.get("dump")) && asked.get("dump") < data.dumps.length;
  const dump = valid ? Number(asked.get("dump")) : (fault?.dump ?? data.kernels[0].candidates[0]?.dump ?? 0);
  if (dump !== state.dump) showDump(dump);
  showNode(asked.get("node") ?? (valid ? null : (fault?.nodes[0] ?? null)), asked.get("index"));
}

const dumpLink = (dump, ...content) => html("a", { href: `#dump=${dump}`, "data-dump": dump }, content);

function drawVerdict() {
  const severities = data.faults.map((fault) => fault.severity);
  const unsure = data.unchecked.length || data.unreadable.length;
  const tone = ["error", "warning"].find((severity) => severities.includes(severity)) ?? (unsure ? "warning" : "good");
  const faults = data.faults.map((fault) =>
    html(
      "li",
      { class: fault.severity },
      html("span", { class: "tone" }, `${SIGNS[fault.severity]} ${fault.severity}[${fault.rule}] `),
      html("a", { href: fragment(fault.dump, fault.nodes[0] ?? null) }, fault.message),
      html("span", { class: "faint" }, ` in ${data.dumps[fault.dump].title}`),
      fault.evidence.length > 0 && html("pre", {}, fault.evidence.join("\n")),
      html("p", {}, `help: ${fault.help}`),
      html("p", { class: "faint" }, fault.notes.join("; ")),
    ),
  );
  byId("verdict").className = tone;
  refill(
    byId("verdict"),
    html("h2", { class: "tone" }, data.verdict),
    html("ul", {}, faults, data.unreadable.map((text) => html("li", { class: "error tone" }, `✗ could not be read: ${text}`))),
    data.unchecked.length > 0 &&
      html("details", {}, html("summary", {}, "Unchecked"), html("ul", {}, data.unchecked.map((text) => html("li", {}, text)))),
  );
}

// An only child follows its parent; siblings each open a branch.
function drawTree() {
  const children = data.dumps.map(() => []);
  data.dumps.forEach((dump, index) => dump.parent !== null && children[dump.parent].push(index));
  const entry = (index) => {
    const dump = data.dumps[index];
    const faults = data.faults.filter((fault) => fault.dump === index);
    const signs = faults.slice(0, 3).map(({ severity }) => html("span", { class: `tone ${severity}`, title: severity }, `${SIGNS[severity]} `));
    const [counter, stage, ...variant] = dump.title.split(" ");
    const link = dumpLink(
      index,
      html("div", { class: "stage" }, signs, `${counter} ${stage}`),
      variant.length > 0 && html("div", { class: "variant" }, ending(variant.join(" "), 32)),
      dump.summary && html("small", {}, dump.summary),
    );
    link.classList.toggle("same", !dump.summary);
    link.title = `${dump.title}: ${dump.summary || "no change"}`;
    treeOrder.push(index);
    return link;
  };
  const chain = (index) => {
    const links = [entry(index)];
    while (children[index].length === 1) links.push(entry((index = children[index][0])));
    return [...links, ...children[index].map((child) => html("div", { class: "branch" }, chain(child)))];
  };
  const roots = (kernel) => data.dumps.flatMap((dump, index) => (dump.kernel === kernel && dump.parent === null ? chain(index) : []));
  refill(byId("tree"), data.kernels.map((kernel, index) => [html("h2", {}, kernel.name), ...roots(index)]));
  document.body.classList.toggle("single", data.dumps.length === 1);
}

function marksOf(dump) {
  const marks = new Map(dump.marks.map(([node, mark]) => [node, { sign: SIGNS[mark] }]));
  for (const severity of ["warning", "error"]) {
    for (const finding of dump.findings.filter((finding) => finding.severity === severity)) {
      for (const node of finding.nodes) marks.set(node, { sign: SIGNS[severity], tone: severity });
    }
  }
  return marks;
}

function showDump(index) {
  const dump = data.dumps[index];
  const [marks, changes] = [marksOf(dump), linesOf(dump.changes)];
  Object.assign(state, { dump: index, nodes: nodesOf(dump) });
  const said = dump.summary || "No change from its parent";
  const listed = html("ul", {}, changes.map((change) => html("li", {}, change)));
  refill(
    byId("dump"),
    html("h2", {}, dump.graph, " ", html("span", { class: "faint" }, dump.file)),
    changes.length ? html("details", {}, html("summary", {}, said), listed) : html("p", {}, said),
  );
  for (const view of ["loops", "structure"]) {
    const blocks = data.shared[dump[view]].map(([node, block]) => {
      const attributes = { "data-node": node >= 0 && node, "data-mark": marks.get(node)?.sign, class: marks.get(node)?.tone };
      return html("div", attributes, highlighted(linesOf(block).join("\n") + "\n"));
    });
    refill(byId(view), blocks);
  }
  reveal(byId("loops"), byId("loops").lastElementChild.previousElementSibling);
  graph.draw(dump, marks);
  drawMemory(dump);
  drawCandidates(data.kernels[dump.kernel], index, dumpLink);
  for (const link of byId("tree").querySelectorAll("a")) {
    if (Number(link.dataset.dump) === index) link.setAttribute("aria-current", "true");
    else link.removeAttribute("aria-current");
  }
  byId("tree").querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
}

// Scroll one pane, and not the page around it.
function reveal(pane, element) {
  const top = element ? element.offsetTop - pane.scrollTop : 0;
  if (element && (top < 0 || top + element.offsetHeight > pane.clientHeight)) {
    pane.scrollTop = element.offsetTop - Math.max((pane.clientHeight - element.offsetHeight) / 2, 0);
  }
}

function showNode(name, namesake) {
  const dump = data.dumps[state.dump];
  const index = state.nodes[namesake]?.name === name ? Number(namesake) : state.nodes.findIndex((node) => node.name === name);
  Object.assign(state, { node: name, index });
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  for (const element of document.querySelectorAll(`[data-node="${index}"]`)) element.classList.add("selected");
  for (const view of ["loops", "structure"]) reveal(byId(view), byId(view).querySelector(".selected"));
  graph.select(index);
  if (index < 0) {
    const hint = name === null ? "Select a node in any view, or press n." : `${name} is not in this dump. It stays selected for the others.`;
    return refill(byId("explain"), html("p", { class: "faint" }, hint));
  }
  refill(
    byId("explain"),
    html("p", {}, html("b", {}, `[${index}] ${name}`), " : ", html("span", { class: "op" }, state.nodes[index].op)),
    dump.findings.filter(({ nodes }) => nodes.includes(index)).map(({ severity, text }) => html("p", { class: `tone ${severity}` }, text)),
    html("div", {}, linesOf(data.shared[dump.explain][index]).join("\n")),
  );
}

// Nodes of this dump come first, then those that only other dumps have.
function search() {
  const query = byId("search").value.trim().toLowerCase();
  const found = new Map();
  for (const index of query ? [state.dump, ...treeOrder] : []) {
    for (const { name, op } of nodesOf(data.dumps[index])) {
      if (!found.has(name) && `${name} ${op}`.toLowerCase().includes(query)) found.set(name, { name, op, index });
    }
  }
  const exactFirst = [...found.values()].sort((a, b) => (b.name.toLowerCase() === query) - (a.name.toLowerCase() === query));
  const items = exactFirst.slice(0, 12).map(({ name, op, index }) => {
    const where = index === state.dump ? "" : ` in ${data.dumps[index].title}`;
    return html("a", { href: fragment(index, name) }, name, html("span", { class: "faint" }, ` ${op}${where}`));
  });
  refill(byId("matches"), (items.length ? items : [html("span", { class: "faint" }, "No match")]).map((item) => html("li", {}, item)));
  byId("matches").hidden = !query;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest(".search")) {
    const links = [...byId("matches").querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) (links[links.indexOf(event.target) + step] ?? byId("search")).focus();
    else if (event.key === "Enter") (links.includes(event.target) ? event.target : links[0])?.click();
    else if (event.key === "Escape") closeSearch();
    else return;
    return event.preventDefault();
  }
  const [stage, step] = [{ j: 1, k: -1 }[event.key], { n: 1, p: -1 }[event.key]];
  if (stage) go(treeOrder[treeOrder.indexOf(state.dump) + stage] ?? state.dump);
  else if (step && state.nodes.length) goToNode(Math.min(Math.max(state.index + step, 0), state.nodes.length - 1));
  else if (event.key === "/") byId("search").select();
  else if (event.key === "Escape") go(state.dump, null);
  else return;
  event.preventDefault();
}

function closeSearch() {
  document.activeElement.blur();
  byId("matches").hidden = true;
}

function onClick(event) {
  const [node, link] = [event.target.closest("[data-node]"), event.target.closest("[data-dump]")];
  if (event.target.closest("#matches a")) closeSearch();
  else if (!event.target.closest(".search")) byId("matches").hidden = true;
  if (node) goToNode(Number(node.dataset.node));
  if (link) {
    event.preventDefault();
    go(Number(link.dataset.dump));
  }
}

byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
};
byId("widen").onclick = () => {
  byId("widen").setAttribute("aria-pressed", document.querySelector(".bench").classList.toggle("wide"));
  graph.fit(0.5);
  follow();
};
byId("search").addEventListener("input", search);
document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
window.addEventListener("hashchange", follow);
drawVerdict();
drawTree();
follow();
