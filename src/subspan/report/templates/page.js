"use strict";
// Ids and names reach the page through textContent only, never as markup.
const element = (id) => document.getElementById(id);
const stored = (id) => JSON.parse(element(id).textContent);
const charts = stored("charts");
const { names, doubtful } = stored("lists");
const points = stored("findings-2").map?.points ?? { id: [], cluster: [] };
const [map, tip, search, found] = ["map", "tip", "search", "found"].map(element);

// Charts

const rings = charts.map?.data.push({
  uid: "rings", x: [], y: [], mode: "markers", hoverinfo: "skip",
  marker: { symbol: "circle-open", size: 20, color: "#000", line: { width: 3 } },
}) - 1;
const font = { family: "system-ui, sans-serif", color: "#1e293b" };
// A finger on the map scrolls the page.
if (map && matchMedia("(pointer: coarse)").matches) charts.map.layout.dragmode = false;
for (const [id, chart] of Object.entries(charts)) {
  // Only buttons that work offline: plotly's default set may offer to upload the chart.
  const modeBarButtons = [id === "map" ? ["toImage", "zoom2d", "pan2d"] : ["toImage"]];
  if (chart.layout.height) element(id).style.height = `${chart.layout.height}px`;
  const layout = { font, ...chart.layout, height: undefined };
  Plotly.newPlot(id, chart.data, layout, { responsive: true, displaylogo: false, modeBarButtons });
}

// The printer lays the page out afresh and waits for no redrawing, so the charts are made to scale.
addEventListener("beforeprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
});

// Finding samples

let known;
/** Every sample that the page holds, by id. It is built when first needed, so that the page opens quickly. */
function samples() {
  if (!known) {
    const { id, cluster, confidence } = stored("index");
    known = new Map(points.id.map((id, place) => [id, { id, place, cluster: points.cluster[place] }]));
    for (const member of stored("findings-2").members) known.set(member.id, { ...member, ...known.get(member.id) });
    id.forEach((id, i) => known.set(id, { ...known.get(id), id, cluster: cluster[i], confidence: confidence[i] }));
  }
  return known;
}

const called = (cluster) => `cluster ${cluster}` + (cluster in names ? ` (${names[cluster]})` : "");
const placesOf = (cluster) => points.cluster.flatMap((own, place) => (own === cluster ? [place] : []));

function describe({ id, cluster, confidence }) {
  if (cluster < 0) return `${id}: no data, so no cluster`;
  return `${id}: ${called(cluster)}` + (confidence === undefined ? "" : `, confidence ${confidence.toFixed(2)}`);
}

/** Ring some places of the map, and frame some with their surroundings; with none, show all. */
function show(ringed, framed = ringed) {
  if (!map) return;
  const view = {};
  for (const axis of ["x", "y"]) {
    const own = framed.map((place) => points[axis][place]);
    const margin = (Math.max(...points[axis]) - Math.min(...points[axis])) / 5 || 1;
    if (own.length) view[`${axis}axis.range`] = [Math.min(...own) - margin, Math.max(...own) + margin];
    else view[`${axis}axis.autorange`] = true;
  }
  const [x, y] = ["x", "y"].map((axis) => [ringed.map((place) => points[axis][place])]);
  Plotly.update(map, { x, y }, view, [rings]);
  if (framed.length) element("search").parentElement.scrollIntoView();
}

function find() {
  const part = search.value.trim().toLowerCase();
  const exact = samples().get(search.value) ?? samples().get(search.value.trim());
  const matches = exact ? [exact] : part ? [...samples().values()].filter(({ id }) => id.toLowerCase().includes(part)) : [];
  const places = matches.flatMap(({ place }) => place ?? []).slice(0, 200);
  const isUnmapped = matches.length === 1 && !places.length;
  const instead = isUnmapped ? placesOf(matches[0].cluster) : [];
  show(places, isUnmapped ? instead : places);
  if (matches.length === 1) {
    found.textContent = describe(matches[0]) + (instead.length ? ". It is not on the map, which shows its cluster." : "");
  } else if (matches.length) {
    found.textContent = `${matches.length.toLocaleString("en")} ids match, such as ${describe(matches[0])}`;
  } else {
    found.textContent = part ? found.dataset.otherwise : "";
  }
}

function findId(id) {
  search.value = id;
  search.focus({ preventScroll: true });
  find();
}

search.addEventListener("input", find);
element("whole")?.addEventListener("click", () => { search.value = ""; find(); });
document.addEventListener("click", ({ target }) => {
  const { id, cluster } = target.closest("button")?.dataset ?? {};
  if (id !== undefined) findId(id);
  if (cluster === undefined) return;
  search.value = "";
  found.textContent = `The map shows ${called(cluster)}.`;
  map.focus({ preventScroll: true });
  show([], placesOf(Number(cluster)));
});

map?.on("plotly_hover", ({ points: [{ customdata: place }], event }) => {
  const frame = map.getBoundingClientRect();
  tip.textContent = describe({ ...samples().get(points.id[place]), cluster: points.cluster[place] });
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX - frame.left + 12, frame.width - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(event.clientY - frame.top - 34, 0)}px`;
});
map?.on("plotly_unhover", () => { tip.hidden = true; });

const MOVES = {
  "+": { scale: 0.7 }, "=": { scale: 0.7 }, "-": { scale: 1 / 0.7 },
  ArrowLeft: { x: -0.2 }, ArrowRight: { x: 0.2 }, ArrowDown: { y: -0.2 }, ArrowUp: { y: 0.2 },
};
map?.addEventListener("keydown", (event) => {
  const move = MOVES[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(move || event.key === "0")) return;
  event.preventDefault();
  if (!move) return element("whole").click();
  const ranges = ["x", "y"].map((axis) => {
    const [low, high] = map.layout[`${axis}axis`].range;
    const [middle, half] = [(low + high) / 2 + (move[axis] ?? 0) * (high - low), (high - low) / 2 * (move.scale ?? 1)];
    return [`${axis}axis.range`, [middle - half, middle + half]];
  });
  Plotly.relayout(map, Object.fromEntries(ranges));
});

// Saving the doubtful samples

element("save")?.addEventListener("click", () => {
  // The ids are escaped already. The apostrophe keeps a spreadsheet from running a class as a formula.
  const typed = [...document.querySelectorAll("#doubtful input")].map(({ value }) =>
    value.trim().replace(/^(?![+-]\d+(\.\d+)?$)(?='*[=+\-@])/, "'"));
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const lines = doubtful.map((id, row) => `${quoted(id)},${typed[row] ? quoted(typed[row]) : ""}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeffid,class\n", ...lines], { type: "text/csv" }));
  link.download = "doubtful.csv";
  link.click();
});
