// The dataflow graph, with pan and zoom. The positions come with the data.

const BOX = { width: 136, height: 36 };
const READABLE = 0.93; // the scale at which a label is 11 px high

class GraphView {
  constructor(element) {
    this.element = element;
    this.view = { x: 0, y: 0, scale: 1 };
    this.ownScale = null;
    this.selected = [];
    this.listen();
  }

  draw({ boxes, edges, dangling }, nodes, marks) {
    const port = (node, input) => ({
      x: boxes[node].x + ((input + 1) / (boxes[node].inputs + 1) - 0.5) * BOX.width * 0.8,
      y: boxes[node].y - BOX.height / 2,
    });
    this.boxes = boxes;
    this.edges = edges.map(({ from, to, input, label, via }) => {
      const [start, end] = [{ x: boxes[from].x, y: boxes[from].y + BOX.height / 2 }, port(to, input)];
      const kind = via ? "" : end.y > start.y ? "far" : "broken";
      const path = via ? routed([start, ...via, end]) : apart(start, end);
      const text = svg("text", { x: end.x + 5, y: end.y - 7 }, label);
      return { from, to, element: svg("g", { class: `edge ${kind}` }, svg("path", { d: path }), text) };
    });
    const stubs = dangling.map(({ to, input, name }) => {
      const { x, y } = port(to, input);
      const label = svg("text", { x: x + 5, y: y - 18 }, `${shortened(name, 20)} is missing`);
      return svg("g", { class: "edge broken" }, svg("path", { d: `M${x} ${y - 28}V${y}` }), label);
    });
    const drawn = nodes.map((node, index) => box(node, index, boxes[index], marks.get(index)));
    const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" };
    this.canvas = svg("g", {}, this.edges.map((edge) => edge.element), stubs, drawn);
    refill(this.element, svg("marker", { ...arrow, markerUnits: "userSpaceOnUse" }, svg("path", { d: "M0 0 8 4 0 8z" })), this.canvas);
    this.place();
  }

  // The scale at which all of it shows.
  get fitting() {
    const [area, room] = [this.canvas.getBBox(), this.element.getBoundingClientRect()];
    return Math.min((room.width - 20) / area.width, (room.height - 20) / area.height, 1.1);
  }

  // At the reader's own zoom, or else as much of it as stays readable: in the middle, or from its top.
  place() {
    if (!this.canvas || !this.element.clientWidth) return;
    const [area, room] = [this.canvas.getBBox(), this.element.getBoundingClientRect()];
    const scale = this.ownScale ?? Math.max(this.fitting, READABLE);
    const y = Math.max((room.height - area.height * scale) / 2, 10) - area.y * scale;
    this.move({ x: (room.width - area.width * scale) / 2 - area.x * scale, y, scale });
  }

  // The top and the bottom of the part that is not scrolled away; of all of it, if that part has no room for a node.
  get rowsOnScreen() {
    const [room, page] = [this.element, this.element.closest("main")].map((element) => element.getBoundingClientRect());
    const [from, to] = [Math.max(page.top - room.top, 0), Math.min(page.bottom - room.top, room.height)];
    return to - from > 2 * BOX.height ? [from, to] : [0, room.height];
  }

  // Pans until the first node lies between the two heights.
  select(nodes, [from, to] = [0, this.element.clientHeight]) {
    this.selected = nodes;
    for (const edge of this.edges) edge.element.classList.toggle("near", nodes.includes(edge.from) || nodes.includes(edge.to));
    if (!nodes.length) return;
    const [room, { x, y, scale }] = [this.element.getBoundingClientRect(), this.view];
    const [left, top] = [this.boxes[nodes[0]].x * scale, this.boxes[nodes[0]].y * scale];
    const [across, down] = [(BOX.width / 2) * scale, BOX.height * scale];
    this.move({
      x: x + left < across || x + left > room.width - across ? room.width / 2 - left : x,
      y: y + top < from + down / 2 || y + top > to - down / 2 ? (from + to) / 2 - top : y,
    });
  }

  move(change) {
    const { x, y, scale } = Object.assign(this.view, change);
    this.canvas.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  zoom(factor, atX = this.element.clientWidth / 2, atY = this.element.clientHeight / 2) {
    const { x, y, scale } = this.view;
    const ratio = Math.min(Math.max(scale * factor, 0.005), 4) / scale;
    this.move({ x: atX - (atX - x) * ratio, y: atY - (atY - y) * ratio, scale: (this.ownScale = scale * ratio) });
  }

  listen() {
    const element = this.element;
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // it scrolls the page; a pinch on a touchpad comes with Ctrl
      event.preventDefault();
      const room = element.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - room.left, event.clientY - room.top);
    };
    element.addEventListener("wheel", onWheel, { passive: false });
    element.addEventListener("pointerdown", (down) => {
      const { x, y } = this.view;
      element.onpointermove = (event) => {
        const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
        if (!event.buttons || (Math.hypot(dx, dy) < 4 && !element.hasPointerCapture(event.pointerId))) return;
        element.setPointerCapture(event.pointerId); // from here on it is a drag, and no click on a node
        this.move({ x: x + dx, y: y + dy });
      };
    });
    element.addEventListener("pointerup", () => (element.onpointermove = null));
    element.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
      if (step) this.move({ x: this.view.x + step[0], y: this.view.y + step[1] });
      else if (factor && !event.ctrlKey && !event.metaKey) this.zoom(factor);
      else return;
      event.preventDefault();
    });
    byId("zoom-in").onclick = () => this.zoom(1.25);
    byId("zoom-out").onclick = () => this.zoom(0.8);
    byId("zoom-fit").onclick = () => {
      this.ownScale = this.fitting < READABLE ? Math.max(this.fitting, 0.005) : null;
      this.place();
    };
    new ResizeObserver(() => {
      this.place();
      if (this.canvas) this.select(this.selected);
    }).observe(element.parentElement);
  }
}

function box(node, index, { x, y }, mark) {
  const { width, height } = BOX;
  return svg(
    "g",
    { class: `${node.family} ${mark?.tone ?? ""}`, "data-node": index, transform: `translate(${x} ${y})` },
    svg("title", {}, `[${index}] ${node.name} : ${node.op}`),
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: node.family === "argument" ? height / 2 : 5 }),
    svg("text", { y: -3 }, shortened(node.name, 17)),
    svg("text", { y: 12, class: "op" }, shortened(node.op, 16)),
    mark && svg("text", { x: -width / 2 - 8, y: 5, class: "badge" }, mark.sign),
  );
}

function routed(points) {
  const bends = points.slice(1).map(({ x, y }, i) => {
    const middle = (points[i].y + y) / 2;
    return `C${points[i].x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return `M${points[0].x} ${points[0].y}${bends.join("")}`;
}

// A very long edge, a back edge or a self-loop swings out to the side, clear of the nodes between its ends.
function apart({ x: x1, y: y1 }, { x: x2, y: y2 }) {
  const side = Math.max(x1, x2) + BOX.width * 0.6 + Math.min(Math.abs(y2 - y1) / 60, 70);
  const turn = y2 > y1 ? 40 : -Math.min((y1 - y2) / 2, 30);
  return `M${x1} ${y1}C${x1} ${y1 + 24} ${side} ${y1 + 14} ${side} ${y1 + turn}V${y2 - turn}` +
    `C${side} ${y2 - 24} ${x2} ${y2 - 30} ${x2} ${y2}`;
}
