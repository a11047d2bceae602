// A lineage in generations: sources and ancestors before the record, and descendants after it.

/** Gives the columns in order. A node has `key`, `step`, `parents`, and a `record` or else a `source`. */
export function generations({ record, ancestors, descendants, edges }) {
  const nodes = new Map(
    [record, ...ancestors, ...descendants].map((each) => [each.id, nodeOf(each.id, { record: each })]),
  );
  const upstream = new Set([record, ...ancestors].map(({ id }) => id));
  for (const { parent, child, relationship } of edges) {
    const key = relationship === "source" ? `source ${parent}` : parent;
    if (relationship === "source" && !upstream.has(child)) continue;
    if (relationship === "source" && !nodes.has(key)) nodes.set(key, nodeOf(key, { source: parent }));
    const [from, to] = [nodes.get(key), nodes.get(child)];
    if (!from || !to) continue;
    to.parents.set(from, relationship);
    from.children.add(to);
  }
  const placed = [Object.assign(nodes.get(record.id), { step: 0 })];
  // Breadth first, so that a child follows its parent, and a cycle among the versions of records ends.
  for (const [onward, direction] of [
    [(node) => node.parents.keys(), -1],
    [(node) => node.children, 1],
  ]) {
    const queue = [placed[0]];
    for (const node of queue) {
      for (const next of onward(node)) {
        if (next.step === undefined) queue.push(Object.assign(next, { step: node.step + direction }));
      }
    }
    for (const node of queue.slice(1)) placed.push(node);
  }
  return [...Map.groupBy(placed, ({ step }) => step)]
    .sort(([one], [other]) => one - other)
    .map(([step, members]) => ({ step, members }));
}

function nodeOf(key, what) {
  return { key, ...what, parents: new Map(), children: new Set() };
}
