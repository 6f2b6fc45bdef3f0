// The cells on a canvas. Pixels are set directly, which draws 100,000 cells within a frame.
if (data.embedding) {
  const { embedding } = data;
  const [MARGIN, PIXEL_RATIO, MOST_ZOOM, PRINTED_SIZE] = [14, 2, 64, 600];
  // Past this many clusters, a legend and lines to names would crowd the figure.
  const FEW_CLUSTERS = 30;
  const CELLS_FOR_NAMES = 20000;
  const GREY = "#9aa3ad";
  // Viridis, which reads in either theme and for colour-blind readers.
  const RAMP = ["#fde725", "#5ec962", "#21918c", "#3b528b", "#440154"];
  // Okabe and Ito's colours, then Paul Tol's: both made for colour-blind readers.
  const SAMPLE_COLOURS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #332288 #882255 #999933 #44aa99 #aa4499 #117733 #cc6677 #ddcc77 #661100".split(" ");
  const sampleColour = (place) => SAMPLE_COLOURS[place % SAMPLE_COLOURS.length];

  const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const numbers = (text) => text && new Uint16Array(bytesOf(text).buffer);
  const [xs, ys, members, samples] = [embedding.x, embedding.y, embedding.cluster, embedding.sample].map(numbers);
  const confidences = embedding.confidence && bytesOf(embedding.confidence);
  const [frame, canvas] = [byId("frame"), byId("cells")];
  const darkTheme = matchMedia("(prefers-color-scheme: dark)");
  let [size, isPrinting, lit, colouring, names] = [0, false, null, null, []];
  let view = { zoom: 1, x: 0.5, y: 0.5 };

  const channels = (colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
  const pixel = ([red, green, blue], alpha) => ((alpha << 24) | (blue << 16) | (green << 8) | red) >>> 0;
  const isDark = () => darkTheme.matches && !isPrinting;
  const lifted = (colour) => channels(colour).map((value) => (isDark() ? Math.round(value + (255 - value) / 5) : value));
  const ramp = () => (isDark() ? RAMP.toReversed().slice(1) : RAMP);
  const span = () => (size - 2 * MARGIN) * view.zoom;
  const xOf = (cell) => size / 2 + (xs[cell] / 65535 - view.x) * span();
  const yOf = (cell) => size / 2 - (ys[cell] / 65535 - view.y) * span();

  // Step 0 is for no value.
  function steps(count) {
    const stops = ramp().map(channels);
    return [channels(GREY)].concat(
      Array.from({ length: count }, (_, step) => {
        const place = (step / (count - 1)) * (stops.length - 1);
        const [low, high] = [stops[Math.floor(place)], stops[Math.ceil(place)]];
        return low.map((value, channel) => Math.round(value + (high[channel] - value) * (place % 1)));
      }),
    );
  }

  const keys = (entries) => entries.map(([colour, text, attributes]) => html("span", attributes, swatch(colour), text));
  const scale = (low, high, none) => [
    html("span", {}, low, html("span", { class: "ramp", style: `background: linear-gradient(to right, ${ramp()})` }), high),
    ...keys([[GREY, none]]),
  ];

  // A colouring has each cell's `codes` into a `palette`, and a `legend`.
  const COLOURINGS = {
    label: () => ({
      codes: members,
      palette: () => clusters.map(({ colour }) => lifted(colour)),
      legend: () =>
        clusters.length > FEW_CLUSTERS || ["label", "both"].includes(byId("naming").value)
          ? []
          : keys(data.order.map((index) => [clusters[index].colour, clusters[index].caption, { "data-cluster": index }])),
    }),
    confidence: () => ({
      codes: confidences,
      palette: () => steps(101),
      legend: () => scale("Confidence 0", "1", "none"),
    }),
    sample: () => ({
      codes: samples,
      palette: () => [...embedding.samples.map((_, place) => sampleColour(place)), GREY].map(lifted),
      legend: () =>
        embedding.samples.length > SAMPLE_COLOURS.length
          ? ["Colours repeat. Point at a cell to see its sample."]
          : keys(embedding.samples.map((name, place) => [sampleColour(place), name])),
    }),
    async gene(number) {
      const { gene, levels, highest } = embedding.genes[number];
      const inflated = new Blob([bytesOf(levels)]).stream().pipeThrough(new DecompressionStream("deflate"));
      return {
        codes: new Uint8Array(await new Response(inflated).arrayBuffer()),
        palette: () => steps(embedding.steps),
        legend: () => [html("i", {}, gene), ...scale("Log level 0", `${highest}`, "not detected")],
        isGene: true,
      };
    },
  };

  function paint() {
    if (!colouring) return;
    const side = canvas.width;
    const image = new ImageData(side, side);
    const pixels = new Uint32Array(image.data.buffer);
    const { codes, isGene } = colouring;
    const palette = colouring.palette();
    const strong = palette.map((colour, code) => pixel(colour, isGene && !code ? 110 : 255));
    const faint = palette.map((colour, code) => (codes === members || (isGene && !code) ? pixel(channels(GREY), 70) : pixel(colour, 90)));
    const radius = PIXEL_RATIO * Math.min(3.2, Math.max(0.6, (size / 5) * Math.sqrt(view.zoom / codes.length)));
    const layer = (isIn, colours, grown) => {
      const reach = Math.ceil(radius + grown);
      const disc = [];
      for (let down = -reach; down <= reach; down++) {
        for (let across = -reach; across <= reach; across++) {
          if (Math.hypot(across, down) <= radius + grown) disc.push(down * side + across);
        }
      }
      // The first cells hold every small cluster, so they go on top.
      for (let cell = codes.length; cell--; ) {
        if (!isIn(cell)) continue;
        const [x, y] = [Math.round(PIXEL_RATIO * xOf(cell)), Math.round(PIXEL_RATIO * yOf(cell))];
        if (x < reach || y < reach || x >= side - reach || y >= side - reach) continue;
        for (const offset of disc) pixels[y * side + x + offset] = colours[codes[cell]];
      }
    };
    const focus = isPrinting ? null : lit;
    const isLit = (cell) => members[cell] === focus?.index;
    for (const [isPart, colours, grown] of focus ? [[(cell) => !isLit(cell), faint, 0], [isLit, strong, 0.6]] : [[() => true, strong, 0]]) {
      if (isGene) layer((cell) => !codes[cell] && isPart(cell), colours, grown);
      layer((cell) => (!isGene || codes[cell]) && isPart(cell), colours, isGene ? grown + 0.6 : grown);
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    frame.classList.toggle("has-lit", Boolean(focus));
    for (const { cluster, node } of names) node.classList.toggle("lit", cluster === focus);
  }

  function nameOf(cluster) {
    const label = cluster.newLabel ?? cluster.label;
    return { cluster: cluster.short, label, both: `${cluster.short} ${label}` }[byId("naming").value];
  }

  function showNames() {
    const points = [];
    for (let cell = 0; cell < xs.length && points.length < CELLS_FOR_NAMES; cell++) {
      const [x, y] = [xOf(cell), yOf(cell)];
      if (x >= 0 && y >= 0 && x < size && y < size) points.push({ x, y, cluster: clusters[members[cell]] });
    }
    const anchors = byId("naming").value === "none" ? [] : [...anchorsOf(points, size)];
    names = anchors.map(([cluster, anchors]) => ({ cluster, anchors, node: html("span", {}, nameOf(cluster)) }));
    byId("names").replaceChildren(...names.map(({ node }) => node));
    for (const name of names) Object.assign(name, { width: name.node.offsetWidth + 1, height: name.node.offsetHeight });
    placeNames(names, size, names.length > FEW_CLUSTERS);
    const lines = svg("svg", { width: size, height: size });
    for (const { node, box, line, width, height, anchors } of names) {
      const { left, top } = box ?? { left: anchors[0].x - width / 2, top: anchors[0].y - height / 2 };
      node.style.cssText = `left: ${left}px; top: ${top}px`;
      node.classList.toggle("no-room", !box);
      if (!line) continue;
      const [x1, y1] = [Math.max(left, Math.min(line.x, left + width)), Math.max(top, Math.min(line.y, top + height))];
      lines.append(svg("line", { x1, y1, x2: line.x, y2: line.y }));
    }
    byId("names").prepend(lines);
    const hidden = names.filter(({ box }) => !box).length;
    byId("no-room").textContent = hidden ? ` There is no room for ${counted(hidden, "name")}: zoom in, or point at the cells.` : "";
  }

  function draw() {
    showNames();
    paint();
    if (!colouring) return;
    const [shown, whole] = [colouring.codes.length, embedding.n_cells];
    byId("legend").replaceChildren(...colouring.legend());
    byId("drawn").textContent = `${shown < whole ? `${shown.toLocaleString("en")} of ` : ""}${counted(whole, "cell")}.`;
    frame.classList.toggle("zoomed", view.zoom > 1);
  }

  async function recolour() {
    const choice = byId("colouring").value;
    const [kind, number] = choice.split(" ");
    const made = await COLOURINGS[kind](number);
    if (choice !== byId("colouring").value) return;
    colouring = made;
    draw();
  }

  // The point at `x` and `y`, in pixels from the middle, stays where it is.
  function zoom(factor, x = 0, y = 0) {
    const before = span();
    view.zoom = Math.max(1, Math.min(view.zoom * factor, MOST_ZOOM));
    move(x / before - x / span(), y / span() - y / before);
  }

  function move(across, up) {
    const within = (value) => Math.max(0.5 / view.zoom, Math.min(value, 1 - 0.5 / view.zoom));
    view = { zoom: view.zoom, x: within(view.x + across), y: within(view.y + up) };
    draw();
  }

  function cellAt({ offsetX, offsetY }) {
    let [nearest, least] = [-1, 10 ** 2];
    for (let cell = 0; cell < xs.length; cell++) {
      const distance = (xOf(cell) - offsetX) ** 2 + (yOf(cell) - offsetY) ** 2;
      if (distance < least) [nearest, least] = [cell, distance];
    }
    return nearest;
  }

  let dragged = 0;
  canvas.addEventListener("pointerdown", () => (dragged = 0));
  withTips(canvas, (event) => {
    if (event.buttons && view.zoom > 1) {
      dragged += Math.hypot(event.movementX, event.movementY);
      return move(-event.movementX / span(), event.movementY / span());
    }
    const cell = cellAt(event);
    if (cell < 0) return [];
    const cluster = clusters[members[cell]];
    return [`Cluster ${cluster.short}: ${cluster.newLabel ?? cluster.label}`, ...(samples ? [embedding.samples[samples[cell]] ?? "No sample"] : [])];
  });
  canvas.addEventListener("click", (event) => dragged < 4 && announce("choose", clusters[members[cellAt(event)]] ?? null));
  canvas.addEventListener("wheel", (event) => {
    // A pinch arrives with the control key. A plain wheel must still scroll the page.
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.offsetX - size / 2, event.offsetY - size / 2);
  });
  byId("zoom-in").addEventListener("click", () => zoom(2));
  byId("zoom-out").addEventListener("click", () => zoom(1 / 2));
  byId("colouring").addEventListener("change", recolour);
  byId("naming").addEventListener("change", draw);
  darkTheme.addEventListener("change", draw);
  listen("reviewed", () => names.some(({ cluster, node }) => node.textContent !== nameOf(cluster)) && draw());
  listen("light", (cluster) => {
    if (cluster === lit) return;
    lit = cluster;
    byId("lit").replaceChildren(...(lit ? [html("a", { href: `#${encodeURIComponent(lit.card.id)}` }, `Cluster ${lit.short}: ${lit.newLabel ?? lit.label}`)] : []));
    paint();
  });
  listen("gene", (name) => {
    byId("colouring").value = `gene ${embedding.genes.findIndex(({ gene }) => gene === name)}`;
    byId("embedding").scrollIntoView({ block: "nearest" });
    recolour();
  });

  drawToFit(frame.parentElement, (width, printing) => {
    isPrinting = printing;
    size = Math.min(width, PRINTED_SIZE);
    canvas.width = canvas.height = PIXEL_RATIO * size;
    frame.style.width = frame.style.height = `${size}px`;
    draw();
  });
  recolour();
}
