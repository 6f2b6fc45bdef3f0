// The reader's decisions, kept in the browser and saved as a file that `correct` reads.
{
  const MOST_FOUND = 8;
  const kept = store("localStorage", "review");
  const terms = data.terms.map(([id, name, ...synonyms]) => ({ id, name, synonyms }));
  const termsByName = new Map(terms.flatMap((term) => [term.name, term.id].map((key) => [key.toLowerCase(), term])));
  // By cluster name: `review` is "accepted" or "changed"; `name`, `id` and `parent` say to what; and a `note`.
  let decisions;

  const wordsOf = (text) =>
    (text.toLowerCase().replaceAll("+", " positive ").match(/[\p{L}\p{N}]+/gu) ?? []).map((word) =>
      word.length > 3 ? word.replace(/s$/, "") : word,
    );

  // Whole words beat beginnings, short names beat long ones, and names beat synonyms.
  function search(query) {
    const words = wordsOf(query);
    const found = [];
    for (const term of words.length ? terms : []) {
      term.words ??= [term.name, ...term.synonyms, term.id].map(wordsOf);
      const costs = term.words.map((own, place) => {
        if (!words.every((word) => own.some((each) => each.startsWith(word)))) return Infinity;
        const extra = own.filter((each) => each !== "cell" && !words.includes(each)).length;
        return 2 * words.filter((word) => !own.includes(word)).length + extra + (place ? 0.5 : 0);
      });
      const cost = Math.min(...costs);
      if (cost < Infinity) found.push({ term, cost, synonym: term.synonyms[costs.indexOf(cost) - 1] });
    }
    return found.sort((a, b) => a.cost - b.cost || a.term.name.length - b.term.name.length).slice(0, MOST_FOUND);
  }

  function change(cluster, decision) {
    const next = { note: decisions.get(cluster.name)?.note, ...decision };
    if (next.review || next.note) decisions.set(cluster.name, next);
    else decisions.delete(cluster.name);
    show(cluster);
  }

  function decide(cluster, decision) {
    change(cluster, decision);
    keep();
  }

  function keep() {
    byId("not-kept").hidden = kept.write([...decisions]);
    byId("saved").hidden = true;
    showProgress();
  }

  function showProgress() {
    byId("progress").textContent = `${clusters.filter(({ decided }) => decided).length} of ${clusters.length} reviewed`;
    all(".save").forEach((button) => (button.disabled = !decisions.size));
    announce("reviewed");
  }

  function show(cluster) {
    const { review, name, id, parent, note = "" } = decisions.get(cluster.name) ?? {};
    const isChanged = review === "changed";
    cluster.decided = isChanged ? name : review;
    cluster.newLabel = isChanged ? name : null;
    const detail = parent ? ` (a kind of ${parent})` : id ? ` (${id})` : "";
    const part = (selector) => cluster.card.querySelector(selector);
    part(".decision").textContent = isChanged ? `Changed to ${name}${detail}` : review ? "Accepted" : "";
    part(".undo").hidden = !review;
    part(".printed-note").textContent = note;
    if (part("textarea") !== document.activeElement) part("textarea").value = note;
    cluster.row.querySelector(".decision").textContent = isChanged ? `→ ${name}` : "";
    cluster.row.querySelector(".accept").hidden = isChanged;
    for (const node of [cluster.row, cluster.card]) {
      node.dataset.review = review ?? "";
      node.querySelector(".accept").setAttribute("aria-pressed", review === "accepted");
    }
    for (const button of all("[data-term]", cluster.card)) button.setAttribute("aria-pressed", isChanged && button.dataset.term === name);
    const parents = new Set([parent, id && name, ...cluster.parents].filter(Boolean));
    part("select").replaceChildren(...[...parents].map((each) => html("option", {}, each)));
  }

  // `name` is a term of the ontology, a mark such as "Doublet", or else the reader's own, below `parent`.
  function changeTo(cluster, name, parent) {
    const term = termsByName.get(name.toLowerCase());
    const mark = data.marks.find((each) => each.toLowerCase() === name.toLowerCase());
    decide(cluster, { review: "changed", ...(term ? { name: term.name, id: term.id } : mark ? { name: mark } : { name, parent }) });
    cluster.card.querySelector(".search").value = "";
    cluster.card.querySelector(".found").replaceChildren();
  }

  function showFound(cluster, query) {
    const options = search(query).map(({ term, synonym }) =>
      html(
        "button",
        { type: "button", "data-term": term.name },
        term.name,
        html("span", { class: "note" }, ` ${term.id}${synonym ? `, also called ${synonym}` : ""}`),
      ),
    );
    const none = query.trim() ? [html("p", { class: "note" }, "No term fits. Give a name of your own below.")] : [];
    cluster.card.querySelector(".found").replaceChildren(...(options.length ? options : none));
  }

  function useOwnName(cluster) {
    const input = cluster.card.querySelector(".own");
    input.setCustomValidity(input.value.includes(data.below) ? `A name cannot hold "${data.below}".` : "");
    if (input.value.trim() && input.reportValidity()) {
      changeTo(cluster, input.value.trim(), cluster.card.querySelector("select").value);
    }
  }

  // The size and the genes let `correct` refuse a file that is of another run.
  function save() {
    const rows = clusters.filter(({ name }) => decisions.has(name)).map((cluster) => {
      const { review, name, id, parent, note } = decisions.get(cluster.name);
      const own = (column) => cluster.values[data.columns.indexOf(column)];
      const label = review === "changed" ? [parent ? `${parent} ${data.below} ${name}` : name, id] : [own("cell_type"), own("cl_id")];
      return [cluster.name, review, ...label, note, own("n_cells"), own("supporting_genes")];
    });
    downloadTable(data.files.corrections, [["cluster", "review", "cell_type", "cl_id", "note", "n_cells", "supporting_genes"], ...rows]);
    byId("saved").hidden = false;
  }

  function restore() {
    decisions = new Map(kept.read() ?? []);
    clusters.forEach(show);
    showProgress();
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    const cluster = clusterAt(event.target);
    if (button?.matches(".save")) save();
    if (!button || !cluster) return;
    if (button.matches('.undo, [aria-pressed="true"]')) decide(cluster, {});
    else if (button.matches(".accept")) decide(cluster, { review: "accepted" });
    else if (button.matches("[data-term]")) changeTo(cluster, button.dataset.term, cluster.parents.at(-1));
    else if (button.matches(".use-own")) useOwnName(cluster);
  });
  byId("cards").addEventListener("input", ({ target }) => {
    const cluster = clusterAt(target);
    if (target.matches(".search")) showFound(cluster, target.value);
    if (target.matches("textarea")) decide(cluster, { ...decisions.get(cluster.name), note: target.value.trim() });
  });
  byId("cards").addEventListener("keydown", (event) => {
    const cluster = clusterAt(event.target);
    const options = all(".search, .found button", cluster.card);
    const place = options.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && event.target.matches(".own")) useOwnName(cluster);
    if (event.key === "Enter" && place === 0) options[1]?.click();
    if (step && place >= 0) {
      options[place + step]?.focus();
      event.preventDefault();
    }
  });
  byId("accept-shown").addEventListener("click", () => {
    const waiting = clusters.filter(({ row, decided }) => !row.hidden && !decided);
    if (!waiting.length || !confirm(`Accept the labels of ${counted(waiting.length, "cluster")}?`)) return;
    waiting.forEach((cluster) => change(cluster, { review: "accepted" }));
    keep();
  });
  byId("saved").addEventListener("click", () => (byId("saved").hidden = true));
  // Otherwise a second tab would overwrite the first one's work.
  addEventListener("storage", (event) => event.key === kept.key && restore());

  for (const { card } of clusters) card.append(byId("review-form").content.cloneNode(true));
  restore();
}
