// The report's data, and the making of elements. Text from a dump only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const linesOf = (block) => data.blocks[block].map((line) => data.texts[line]);
const nodesOf = (dump) => data.shared[dump.nodes].map(([name, op, family]) => ({ name: data.texts[name], op, family }));
const grouped = (number) => number.toLocaleString("en-US");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child) element.append(child);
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

// Generated names differ at their ends, so it is the start that goes.
const ending = (text, length) => (text.length <= length ? text : "…" + text.slice(text.length - length + 1));

const SYNTAX = /(# !! .*)|((?:^|(?<=  ))#(?: .*|$))|((?<=ascir\.ops\.)\w+)|((?<=^ *)(?:func|for|if)(?= ))/gm;
const SYNTAX_CLASSES = ["gap", "comment", "op", "word"];

function highlighted(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(SYNTAX)) {
    const kind = SYNTAX_CLASSES[match.slice(1).findIndex(Boolean)];
    parts.push(text.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}
