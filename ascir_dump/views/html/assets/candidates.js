// The final candidates side by side: the table of `tiling` for each launch, or with no shape their least UB use.

function drawCandidates(kernel, dump) {
  const section = byId("candidates");
  section.hidden = byId("to-candidates").hidden = !kernel.candidates.length && !kernel.launches.length;
  refill(byId("to-candidates"), `↓ Candidates: ${(kernel.launches[0] ?? kernel).candidates.length}`);
  refill(
    section,
    html("h2", {}, "Candidates"),
    coresNote(kernel.otherCores),
    kernel.launches.length ? kernel.launches.map((launch) => launchTable(launch, dump)) : smallestTable(kernel, dump),
    kernel.dropped.map((dropped) => html("p", {}, "Dropped: ", dumpLink(dropped, kernel.dumps[dropped].title))),
    (kernel.launches.length ? kernel.launchKey : kernel.key).map((line) => html("p", { class: "faint" }, line)),
  );
}

const tableOf = (heads, rows) => html("table", {}, html("tr", {}, heads.map((head) => html("th", {}, head))), rows);

// A fault that was tried at the candidate's own tiles, and does not show there, is a warning.
const toneAt = ({ dump, wrong }) => (dump !== null && hasError(state.kernel.dumps[dump]) ? (wrong === false ? "warning" : "error") : null);

function candidateName(candidate) {
  const tone = toneAt(candidate);
  const said = [tone ? SIGNS[tone] : candidate.chosen && "✓", candidate.chosen && "ran"].filter(Boolean).join(" ");
  const fault = { error: "has a fault", warning: "has a fault, but not at these tiles" }[tone];
  return [
    said && html("span", { class: `tone ${tone ?? "good"}` }, `${said} `),
    candidate.dump === null ? candidate.name : dumpLink(candidate.dump, candidate.name),
    tone && html("p", { class: `tone ${tone}` }, fault),
  ];
}

function candidateRow(candidate, dump, cells) {
  const attributes = { "aria-current": candidate.dump === dump.index && "true", class: candidate.chosen ? `winner ${toneAt(candidate) ?? "good"}` : false };
  return html("tr", attributes, cells.map((cell) => html("td", {}, cell)));
}

function smallestTable(kernel, dump) {
  const rows = kernel.candidates.map((candidate) => {
    const { result, group, bytes, use, used, ub } = candidate;
    const usage = bar(used === null ? [] : [{ size: used }], ub, used > ub ? "error" : "");
    return candidateRow(candidate, dump, [result, group, candidateName(candidate), [usage, bytes], use]);
  });
  return tableOf(["Result", "Group", "Candidate", "UB bytes", "Use"], rows);
}

function launchTable(launch, dump) {
  const mostBytes = Math.max(launch.least_read_bytes + launch.least_written_bytes, ...launch.candidates.map((own) => own.read_bytes + own.written_bytes));
  const share = (used, whole) =>
    whole === null ? grouped(used) : [bar([{ size: used ?? 0 }], whole, used > whole ? "error" : ""), `${grouped(used)} of ${grouped(whole)}`];
  const rows = launch.candidates.map((candidate) => {
    const { fits, sizes_from: sized, cores, ub_bytes, read_bytes: read, written_bytes: written, cost, facts, wastes } = candidate;
    const traffic = [{ size: read ?? 0, title: "read" }, { size: written ?? 0, title: "written" }];
    return candidateRow(candidate, dump, [
      candidateName(candidate),
      sized && share(ub_bytes, launch.ub_limit),
      sized && share(cores, launch.cores),
      sized && candidate.dump !== null && [bar(traffic, mostBytes), `${grouped(read)} + ${grouped(written)}`],
      cost !== null && grouped(cost),
      [
        wastes.map((waste) => html("p", { class: "tone warning" }, `⚠ ${waste}`)),
        facts.map((fact) => html("p", { class: fits === false ? "tone error" : "faint" }, fact)),
      ],
    ]);
  });
  return [
    html("h3", {}, launch.heading),
    html("p", { class: "faint" }, launch.facts.join("; ")),
    launch.faults.map((fault) => html("p", { class: "tone error" }, fault)),
    launch.warnings.map((warning) => html("p", { class: "tone warning" }, `⚠ ${warning}`)),
    tableOf(["Candidate", "UB bytes", "Cores", "Bytes read + written", "Cost", "Wastes and sizes"], rows),
  ];
}
