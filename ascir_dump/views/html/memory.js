// The UB bar, the lifetime chart with heights in bytes, and the table of candidates.

const CHART = { label: 230, tallest: 64, lowest: 4, row: 24, ruler: 20 };

function bar(parts, capacity, tone) {
  const whole = Math.max(capacity, parts.reduce((sum, [bytes]) => sum + bytes, 0));
  const spans = parts.map(([bytes, title]) => html("span", { title, style: `width:${(100 * bytes) / whole}%` }));
  return html("div", { class: `bar ${tone ?? ""}` }, spans);
}

function drawMemory(dump) {
  const [section, memory] = [byId("memory"), dump.memory];
  section.hidden = !memory;
  if (!memory) return section.replaceChildren();
  const known = memory.total !== null;
  const parts = memory.containers.map((container) => [container.bytes, `${container.title}: ${container.size}`]);
  parts.push([memory.extra, `built-in blocks and reserve: ${grouped(memory.extra)} B`]);
  const chips = memory.chips.map(([arch, capacity, text]) => {
    const tone = memory.total > capacity ? "error" : undefined;
    return [html("span", {}, arch), bar(known ? parts : [], capacity, tone), html("span", { class: tone && "tone error" }, text)];
  });
  refill(
    section,
    html("h2", {}, `Memory: ${known ? grouped(memory.total) + " B" : "total not known"} `, html("span", { class: "faint" }, memory.at)),
    html("div", { class: "usage" }, chips),
    memory.notes.map((note) => html("p", { class: "faint" }, `Note: ${note}`)),
    html("div", { class: "chart" }, lifetimes(memory, nodesOf(dump), section.clientWidth - 30)),
    html("p", { class: "legend" }, "Across: node index. Height: bytes of one slot. ▸ computed in place; dashed box: scratch; dashed line: pinned."),
  );
}

function lifetimes(memory, nodes, room) {
  const step = Math.max((room - CHART.label) / nodes.length, 4);
  const across = (index) => CHART.label + index * step;
  const slot = (container) => (container.bytes ?? 0) / Math.max(container.slots ?? 1, 1);
  const scale = CHART.tallest / memory.containers.reduce((most, container) => Math.max(most, slot(container)), 1);
  const every = [1, 5, 10, 50].find((count) => count * step >= 26);
  const parts = nodes.map((_, i) => i % every === 0 && svg("text", { x: across(i + 0.5), y: 12, class: "faint", "text-anchor": "middle" }, `${i}`));
  let base = CHART.ruler;
  for (const container of memory.containers) {
    base += Math.max(slot(container) * scale + 6, CHART.row);
    const slots = container.slots === 1 ? "" : ` (${container.slots ?? "?"} slots)`;
    parts.push(
      svg("line", { x1: 0, x2: across(nodes.length), y1: base, y2: base }),
      svg("text", { y: base - 7 }, container.title, svg("title", {}, `${container.formula ?? container.size}${slots}`)),
      svg("text", { x: CHART.label - 10, y: base - 7, class: "faint", "text-anchor": "end" }, container.size),
    );
    const stacked = new Map(); // for each shared slot, the height that is taken
    container.tenants.forEach((tenant, position) => {
      const [node, , first, last, bytes, kind, slotOf, pinned] = tenant;
      const [height, below] = [Math.max((bytes ?? 0) * scale, CHART.lowest), stacked.get(slotOf) ?? 0];
      if (slotOf !== null) stacked.set(slotOf, below + height);
      const next = container.tenants[position + 1];
      const start = first + (kind === "in place" ? 0.5 : 0);
      const end = (last ?? first) + (next?.[5] === "in place" && next[2] === last ? 0.5 : 1);
      const area = { x: across(start) + 1, y: base - 2 - below - height, width: Math.max((end - start) * step - 2, 2), height };
      if (pinned) parts.push(svg("line", { class: "pinned", x1: across(end), x2: across(nodes.length), y1: base - 4, y2: base - 4 }));
      parts.push(tenantBox(tenant, area, nodes[node].family));
    });
  }
  return svg("svg", { width: across(nodes.length) + 2, height: base + 4, role: "group", "aria-label": "Lifetimes" }, parts);
}

function tenantBox([node, name, first, last, bytes, kind, slotOf, pinned], area, family) {
  const facts = [bytes === null ? "size not known" : `${grouped(bytes)} B`, `lives [${first}..${last ?? "?"}]`, kind, pinned && `pinned: ${pinned}`];
  const letters = Math.floor((area.width - 6) / 6.7) - (kind === "in place" ? 1 : 0);
  const thin = area.height < 13;
  const label = (kind === "in place" && area.width > 9 ? "▸" : "") + (letters < 4 ? "" : ending(data.texts[name].replace(/\.(y|tmpbuf\[0\])$/, ""), letters));
  return svg(
    "g",
    { class: kind === "scratch" ? "scratch argument" : family, "data-node": node },
    svg("title", {}, `${data.texts[name]}: ${facts.filter(Boolean).join(", ")}`),
    svg("rect", { ...area, rx: 2 }),
    !(thin && slotOf !== null) && svg("text", { x: area.x + 3, y: thin ? area.y - 2 : area.y + area.height / 2 + 4 }, label),
  );
}

function drawCandidates(kernel, chosen, linkTo) {
  const section = byId("candidates");
  section.hidden = !kernel.candidates.length;
  const rows = kernel.candidates.map(({ dump, cells: [result, group, name, bytes, use], used, ub }) => {
    const cells = [result, group, linkTo(dump, name), bytes, bar(used === null ? [] : [[used]], ub, used > ub ? "error" : undefined), use];
    return html("tr", { "aria-current": dump === chosen && "true" }, cells.map((cell) => html("td", {}, cell)));
  });
  const heads = ["Result", "Group", "Candidate", "UB bytes", "", "Use"].map((head) => html("th", {}, head));
  refill(
    section,
    html("h2", {}, "Candidates"),
    html("table", {}, html("tr", {}, heads), rows),
    kernel.dropped.map((dump) => html("p", {}, "Dropped: ", linkTo(dump, data.dumps[dump].title))),
    kernel.key.map((line) => html("p", { class: "faint" }, line)),
  );
}
