// The making of elements. Text from a dump only ever becomes a text node.

const byId = (id) => document.getElementById(id);
const grouped = (number) => (number === null ? "?" : Math.round(number).toLocaleString("en-US"));
const SIGNS = { error: "✗", warning: "⚠", added: "+", changed: "~" };

// A sentence has its names and its code in backticks. What is no sentence goes through `verbatim`, and keeps them.
const QUOTED = /`([^`]+)`/g;
const verbatim = (text) => document.createTextNode(text);
const unquoted = (sentence) => sentence.replace(QUOTED, "$1");
const withCode = (sentence) => sentence.split(QUOTED).map((part, position) => (position % 2 ? html("code", {}, part) : part));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(3)) {
    if (typeof child === "string" && child.includes("`") && element instanceof HTMLElement) element.append(...withCode(child));
    else if (child) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

function refill(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

// A name loses its graph's prefix, and then its middle. Its end alone might read as another node's name.
function shortened(name, length) {
  const own = name.length > length ? name.split("/").at(-1) : name;
  const end = Math.ceil((length - 1) / 2);
  return own.length <= length ? own : `${own.slice(0, length - 1 - end)}…${own.slice(-end)}`;
}

// The first few of the elements, and the rest behind a click.
function folded(elements, most, noun) {
  if (elements.length <= most + 1) return elements;
  return [elements.slice(0, most), html("details", {}, html("summary", {}, `${elements.length - most} more ${noun}`), elements.slice(most))];
}

// `parts` each have a `size` and perhaps a `title`. The bar is `capacity` long, or as long as they are.
function bar(parts, capacity, tone = "") {
  const whole = Math.max(capacity, parts.reduce((sum, { size }) => sum + size, 0), 1);
  const spans = parts.map(({ size, title }) => html("span", { title, style: `width:${(100 * size) / whole}%` }));
  return html("div", { class: `bar ${tone}` }, spans);
}

function showsIn(pane, element) {
  const [room, area] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  return area.bottom > room.top + 4 && area.top < room.bottom - 4;
}

// Scroll one pane until the element shows, and not the page around it.
function reveal(pane, element) {
  if (!element) return;
  const [room, area] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  if (area.top < room.top || area.bottom > room.bottom) {
    pane.scrollTop += area.top - room.top - Math.max((room.height - area.height) / 2, 0);
  }
  if (area.right < room.left || area.left > room.right - 20) pane.scrollLeft += area.left - room.left - room.width / 2;
}
