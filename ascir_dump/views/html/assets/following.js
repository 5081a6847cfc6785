// Follow a node to a dump that no longer has its name, or not yet. The fates come from the same matcher as `diff`'s.

const MOST_ORIGINS = 6;

// Gives the `nodes` that stand for it in the dump, and the `story` of how: steps with a `dump` and a `text`.
// It starts as early as it can, so that no copy is missed that a stage has made on the way.
function follow(kernel, name, target) {
  const dumps = [target, ...kernel.lineOf(target).reverse(), ...kernel.nearestTo(target)];
  const source = dumps.find((dump) => kernel.find(dump, name) >= 0);
  if (!source) return { nodes: [], story: [] };
  const trail = { nodes: [kernel.find(source, name)], story: [] };
  const [up, down] = [kernel.lineOf(source), kernel.lineOf(target)];
  for (const dump of up.filter((dump) => !down.includes(dump))) stepBack(kernel, dump, trail);
  for (const dump of down.filter((dump) => !up.includes(dump)).reverse()) stepOn(kernel, dump, trail);
  return trail;
}

function stepOn(kernel, dump, trail) {
  const before = dump.parent === null ? [] : kernel.nodesOf(kernel.dumps[dump.parent]);
  const successors = trail.nodes.flatMap((old) => {
    const name = before[old]?.name;
    const fate = kernel.shared[dump.fates].find((fate) => fate.old === old);
    if (fate) trail.story.push({ dump, name, text: fate.text });
    else if (dump.caller) trail.story.push({ dump: kernel.dumps[dump.parent], name, text: "is outside this body" });
    return fate?.nodes ?? [kernel.find(dump, name)].filter((index) => index >= 0);
  });
  trail.nodes = [...new Set(successors)];
}

function stepBack(kernel, dump, trail) {
  const parent = kernel.dumps[dump.parent];
  const origins = trail.nodes.flatMap((index) => {
    const name = kernel.nodesOf(dump)[index].name;
    const namesake = parent ? kernel.find(parent, name) : -1;
    if (namesake >= 0) return [namesake];
    if (dump.caller) {
      trail.story.push({ dump, name, text: `is in the body of ${dump.caller.node}` });
      return [dump.caller.index];
    }
    const olds = kernel.shared[dump.fates].filter((fate) => fate.nodes.includes(index)).map((fate) => fate.old);
    const names = olds.slice(0, MOST_ORIGINS).map((old) => kernel.nodesOf(parent)[old].name);
    const more = olds.length > names.length ? ` and ${olds.length - names.length} more` : "";
    trail.story.push({ dump, name, text: olds.length ? `is made from ${names.join(", ")}${more}` : "first appears" });
    return olds;
  });
  trail.nodes = [...new Set(origins)];
}
