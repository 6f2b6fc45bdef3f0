// The table: finding, sorting, downloading, and choosing the cluster whose cells light up.
{
  const COPIED = ["cluster", "label", "cell_type", "cl_id", "status", "confidence", "n_cells", "supporting_genes", "runner_up"];
  const body = document.querySelector("#clusters tbody");
  const headers = all("#clusters thead th");
  const natural = new Intl.Collator("en", { numeric: true });
  const kept = store("sessionStorage", "filter");
  const order = [...body.rows].map(clusterAt);
  const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

  // A cluster's name or a gene is meant exactly: "1" is not cluster 10, and CD4 is not CD44.
  function matching(query) {
    const wanted = query.trim().toLowerCase();
    const words = wordsOf(wanted);
    const named = clusters.filter(({ name }) => [wanted, wanted.replace(/^cluster\s+/, "")].includes(name.toLowerCase()));
    if (!wanted || named.length) return wanted ? named : clusters;
    const isGene = data.genes.some((gene) => gene.toLowerCase() === wanted);
    return clusters.filter((cluster) => {
      const genes = cluster.genes.map((gene) => gene.toLowerCase());
      const text = [cluster.name, cluster.text, cluster.decided ?? ""].join(" ");
      if (isGene) return genes.includes(wanted) || wordsOf(text).includes(wanted);
      if (!words.length) return text.includes(wanted);
      const own = [...wordsOf(text), ...genes];
      const has = (word) => (/^\d+$/.test(word) ? own.includes(word) : own.some((each) => each.startsWith(word)));
      return words.every(has) || genes.some((gene) => gene.startsWith(wanted));
    });
  }

  // The evidence follows the table, so that a filtered report prints only the clusters chosen.
  function filter() {
    const [query, status] = [byId("find").value, byId("status").value];
    const fits = (cluster) => (status === "unreviewed" ? !cluster.decided : ["", cluster.status].includes(status));
    const shown = new Set(matching(query).filter(fits));
    for (const cluster of clusters) cluster.row.hidden = cluster.card.hidden = !shown.has(cluster);
    byId("shown").textContent = shown.size < clusters.length ? `Showing ${shown.size} of ${clusters.length} clusters.` : "";
    kept.write({ query, status });
  }

  function setFilter({ query = "", status = "" }) {
    byId("find").value = query;
    byId("status").value = status;
    filter();
  }

  function sort(header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const compare = (a, b) =>
      "number" in a.dataset ? a.dataset.number - b.dataset.number : natural.compare(a.textContent, b.textContent);
    headers.forEach((each) => each.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    order.sort((a, b) => sign * compare(a.row.cells[header.cellIndex], b.row.cells[header.cellIndex]));
    body.append(...order.map(({ row }) => row));
    byId("cards").append(...order.map(({ card }) => card));
  }

  let chosen = null;

  function choose(cluster) {
    for (const node of chosen ? [chosen.row, chosen.card] : []) node.classList.remove("chosen");
    chosen = cluster;
    for (const node of chosen ? [chosen.row, chosen.card] : []) node.classList.add("chosen");
    announce("light", chosen);
  }

  // A link to a cluster must work even where the filter hides it.
  function follow(hash) {
    const ids = [hash.slice(1), new URLSearchParams(`id=${hash.slice(1).replace(/[+&]/g, encodeURIComponent)}`).get("id")];
    const target = ids.map(byId).find(Boolean);
    const cluster = target && clusterAt(target);
    if (!cluster) return;
    if (target.hidden) setFilter({});
    choose(cluster);
    target.scrollIntoView({ block: target === cluster.row ? "center" : "start" });
  }

  byId("find").addEventListener("input", filter);
  byId("status").addEventListener("change", filter);
  headers.forEach((header) => header.addEventListener("click", () => sort(header)));
  byId("download").addEventListener("click", () => {
    const shown = order.filter(({ row }) => !row.hidden);
    downloadTable(data.files.table, [data.columns, ...shown.map(({ values }) => values)]);
  });
  // Several rows are copied as columns that a spreadsheet can take.
  document.addEventListener("copy", (event) => {
    const selection = getSelection();
    const rows = order.filter(({ row }) => !row.hidden && selection.containsNode(row, true));
    if (rows.length < 2 || !byId("clusters").parentElement.contains(selection.getRangeAt(0).commonAncestorContainer)) return;
    const places = COPIED.map((column) => data.columns.indexOf(column));
    const cell = (value) => spreadsheetSafe(String(value ?? "").replace(/\s+/g, " "));
    const lines = [data.columns, ...rows.map(({ values }) => values)].map((values) => places.map((place) => cell(values[place])));
    event.clipboardData.setData("text/plain", lines.map((line) => line.join("\t")).join("\n"));
    event.preventDefault();
  });
  listen("choose", choose);
  document.addEventListener("keydown", (event) => event.key === "Escape" && choose(null));
  document.addEventListener("click", (event) => {
    const cluster = clusterAt(event.target);
    if (event.target.closest(".next")) {
      const next = order.slice(order.indexOf(cluster) + 1).find(({ card }) => !card.hidden);
      location.hash = encodeURIComponent(next?.card.id ?? "corrections");
    } else if (event.target.closest("[data-gene]")) {
      choose(null);
      announce("gene", event.target.closest("[data-gene]").dataset.gene);
    } else if (cluster) {
      const isRow = event.target.closest("tr") && !event.target.closest("a, button");
      choose(isRow && cluster === chosen ? null : cluster);
    }
  });
  let pointed = null;
  document.addEventListener("pointerover", (event) => {
    const cluster = clusterAt(event.target);
    if (cluster !== pointed) announce("light", (pointed = cluster) ?? chosen);
  });
  document.addEventListener("focusin", (event) => clusterAt(event.target) && announce("light", clusterAt(event.target)));
  addEventListener("hashchange", () => follow(location.hash));
  // Browsers put back what was typed, but tell no script, so the page keeps it itself.
  addEventListener("pageshow", () => {
    setFilter(kept.read() ?? {});
    if (performance.getEntriesByType("navigation")[0]?.type === "navigate") follow(location.hash);
  });
}
