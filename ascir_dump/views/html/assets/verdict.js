// What `check` and `verify` found: in one kernel, or in the whole model.

const MOST_FAULTS = 4;
const CELL_CLASSES = { "#": "differs", ".": "agrees" };

function drawVerdict(kernel) {
  const whole = !kernel || model.kernels.length === 1;
  const unreadable = whole ? model.unreadable : [];
  const doubts = [...(kernel?.doubts ?? []), ...(whole ? model.doubts : [])];
  const [rules, numbers] = [(whole ? model : kernel).verdict, (kernel ?? model).numbersVerdict];
  const lines = [rules && `Rules: ${rules}`, numbers];
  if (kernel?.numbers === "differs") lines.reverse();
  const phase = kernel?.faults[0]?.phase;
  if (phase) lines.unshift(phase === "device" ? "It stopped on the device." : "Its compile failed.");
  const said = lines.filter(Boolean).join(" ");
  byId("verdict").className = (whole ? model : kernel).tone;
  refill(
    byId("verdict"),
    html("h2", { class: "tone" }, kernel ? said : model.headline),
    !kernel && [shortChain(model.links), html("p", { class: "faint" }, said)],
    folded(kernel?.faults.map(faultItem) ?? [], MOST_FAULTS, "faults"),
    folded(unreadable.map((text) => html("p", { class: "error tone" }, `✗ ${text}`)), MOST_FAULTS, "files"),
    (!kernel || kernel.hasDumps === false) && model.leftOut && html("p", {}, model.leftOut),
    doubts.length > 0 && html("details", {}, html("summary", {}, `What was left open (${doubts.length})`), html("ul", {}, doubts.map((text) => html("li", {}, text)))),
  );
}

function markFault(position) {
  const items = [...byId("verdict").querySelectorAll(".fault")];
  for (const item of items) item.classList.toggle("marked", item === items[position]);
  items[position].closest("details")?.setAttribute("open", "");
}

const faultFragment = (kernel, { dump, node, line }) => fragment(kernel.position, dump ?? 0, node, null, line);

function faultItem(fault) {
  const dump = state.kernel.dumps[fault.dump ?? 0];
  const text = html(
    "div",
    {},
    html("span", { class: "tone" }, `${SIGNS[fault.severity]} ${fault.title} `),
    dump ? pickLink(faultFragment(state.kernel, fault), fault.message) : fault.message,
    (fault.where || dump) && html("span", { class: "faint" }, ` in ${fault.where ?? dump.title}`),
    fault.evidence.length > 0 && html("pre", {}, fault.evidence.join("\n")),
    html("p", { class: "faint" }, fault.notes.join("; ")),
    fault.help && html("p", { class: "help" }, `help: ${fault.help}`),
    fault.commands.map((command) => html("p", { class: "help" }, "help, in the model's folder: ", html("code", { class: "command" }, verbatim(command)))),
  );
  return html("div", { class: `fault ${fault.severity}` }, text, fault.picture && cellPicture(fault.picture));
}

function cellPicture({ buffer, rows, share }) {
  const runs = rows.flatMap((row, y) =>
    [...row.matchAll(/#+|\.+/g)].map((run) => svg("rect", { x: run.index, y, width: run[0].length, height: 1, class: CELL_CLASSES[run[0][0]] })),
  );
  const frame = { viewBox: `0 0 ${rows[0].length} ${rows.length}`, preserveAspectRatio: "none", role: "img" };
  const picture = svg("svg", { ...frame, "aria-label": `The cells of ${buffer} that differ` }, runs);
  return html("figure", {}, picture, html("figcaption", { class: "faint" }, `${buffer}: ${share} differ (red)`));
}
