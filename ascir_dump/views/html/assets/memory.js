// The UB bar, and the lifetime chart with heights in bytes.

const CHART = { label: 300, tallest: 64, lowest: 4, row: 34, ruler: 20 };

function drawMemory(kernel, dump) {
  const [section, memory] = [byId("memory"), dump.memory];
  section.hidden = byId("to-memory").hidden = !memory;
  if (!memory) return section.replaceChildren();
  const total = memory.smallest_total_bytes;
  const known = total !== null;
  const parts = [...memory.containers, ...extrasOf(memory)].map(({ title, smallest_bytes: size }) => ({ size, title: `${title}: ${grouped(size)} B` }));
  const chips = memory.chips.map(({ arch, ub_bytes: capacity, text }) => {
    const tone = total > capacity ? "error" : undefined;
    return [html("span", {}, `arch ${arch}`), bar(known ? parts : [], capacity, tone), html("span", { class: tone && "tone error" }, text)];
  });
  const heading = `Memory: ${known ? grouped(total) + " B" : "total not known"} `;
  refill(byId("to-memory"), `↓ ${heading}`);
  refill(
    section,
    html("h2", {}, heading, html("span", { class: "faint" }, memory.at)),
    html("div", { class: "usage" }, chips),
    memory.notes.map((note) => html("p", { class: "faint" }, `Note: ${note}`)),
    html("div", { class: "chart" }, lifetimes(memory, kernel.nodesOf(dump), section.clientWidth - 50)),
    html("p", { class: "legend" }, "Across: node index. Height: bytes of one slot. ▸ computed in place; dashed box: scratch; dashed line: pinned."),
  );
}

// The bytes that no queue or buffer has, as containers with no tenants.
function extrasOf({ blocks, reserve }) {
  return Object.entries({ "built-in blocks": blocks, reserve })
    .filter(([, extras]) => extras.length)
    .map(([title, extras]) => ({
      title,
      smallest_bytes: extras.reduce((sum, { bytes }) => sum + bytes, 0),
      formula: extras.map(({ cause }) => cause).join(", "),
      sized_by: [],
      tenants: [],
    }));
}

function revealInMemory() {
  const chart = byId("memory").querySelector(".chart");
  if (chart) reveal(chart, chart.querySelector(".selected"));
}

function lifetimes(memory, nodes, room) {
  const step = Math.max((room - CHART.label) / nodes.length, 4);
  const across = (index) => CHART.label + index * step;
  const slot = (container) => (container.smallest_bytes ?? 0) / (container.slots || 1);
  const scale = CHART.tallest / memory.containers.reduce((most, container) => Math.max(most, slot(container)), 1);
  const every = [1, 5, 10, 50].find((count) => count * step >= 36);
  const parts = nodes.map((_, i) => i % every === 0 && svg("text", { x: across(i + 0.5), y: 12, class: "faint", "text-anchor": "middle" }, `${i}`));
  let base = CHART.ruler;
  for (const container of [...memory.containers, ...extrasOf(memory)]) {
    base += Math.max(container.tenants.length && slot(container) * scale + 6, CHART.row);
    parts.push(svg("line", { x1: 0, x2: across(nodes.length), y1: base, y2: base }), containerLabel(container, base));
    const stacked = new Map(); // for each shared slot, the height that is taken
    container.tenants.forEach((tenant, position) => {
      const { first, last, shares_with: slotOf } = tenant;
      const [height, below] = [Math.max((tenant.smallest_bytes ?? 0) * scale, CHART.lowest), stacked.get(slotOf) ?? 0];
      if (slotOf !== null) stacked.set(slotOf, below + height);
      const next = container.tenants[position + 1];
      const start = first + (tenant.in_place_of ? 0.5 : 0);
      const end = (last ?? first) + (next?.in_place_of && next.first === last ? 0.5 : 1);
      const area = { x: across(start) + 1, y: base - 2 - below - height, width: Math.max((end - start) * step - 2, 2), height };
      if (tenant.pinned) parts.push(svg("line", { class: "pinned", x1: across(end), x2: across(nodes.length), y1: base - 4, y2: base - 4 }));
      parts.push(tenantBox(tenant, area, nodes[tenant.node].family));
    });
  }
  return svg("svg", { width: across(nodes.length) + 2, height: base + 4, role: "group", "aria-label": "Lifetimes" }, parts);
}

function containerLabel({ title, smallest_bytes, slots, sized_by, formula }, base) {
  const [size, sizedBy] = [`${grouped(smallest_bytes)} B`, sized_by.slice(0, 3).join(" or ")];
  const slotsText = slots !== undefined && `${slots || "?"} ${slots === 1 ? "slot" : "slots"}`;
  return [
    svg("text", { y: base - 19 }, [title, slotsText].filter(Boolean).join(", "), svg("title", {}, formula ?? size)),
    svg("text", { x: CHART.label - 10, y: base - 19, "text-anchor": "end", class: "size" }, size),
    sizedBy && svg("text", { y: base - 6, class: "faint" }, `sized by ${shortened(sizedBy, 33)}`, svg("title", {}, sizedBy)),
  ];
}

function tenantBox({ node, name, label, first, last, smallest_bytes: bytes, scratch, in_place_of, shares_with: slotOf, pinned }, area, family) {
  const kind = scratch ? "scratch" : in_place_of && "in place";
  const facts = [bytes === null ? "size not known" : `${grouped(bytes)} B`, `lives [${first}..${last ?? "?"}]`, kind, pinned && `pinned: ${pinned}`];
  const letters = Math.floor((area.width - 6) / 6.7) - (kind === "in place" ? 1 : 0);
  const thin = area.height < 13;
  const text = (kind === "in place" && area.width > 9 ? "▸" : "") + (letters < 5 ? "" : shortened(label, letters));
  return svg(
    "g",
    { class: kind === "scratch" ? "scratch argument" : family, "data-node": node },
    svg("title", {}, `${name}: ${facts.filter(Boolean).join(", ")}`),
    svg("rect", { ...area, rx: 2 }),
    !(thin && slotOf !== null) && svg("text", { x: area.x + 3, y: thin ? area.y - 2 : area.y + area.height / 2 + 4 }, text),
  );
}
