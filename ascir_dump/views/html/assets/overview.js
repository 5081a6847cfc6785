// The table of a model's kernels, and the header's switch between them.

const urgency = ({ tone, faults }) => (tone === "error" ? 2 : faults.length ? 1 : 0);
const signed = ({ tone, faults }, text) => (faults.length ? `${SIGNS[tone]} ${text}` : text);
const coresNote = (text) => text && html("p", { class: "tone warning cores" }, `⚠ ${text}`);
const sourcePlace = ({ file, line }) => `${file}:${line}`;
const marked = (text, source) => (source === "predicted" ? `${text} (predicted)` : text);
const MOST_SOURCE_LINES = 3;
const RATE_HINT = "GB/s: the bytes that a kernel must move, over its measured time. ?: that takes its graph and one known shape.";
const PIPE_HINT = "Bound by: the busiest pipe, and its share of the time. (m): by the cost model, and not measured.";

// A first click sorts by `key`, from the least up. A kernel with no `text` in the column comes last.
const textColumn = (title, text) => ({ title, text, key: text });
const numberColumn = (title, value, text = (kernel) => grouped(value(kernel))) => ({
  title,
  text: (kernel) => (value(kernel) === null ? "" : text(kernel)),
  key: (kernel) => -value(kernel),
  numeric: true,
});
const COLUMNS = [
  { ...textColumn("Kernel", (kernel) => kernel.name), cell: nameCell },
  {
    title: "Source",
    text: (kernel) => kernel.source.map(sourcePlace).join(" "),
    key: ({ source: [first] }) => first && `${first.file}:${String(first.line).padStart(9)}`,
    cell: sourceCell,
  },
  textColumn("Graph", (kernel) => kernel.direction),
  {
    title: "Numbers",
    text: (kernel) => (kernel.numbers === "differs" ? "wrong" : kernel.numbers),
    key: (kernel) => ["differs", "unverified", "agrees"].indexOf(kernel.numbers),
  },
  {
    title: "Rule findings",
    text: (kernel) => kernel.findings,
    key: ({ counts }) => -(counts.errors * 1e12 + counts.warnings * 1e6 + counts.unchecked),
  },
  { ...numberColumn("Measured time", (kernel) => kernel.time, (kernel) => kernel.timeText), cell: timeCell },
  numberColumn("Launches", (kernel) => kernel.launchCount),
  { title: "GB/s", text: (kernel) => kernel.rateText, key: (kernel) => -kernel.bytes_per_second, numeric: true, hint: RATE_HINT },
  { ...textColumn("Bound by", (kernel) => kernel.boundBy), hint: PIPE_HINT },
  textColumn("Winner", (kernel) => kernel.winners.join(" ")),
  numberColumn("Cores", (kernel) => kernel.cores, (kernel) => marked([kernel.cores, kernel.available_cores].filter(Boolean).join(" of "), kernel.cores_from)),
  { title: "Wastes", text: (kernel) => kernel.wastes.join("; "), key: (kernel) => -kernel.wasteWeight, cell: wastesCell },
  textColumn("Arch", (kernel) => kernel.arch),
  numberColumn("Nodes", (kernel) => kernel.nodes),
  numberColumn("Candidates", (kernel) => kernel.candidates || null),
  numberColumn("Least UB", (kernel) => kernel.ub),
  textColumn("Workspace", (kernel) => (kernel.workspace ? "yes" : "")),
].filter((column) => model.kernels.some(column.text));

// Kernels of one name are told apart by the parts of their folders that differ.
const folders = new Map(model.kernels.map(({ shortName }) => [shortName, []]));
for (const { shortName, folder } of model.kernels) folders.get(shortName).push(folder.split("/"));
const placeOf = ({ shortName, folder }) => folder.split("/").filter((part) => !folders.get(shortName).every((own) => own.includes(part))).join("/");
const labelOf = (kernel) => (placeOf(kernel) ? `${kernel.shortName} (${placeOf(kernel)})` : kernel.shortName);

const compared = (a, b) => (a > b) - (a < b);

// Kernels with a fault come first, then the slowest, and then those that could not be judged.
const urgentFirst = model.kernels
  .map((kernel, position) => ({ ...kernel, position }))
  .sort((a, b) => urgency(b) - urgency(a) || b.time - a.time || (b.tone === "warning") - (a.tone === "warning"));

function sortedKernels() {
  const column = COLUMNS.find(({ title }) => title === table.sort);
  if (!column) return urgentFirst;
  const order = (a, b) => !column.text(a) - !column.text(b) || (table.reversed ? -1 : 1) * compared(column.key(a), column.key(b));
  return [...urgentFirst].sort(order);
}

// All that a row shows, and what it leaves out.
function searchedText(kernel) {
  const faults = kernel.faults.flatMap(({ title, message, node, severity, rule }) => [title, message, node, severity, rule]);
  const words = [COLUMNS.map(({ text }) => text(kernel)), faults, kernel.source.map(({ code }) => code), kernel.allOps];
  words.push(kernel.chain.map(({ said }) => said));
  return [...words.flat(), kernel.signature, kernel.ops, kernel.numbers, kernel.folder, kernel.nodeNames].join(" ").toLowerCase();
}

function drawOverview() {
  const words = table.filter.toLowerCase().split(/\s+/);
  const shown = sortedKernels().filter((kernel) => words.every((word) => (kernel.searched ??= searchedText(kernel)).includes(word)));
  for (const body of [...byId("kernels").tBodies]) body.remove();
  fill(byId("kernels"), {}, shown.map((kernel) => (kernel.rows ??= kernelRows(kernel))));
  refill(byId("shown"), `${shown.length} of ${model.kernels.length} kernels`);
  if (byId("filter").value !== table.filter) byId("filter").value = table.filter;
  COLUMNS.forEach(({ title }, position) => {
    const head = byId("kernels").tHead.rows[0].cells[position];
    if (title === table.sort) head.setAttribute("aria-sort", table.reversed ? "descending" : "ascending");
    else head.removeAttribute("aria-sort");
  });
}

function columnHead({ title, numeric }) {
  const head = html("th", { class: numeric && "numeric" }, html("button", { type: "button" }, title));
  head.onclick = () => changeTable({ sort: title, reversed: table.sort === title && !table.reversed });
  return head;
}

// Its chain, its first faults and its ops stand below its cells, where there is room for a sentence.
function kernelRows(kernel) {
  const cells = COLUMNS.map(({ text, cell, numeric }) => cell?.(kernel) ?? html("td", { class: numeric && "numeric" }, text(kernel)));
  const faults = kernel.faults.slice(0, 2).map(({ severity, title, message, tiles = [] }) =>
    html("p", {}, html("span", { class: `tone ${severity}` }, `${title}: ${message}`), tiles.map((text) => `; ${text}`)),
  );
  const more = kernel.faults.length > faults.length && html("p", {}, `and ${kernel.faults.length - faults.length} more`);
  const ops = html("p", { class: "faint" }, [kernel.signature, kernel.ops].filter(Boolean).join("; ") || kernel.numbersVerdict);
  const below = html("td", { colspan: COLUMNS.length }, shortChain(kernel.chain), faults, more, coresNote(kernel.otherCores), ops);
  return html("tbody", {}, html("tr", {}, cells), html("tr", { class: "below" }, below));
}

function nameCell(kernel) {
  return html(
    "td",
    { class: "name" },
    html("a", { href: fragment(kernel.position, null), title: kernel.name }, signed(kernel, kernel.shortName)),
    kernel.hasDumps === false && html("span", { class: "faint" }, " (dumps left out)"),
    placeOf(kernel) && html("p", { class: "faint" }, `in ${placeOf(kernel)}`),
  );
}

function sourceCell({ source }) {
  const places = source.slice(0, MOST_SOURCE_LINES).map((origin) => html("p", { title: `${sourcePlace(origin)}  ${origin.code}` }, shortened(sourcePlace(origin), 24)));
  return html("td", {}, places, source.length > places.length && html("p", { class: "faint" }, `and ${source.length - places.length} more`));
}

function timeCell({ timeText, timeShare, isTimedElsewhere }) {
  if (isTimedElsewhere) return html("td", { class: "faint" }, "in its other row");
  return html("td", { class: "numeric" }, timeText, html("p", { class: "faint" }, timeShare));
}

function wastesCell({ wastes, wastes_from }) {
  return html("td", { class: "wastes" }, wastes.map((waste) => html("p", {}, marked(waste, wastes_from))));
}

function setUpOverview() {
  const options = urgentFirst.map((kernel) => html("option", { value: kernel.position }, signed(kernel, labelOf(kernel))));
  refill(byId("switch"), html("option", { value: "" }, "All kernels"), options);
  byId("switch").hidden = model.kernels.length === 1;
  byId("switch").onchange = ({ target }) => (location.hash = target.value === "" ? tableFragment() : fragment(target.value, null));
  byId("filter").oninput = ({ target }) => changeTable({ filter: target.value });
  refill(byId("profile"), model.profile.join("\n"));
  refill(byId("hints"), COLUMNS.map(({ hint }) => hint && html("p", {}, hint)));
  refill(byId("kernels"), html("thead", {}, html("tr", {}, COLUMNS.map(columnHead))));
}
