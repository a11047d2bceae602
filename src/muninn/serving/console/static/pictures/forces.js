// Where a graph's nodes go: linked ones pull together, and all push apart. The same graph gives the same picture.

const ROUNDS = 240;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const NEAREST = 1e-4;

/** Gives each node an `x` and a `y`. An edge's `from` and `to` are nodes. `shape` is the width over the height. */
export function arrange(nodes, edges, shape) {
  // In typed arrays, since each round goes through every pair.
  const spiral = (turn) => Float64Array.from(nodes, (_, place) => Math.sqrt(place) * turn(place * GOLDEN_ANGLE));
  const [x, y, degree] = [spiral(Math.cos), spiral(Math.sin), new Float64Array(nodes.length)];
  const places = new Map(nodes.map((node, place) => [node, place]));
  const links = edges.map(({ from, to }) => [places.get(from), places.get(to)]);
  for (const end of links.flat()) degree[end]++;

  for (let round = 0; round < ROUNDS; round++) {
    const dx = x.map((each) => (-0.5 * each) / shape);
    const dy = y.map((each) => -0.5 * each * shape);
    const squared = (one, other) => (x[one] - x[other]) ** 2 + (y[one] - y[other]) ** 2 + NEAREST;
    const push = (one, other, force) => {
      const across = (x[one] - x[other]) * force;
      const down = (y[one] - y[other]) * force;
      dx[one] += across;
      dy[one] += down;
      dx[other] -= across;
      dy[other] -= down;
    };
    for (let one = 0; one < nodes.length; one++) {
      for (let other = 0; other < one; other++) push(one, other, 1 / squared(one, other));
    }
    // A link between two hubs pulls gently, or they would end in one heap.
    for (const [one, other] of links) {
      push(one, other, (-1.5 * squared(one, other) ** 0.15) / Math.min(degree[one], degree[other]));
    }
    const stride = 0.8 * (1 - round / ROUNDS) ** 2;
    for (let one = 0; one < nodes.length; one++) {
      const scale = stride / Math.max(1, Math.hypot(dx[one], dy[one]));
      x[one] += dx[one] * scale;
      y[one] += dy[one] * scale;
    }
  }
  nodes.forEach((node, place) => Object.assign(node, { x: x[place], y: y[place] }));
}
