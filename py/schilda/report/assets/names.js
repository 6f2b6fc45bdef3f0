// Where clusters' names go on the embedding: on their own cells, and never on one another.
const GRID = 24;
const CELLS_TRIED = 300;
// A name would hide a cluster that is smaller than this, in pixels, so it goes beside it.
const SMALL_CLUSTER = 22;

// For each cluster, some of its cells where it is dense and outnumbers the others, the most central first.
// A median alone can fall in the gap of a cluster that is curved or split.
function anchorsOf(points, size) {
  const square = ({ x, y }) => Math.floor((GRID * x) / size) * GRID + Math.floor((GRID * y) / size);
  const everyone = new Uint32Array(GRID * GRID);
  const members = new Map();
  for (const point of points) {
    everyone[square(point)]++;
    if (!members.has(point.cluster)) members.set(point.cluster, []);
    members.get(point.cluster).push(point);
  }
  const anchors = new Map();
  for (const [cluster, cells] of [...members].sort((a, b) => b[1].length - a[1].length)) {
    const own = new Uint32Array(GRID * GRID);
    for (const cell of cells) own[square(cell)]++;
    const score = (cell) => own[square(cell)] ** 2 / everyone[square(cell)];
    const tried = cells.slice(0, CELLS_TRIED);
    const best = Math.max(...tried.map(score));
    const dense = tried.filter((cell) => score(cell) >= best / 3);
    const [x, y] = ["x", "y"].map((axis) => dense.map((cell) => cell[axis]).sort((a, b) => a - b)[dense.length >> 1]);
    anchors.set(cluster, dense.sort((a, b) => Math.hypot(a.x - x, a.y - y) - Math.hypot(b.x - x, b.y - y)));
  }
  return anchors;
}

function* placesAround({ x, y }, farthest) {
  for (let radius = 18; radius <= farthest; radius += 12) {
    for (let step = 0; step < 16; step++) {
      yield { x: x + radius * Math.sin((step * Math.PI) / 8), y: y - radius * Math.cos((step * Math.PI) / 8), isAway: true };
    }
  }
}

function boundsOf(points) {
  const [xs, ys] = ["x", "y"].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs) - 2, Math.min(...ys) - 2];
  return { left, top, width: Math.max(...xs) + 2 - left, height: Math.max(...ys) + 2 - top };
}

function placesBeside(bounds, { width, height }) {
  const [x, y] = [bounds.left + bounds.width / 2, bounds.top + bounds.height / 2];
  const [across, down] = [(bounds.width + width) / 2 + 0.1, (bounds.height + height) / 2 + 0.1];
  return [{ x, y: y - down }, { x, y: y + down }, { x: x + across, y }, { x: x - across, y }];
}

// `names`, the largest cluster's first, have a `width`, a `height` and `anchors`. Each gains a `box` if it has room.
// Unless they are crowded, one that does not fit by its cells goes further off, and gains a `line` to them.
function placeNames(names, size, isCrowded) {
  const small = new Map(
    names.map((name) => [name, boundsOf(name.anchors)])
      .filter(([, { width, height }]) => !isCrowded && Math.max(width, height) < SMALL_CLUSTER),
  );
  const taken = [...small.values()];
  const place = (name, spots) => {
    for (const { x, y, isAway } of spots) {
      const { width, height } = name;
      const within = (middle, length) => Math.max(0, Math.min(middle - length / 2, size - length));
      const box = { left: within(x, width), top: within(y, height), width, height };
      const overlaps = (other) =>
        box.left < other.left + other.width && other.left < box.left + width &&
        box.top < other.top + other.height && other.top < box.top + height;
      if (taken.some(overlaps)) continue;
      taken.push((name.box = box));
      name.line = (isAway || small.has(name)) && name.anchors[0];
      return;
    }
  };
  // Small clusters have the fewest places to choose from.
  for (const name of isCrowded ? names : names.toReversed()) {
    place(name, small.has(name) ? placesBeside(small.get(name), name) : name.anchors);
  }
  for (const name of isCrowded ? [] : names) if (!name.box) place(name, placesAround(name.anchors[0], size));
}
