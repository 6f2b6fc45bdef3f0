// Figures with a row for each cluster or sample. Rows are HTML, so their names wrap and never shrink.
{
  const [NAME_WIDTH, NARROWEST, WIDEST, ROW, FULL_RADIUS, ROWS_PER_HEADER] = [190, 13, 18, 18, 7, 30];
  const coloured = new Set(data.embedding?.genes.map(({ gene }) => gene));

  function clusterRow(index, drawing, mark = "") {
    const { card, caption, colour } = clusters[index];
    const name = html("a", { href: `#${encodeURIComponent(card.id)}` }, caption + mark, swatch(colour));
    return html("div", { class: "line", "data-cluster": index }, html("div", { class: "name" }, name), drawing);
  }

  const headerRow = (drawing) => html("div", { class: "line" }, html("div", { class: "name" }), drawing);
  const columnAt = (event, row, width) => Math.floor((event.clientX - row.lastChild.getBoundingClientRect().left) / width);
  // A phone scrolls a figure of the paper's width sideways, which is easier to read than many narrow ones.
  const roomIn = (width) => Math.max(width, PAPER_WIDTH) - NAME_WIDTH;

  function dotPanel(block, first, last, step) {
    const genes = block.genes.slice(first, last);
    const width = step * genes.length;
    const heads = genes.map((gene, column) => {
      const kind = block.canonical[first + column] ? "canonical" : "";
      return coloured.has(gene)
        ? html("button", { type: "button", class: `gene ${kind}`, "data-gene": gene }, gene)
        : html("span", { class: kind }, gene);
    });
    const rows = block.clusters.map((index, row) => {
      const dots = genes.flatMap((_, column) => {
        const [size, shade] = [block.sizes[row][first + column], block.shades[row][first + column]];
        const dot = { cx: step * (column + 0.5), cy: ROW / 2, r: (FULL_RADIUS * Math.sqrt(size)).toFixed(1), "fill-opacity": shade };
        return size >= 0.01 ? [svg("circle", dot)] : [];
      });
      const line = clusterRow(index, svg("svg", { width, height: ROW, class: "dots" }, ...dots));
      withTips(line, (event) => {
        const column = first + columnAt(event, line, step);
        if (column < first || column >= last) return [];
        const size = block.sizes[row][column];
        const told = block.is_ranks ? (size ? `marker rank ${Math.round(size ** -2)}` : "not a marker") : `in ${percent(size)} of cells`;
        return [clusters[index].caption, `${block.genes[column]}: ${told}`];
      });
      return line;
    });
    return html("div", { class: "panel" }, headerRow(html("div", { class: "genes", style: `--step: ${step}px` }, ...heads)), ...rows);
  }

  drawToFit(byId("dots"), (width) => {
    const panels = data.dots.flatMap((block) => {
      const count = Math.ceil(block.genes.length / Math.floor(roomIn(width) / NARROWEST));
      const step = Math.min(WIDEST, Math.floor(roomIn(width) / Math.ceil(block.genes.length / count)));
      const edge = (part) => Math.round((block.genes.length * part) / count);
      return Array.from({ length: count }, (_, part) => dotPanel(block, edge(part), edge(part + 1), step));
    });
    byId("dots").replaceChildren(...panels);
  });

  if (data.copy_number) {
    const { chromosomes, full_colour } = data.copy_number;
    const [loss, gain] = ["--loss", "--gain"].map((name) => getComputedStyle(document.documentElement).getPropertyValue(name));
    const genome = (part) =>
      html("div", { class: "genome" }, ...chromosomes.map(([name, length]) => html("div", { style: `flex: ${length}` }, part(name, length))));
    const rows = data.copy_number.clusters.map(([index, profile, isReference]) => {
      const strip = genome((name, length) => {
        const canvas = html("canvas", { width: length, height: 1, "data-chromosome": name });
        const context = canvas.getContext("2d");
        (profile[name] ?? []).forEach((ratio, place) => {
          context.fillStyle = ratio > 0 ? gain : loss;
          context.globalAlpha = Math.min(Math.abs(ratio) / full_colour, 1);
          context.fillRect(place, 0, 1, 1);
        });
        return canvas;
      });
      withTips(strip, ({ target, offsetX }) => {
        const name = target.dataset.chromosome;
        const ratio = profile[name]?.[Math.floor((target.width * offsetX) / target.clientWidth)];
        return name && [clusters[index].caption, `Chromosome ${name}: ${ratio == null ? "too few genes here" : `log2 ratio ${ratio}`}`];
      });
      return clusterRow(index, strip, isReference ? " *" : "");
    });
    // The chromosomes are named again wherever the eye would lose them.
    const named = rows.flatMap((row, place) => (place % ROWS_PER_HEADER ? [row] : [headerRow(genome((name) => name)), row]));
    byId("profiles").replaceChildren(...named);
  }

  if (data.composition) {
    const rows = data.composition.map(({ sample, cells }) => {
      const total = cells.reduce((sum, count) => sum + count, 0);
      const parts = data.order.filter((index) => cells[index]).map((index) =>
        html("span", { "data-cluster": index, style: `flex: ${cells[index]}; background: ${clusters[index].colour}` }),
      );
      const bar = html("div", { class: "stack" }, ...parts);
      withTips(bar, ({ target }) => {
        const cluster = clusterAt(target);
        return cluster && [cluster.caption, `${percent(cells[cluster.index] / total)} of ${sample}: ${counted(cells[cluster.index], "cell")}`];
      });
      return html("div", { class: "line" }, html("div", { class: "name" }, `${sample} (${total.toLocaleString("en")})`), bar);
    });
    const axis = html("div", { class: "axis note" }, ...["0%", "50%", "100%"].map((tick) => html("span", {}, tick)));
    const keys = data.order.map((index) => html("span", { "data-cluster": index }, swatch(clusters[index].colour), clusters[index].caption));
    byId("shares").replaceChildren(...rows, headerRow(axis), html("div", { class: "legend" }, ...keys));
  }
}
