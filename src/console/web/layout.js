// Where the nodes of a graph go: in columns from left to right, each as near as it can be to what leads to it.

/** @typedef {{ x: number, y: number, width: number, height: number }} Box */

const [BETWEEN_COLUMNS, BETWEEN_ROWS, BETWEEN_GROUPS] = [52, 14, 30];

/** @param {Edge[]} edges */
export function leaving(edges) {
  /** @type {Map<string, Edge[]>} */
  const all = new Map();
  for (const edge of edges) all.set(edge.from, [...(all.get(edge.from) ?? []), edge]);
  return (/** @type {string} */ id) => all.get(id) ?? [];
}

/**
 * Each node stands right of all that lead to it, except where an edge closes a circle.
 * @param {Topology} topology
 */
function columns({ nodes, edges }) {
  const [from, seen, order] = [leaving(edges), new Set(), /** @type {string[]} */ ([])];
  /** @param {string} id */
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    from(id).forEach((edge) => visit(edge.to));
    order.push(id);
  };
  nodes.forEach((node) => visit(node.id));
  const column = new Map(nodes.map((node) => [node.id, node.kind === "entrance" ? 0 : 1]));
  for (const id of order.reverse()) {
    seen.delete(id);
    for (const { to } of from(id).filter((edge) => seen.has(edge.to))) {
      column.set(to, Math.max(column.get(to) ?? 0, (column.get(id) ?? 0) + 1));
    }
  }
  return column;
}

/**
 * @param {Topology} topology
 * @param {Map<string, Box>} boxes by id, with their sizes; it sets their places
 */
export function arrange(topology, boxes) {
  const [column, from, placed] = [columns(topology), leaving(topology.edges), new Set()];
  /** @type {number[][]} */
  const [widths, free] = [[], []];
  for (const [id, index] of column) widths[index] = Math.max(widths[index] ?? 0, boxes.get(id)?.width ?? 0);
  const left = (/** @type {number} */ index) =>
    widths.slice(0, index).reduce((sum, width) => sum + width + BETWEEN_COLUMNS, 0);
  /** @param {string} id @param {number} highest */
  const place = (id, highest) => {
    const [box, index] = [boxes.get(id), column.get(id) ?? 0];
    if (!box || placed.has(id)) return;
    placed.add(id);
    [box.x, box.y] = [left(index), Math.max(highest, free[index] ?? 0)];
    free[index] = box.y + box.height + BETWEEN_ROWS;
    from(id).forEach((edge) => place(edge.to, box.y));
  };
  const entrances = topology.nodes.filter((node) => node.kind === "entrance");
  for (const { id } of [...entrances, ...topology.nodes]) {
    // A further entrance of a service stands beside it. Anything else starts below all that is there.
    const beside = from(id).find((edge) => column.get(id) === 0 && placed.has(edge.to));
    const below = placed.size && Math.max(...free.filter(Boolean)) + BETWEEN_GROUPS - BETWEEN_ROWS;
    place(id, beside ? (boxes.get(beside.to)?.y ?? 0) : below);
  }
  return { width: left(widths.length) - BETWEEN_COLUMNS, height: Math.max(0, ...free.filter(Boolean)) };
}
