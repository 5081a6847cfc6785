// The table of a model's kernels, and the header's switch between them.

const urgency = (kernel) => (kernel.errors ? 3 : kernel.warnings ? 2 : kernel.numbers === "agrees" ? 0 : 1);
const toneOf = (kernel) => (kernel.errors ? "error" : kernel.warnings ? "warning" : null);
const signed = (kernel, text) => (toneOf(kernel) ? `${SIGNS[toneOf(kernel)]} ${text}` : text);

const COLUMNS = [
  { title: "Kernel", key: (kernel) => kernel.name },
  { title: "Rule findings", key: (kernel) => -urgency(kernel), text: (kernel) => kernel.findings },
  { title: "Numbers", key: (kernel) => ["differs", "unverified", "agrees"].indexOf(kernel.numbers), text: (kernel) => kernel.numbers },
  { title: "Arch", key: (kernel) => kernel.arch, text: (kernel) => kernel.arch },
  { title: "Nodes", key: (kernel) => -kernel.nodes, text: (kernel) => grouped(kernel.nodes), numeric: true },
  { title: "Candidates", key: (kernel) => -kernel.candidates, text: (kernel) => grouped(kernel.candidates), numeric: true },
  { title: "Least UB", key: (kernel) => -kernel.ub, text: (kernel) => (kernel.candidates ? grouped(kernel.ub) : ""), numeric: true },
  { title: "Workspace", key: (kernel) => !kernel.workspace, text: (kernel) => (kernel.workspace ? "yes" : "") },
  { title: "Inputs → outputs", key: (kernel) => kernel.signature, text: (kernel) => kernel.signature },
  { title: "Ops", key: (kernel) => kernel.ops, text: (kernel) => kernel.ops },
];
const sorting = { column: COLUMNS[1], direction: 1 };

function sortedKernels({ column, direction }) {
  const kernels = model.kernels.map((kernel, position) => ({ ...kernel, position }));
  return kernels.sort((a, b) => direction * ((column.key(a) > column.key(b)) - (column.key(a) < column.key(b))));
}

function drawOverview() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const text = (kernel) => [kernel.name, kernel.signature, kernel.ops, kernel.findings, kernel.numbers, ...kernel.allOps].join(" ");
  const shown = sortedKernels(sorting).filter((kernel) => words.every((word) => text(kernel).toLowerCase().includes(word)));
  refill(byId("kernels"), html("thead", {}, html("tr", {}, COLUMNS.map(columnHead))), html("tbody", {}, shown.map(kernelRow)));
  refill(byId("shown"), `${shown.length} of ${model.kernels.length} kernels`);
}

function columnHead(column) {
  const button = html("button", { type: "button" }, column.title);
  button.onclick = () => {
    Object.assign(sorting, { column, direction: sorting.column === column ? -sorting.direction : 1 });
    drawOverview();
  };
  const order = sorting.column === column && (sorting.direction > 0 ? "ascending" : "descending");
  return html("th", { "aria-sort": order, class: column.numeric && "numeric" }, button);
}

function kernelRow(kernel) {
  const link = html("a", { href: fragment(kernel.position, null) }, signed(kernel, kernel.name));
  const faults = kernel.faults.slice(0, 2).map((fault) => html("p", { class: `tone ${fault.severity}` }, `${fault.title}: ${fault.message}`));
  const name = html("td", { class: "name" }, link, !kernel.hasDumps && html("span", { class: "faint" }, " (dumps left out)"), faults);
  return html("tr", {}, name, COLUMNS.slice(1).map(({ text, numeric }) => html("td", { class: numeric && "numeric" }, text(kernel))));
}

function drawSwitch() {
  const kernels = sortedKernels({ column: COLUMNS[1], direction: 1 });
  const options = kernels.map((kernel) => html("option", { value: kernel.position }, signed(kernel, kernel.name)));
  refill(byId("switch"), html("option", { value: "" }, "All kernels"), options);
  byId("switch").hidden = model.kernels.length === 1;
  byId("switch").onchange = ({ target }) => {
    location.hash = target.value === "" ? "" : fragment(target.value, null);
    target.blur();
  };
  byId("filter").oninput = drawOverview;
}
