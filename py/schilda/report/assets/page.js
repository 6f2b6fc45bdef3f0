// What the other scripts share. They are joined in the order that page.py lists.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const clusters = data.clusters.map((cluster, index) => ({ ...cluster, index }));
for (const row of all("#clusters tbody tr")) clusters[row.dataset.cluster].row = row;
for (const card of all("#cards article")) clusters[card.dataset.cluster].card = card;

// The text of an A4 or US letter page, in CSS pixels.
const PAPER_WIDTH = 680;
const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
const listen = (name, work) => document.addEventListener(name, (event) => work(event.detail));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const clusterAt = (node) => clusters[node.closest?.("[data-cluster]")?.dataset.cluster] ?? null;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Children that are strings become text, never markup.
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const swatch = (colour) => html("span", { class: "swatch", style: `background: ${colour}` });

// Private windows and embedded viewers may refuse storage. The page then works until it is closed.
function store(area, name) {
  const key = `schilda-${data.id}-${name}`;
  return {
    key,
    read() {
      try {
        return JSON.parse(window[area].getItem(key));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        window[area].setItem(key, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

// As `spreadsheet_safe` in io/outputs.py, whose `unescaped` undoes it.
const spreadsheetSafe = (text) => (/^'*\s*[=+\-@]/.test(text) && !/^[+-]\d+(\.\d+)?$/.test(text) ? `'${text}` : text);

function downloadTable(name, rows) {
  const cell = (value) => `"${spreadsheetSafe(String(value ?? "")).replaceAll('"', '""')}"`;
  // Without the byte order mark, Excel misreads text that is not ASCII.
  const text = `\ufeff${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  html("a", { href, download: name }).click();
}

// Figures are drawn anew for each width, so that their text keeps its size.
function drawToFit(box, draw) {
  let drawnAt = 0;
  let isPrinting = false;
  const redraw = () => {
    const width = isPrinting ? PAPER_WIDTH : box.clientWidth;
    if (width && (width !== drawnAt || isPrinting)) draw((drawnAt = width), isPrinting);
  };
  addEventListener("resize", redraw);
  for (const name of ["beforeprint", "afterprint"]) {
    addEventListener(name, () => {
      isPrinting = name === "beforeprint";
      drawnAt = 0;
      redraw();
    });
  }
  redraw();
}

function showTip(event, ...lines) {
  const tip = byId("tip");
  tip.hidden = !lines.length;
  tip.replaceChildren(...lines.map((line) => html("div", {}, line)));
  if (tip.hidden) return;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

// `lines(event)` says what is under the pointer.
function withTips(node, lines) {
  node.addEventListener("pointermove", (event) => showTip(event, ...(lines(event) ?? [])));
  node.addEventListener("pointerleave", (event) => showTip(event));
}

document.documentElement.classList.add("live");
addEventListener("scroll", () => (byId("tip").hidden = true), { passive: true });
