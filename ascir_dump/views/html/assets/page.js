// Draw what the route asks for, and listen to the keys and the mouse.

const graph = new GraphView(byId("graph"));
const main = document.querySelector("main");

// The keys that scroll act on whatever has the focus.
const focusMain = () => main.focus({ preventScroll: true });

function showRoute() {
  const { kernel, dump = null, name = null, namesake = null, line = null } = readRoute();
  const isNew = { kernel: kernel !== state.kernel || !byId("verdict").hasChildNodes(), dump: dump !== state.dump };
  if (!state.kernel) table.scroll = main.scrollTop;
  Object.assign(state, { kernel, dump, name, line });
  if (isNew.kernel) showKernel(kernel);
  if (!kernel) {
    drawOverview();
    main.scrollTop = table.scroll;
  }
  if (!dump) return;
  if (isNew.dump) showDump(kernel, dump);
  const isNamesake = kernel.nodesOf(dump)[namesake]?.name === name;
  Object.assign(state, isNamesake ? { nodes: [Number(namesake)], story: [] } : follow(kernel, name, dump));
  showSelection();
}

function onHistory({ state: entry }) {
  showRoute();
  if (entry) main.scrollTop = entry.scroll;
}

function showKernel(kernel) {
  byId("overview").hidden = Boolean(kernel);
  byId("details").hidden = !kernel?.hasDumps;
  byId("back").hidden = !kernel || model.kernels.length === 1;
  byId("back").href = tableFragment();
  byId("switch").value = kernel?.position ?? "";
  byId("search").value = "";
  search();
  graph.ownScale = null;
  document.body.classList.toggle("treeless", !kernel || kernel.dumps.length < 2);
  main.scrollTop = 0;
  if (document.activeElement !== byId("switch")) focusMain();
  drawChain(kernel);
  drawVerdict(kernel);
  if (kernel) drawTree(kernel);
  if (kernel?.hasDumps) drawListings(kernel);
}

function marksOf(dump) {
  const marks = new Map(dump.marks.map(({ node, mark }) => [node, { sign: SIGNS[mark] }]));
  for (const severity of ["warning", "error"]) {
    for (const finding of dump.findings.filter((finding) => finding.severity === severity)) {
      for (const node of finding.nodes) marks.set(node, { sign: SIGNS[severity], tone: severity });
    }
  }
  return marks;
}

function showDump(kernel, dump) {
  const marks = marksOf(dump);
  drawHeading(kernel, dump);
  drawCode(kernel, dump, marks);
  graph.draw(kernel.shared[dump.drawing], kernel.nodesOf(dump), marks);
  drawMemory(kernel, dump);
  drawCandidates(kernel, dump);
  markInTree(dump);
}

function showSelection() {
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  for (const index of state.nodes) {
    for (const element of document.querySelectorAll(`[data-node="${index}"]`)) element.classList.add("selected");
  }
  graph.select(state.nodes);
  revealInCode();
  revealInMemory();
  selectInListings(state);
  drawNode(state);
  pointLinks();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest(".search")) return onSearchKey(event);
  if (event.target.closest("input") || (event.target.closest("select") && !"jknp/".includes(event.key))) return;
  const { kernel, dump, nodes } = state;
  const [stage, step] = [{ j: 1, k: -1 }[event.key], { n: 1, p: -1 }[event.key]];
  const last = dump ? kernel.nodesOf(dump).length - 1 : -1;
  if (event.key === "/") byId("search").select();
  else if (dump && stage) go(kernel.treeOrder[kernel.treeOrder.indexOf(dump) + stage] ?? dump);
  else if (step && last >= 0) goToNode(Math.min(Math.max((nodes[0] ?? -1) + step, 0), last));
  else if (dump && event.key === "Escape") go(dump, null);
  else return;
  event.preventDefault();
}

function onClick(event) {
  const { target } = event;
  const kinds = ["[data-node]", "[data-owner]", "[data-pick]", ".widen", "[data-jump]"];
  const [node, line, link, widener, jump] = kinds.map((kind) => target.closest(kind));
  if (node || line || target.closest("a")) history.replaceState({ scroll: main.scrollTop }, "");
  if (target.closest("#matches a")) closeSearch();
  else if (!target.closest(".search")) byId("matches").hidden = true;
  if (node) goToNode(Number(node.dataset.node));
  if (line && getSelection().isCollapsed) pickLine(line);
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    pick(link.href);
  }
  if (jump) {
    byId(jump.dataset.jump).scrollIntoView();
    revealInListings();
  }
  if (widener) {
    widener.setAttribute("aria-pressed", widener.closest(".pane").classList.toggle("wide"));
    revealInCode();
  }
}

// A browser may forbid a local file to store anything. The theme then lasts until the page is closed.
function rememberedTheme(theme) {
  try {
    if (theme) localStorage.setItem("ascir-dump-theme", theme);
    return localStorage.getItem("ascir-dump-theme");
  } catch {
    return theme;
  }
}

const root = document.documentElement.dataset;
if (rememberedTheme()) root.theme = rememberedTheme();
byId("theme").onclick = () => {
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = rememberedTheme(dark ? "light" : "dark");
};
byId("search").addEventListener("input", search);
document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
window.addEventListener("popstate", onHistory);
byId("to-verdict").onclick = () => (main.scrollTop = 0);
new IntersectionObserver((changes) => (byId("to-verdict").hidden = changes.at(-1).isIntersecting)).observe(byId("verdict"));
setUpOverview();
showRoute();
