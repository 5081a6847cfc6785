// The Loops and Structure panes: the text views, with each node's lines as one block.

const CODE_VIEWS = ["loops", "structure"];
const SYNTAX = /(# !! .*)|((?:^|(?<=  ))#(?: .*|$))|((?<=ascir\.ops\.)\w+)|((?<=^ *)(?:func|for|if)(?= ))/gm;
const SYNTAX_CLASSES = ["gap", "comment", "op", "word"];

function drawCode(kernel, dump, marks) {
  for (const view of CODE_VIEWS) {
    const blocks = kernel.shared[dump[view]].map(({ node, block }) => {
      const attributes = { "data-node": node ?? false, "data-mark": marks.get(node)?.sign, class: marks.get(node)?.tone };
      return html("div", attributes, highlighted(kernel.linesOf(block).join("\n") + "\n"));
    });
    refill(byId(view), blocks);
  }
  reveal(byId("loops"), [...byId("loops").querySelectorAll("[data-node]")].at(-1));
}

function revealInCode() {
  for (const view of CODE_VIEWS) reveal(byId(view), [...byId(view).querySelectorAll(".selected")].at(-1));
}

function highlighted(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(SYNTAX)) {
    const kind = SYNTAX_CLASSES[match.slice(1).findIndex(Boolean)];
    parts.push(verbatim(text.slice(end, match.index)), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, verbatim(text.slice(end))];
}
