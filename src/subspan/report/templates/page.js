"use strict";
// Ids and names reach the page through textContent only, never as markup.
const element = (id) => document.getElementById(id);
const stored = (id) => JSON.parse(element(id).textContent);
const charts = stored("charts");
const [map, tip, search, found] = ["map", "tip", "search", "found"].map(element);

const samples = new Map();
const index = stored("index");
const cards = stored("cards-1");
for (const trace of charts.map.data) {
  trace.customdata?.forEach(([id, cluster, confidence], i) =>
    samples.set(id, { id, cluster, confidence, x: trace.x[i], y: trace.y[i] }));
}
index.id.forEach((id, i) => {
  samples.set(id, { ...samples.get(id), id, cluster: index.cluster[i], confidence: index.confidence[i] });
});

for (const card of cards) {
  const pictures = element(`cluster-${card.cluster}`).querySelectorAll("img");
  card.members.filter((member) => member.picture).forEach((member, i) => {
    pictures[i].src = `data:image/webp;base64,${member.picture}`;
  });
  for (const member of card.members) {
    if (!samples.has(member.id)) samples.set(member.id, { ...member, cluster: card.cluster });
  }
}

const rings = charts.map.data.push({
  x: [], y: [], mode: "markers", hoverinfo: "skip",
  marker: { symbol: "circle-open", size: 20, color: "#000", line: { width: 3 } },
}) - 1;
const font = { family: "system-ui, sans-serif", color: "#1e293b" };
for (const [id, chart] of Object.entries(charts)) {
  // Only buttons that work offline: plotly's default set may offer to upload the chart.
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  Plotly.newPlot(id, chart.data, { font, ...chart.layout }, { responsive: true, displaylogo: false, modeBarButtons });
}

function describe({ id, cluster, confidence }) {
  if (cluster < 0) return `${id}: no data, so no cluster`;
  return `${id}: cluster ${cluster}` + (confidence === null ? "" : `, confidence ${confidence.toFixed(2)}`);
}

map.on("plotly_hover", ({ points, event }) => {
  const [id, cluster, confidence] = points[0].customdata;
  const frame = map.getBoundingClientRect();
  tip.textContent = describe({ id, cluster, confidence });
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX - frame.left + 12, frame.width - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(event.clientY - frame.top - 34, 0)}px`;
});
map.on("plotly_unhover", () => { tip.hidden = true; });

function find() {
  const part = search.value.trim().toLowerCase();
  const exact = samples.get(search.value) ?? samples.get(search.value.trim());
  const matches = exact ? [exact] : part ? [...samples.values()].filter(({ id }) => id.toLowerCase().includes(part)) : [];
  const drawn = matches.filter((sample) => "x" in sample).slice(0, 200);
  Plotly.restyle(map, { x: [drawn.map(({ x }) => x)], y: [drawn.map(({ y }) => y)] }, [rings]);
  if (matches.length === 1) {
    found.textContent = describe(matches[0]) + (drawn.length ? "" : " (not on the map)");
  } else if (matches.length) {
    found.textContent = `${matches.length.toLocaleString("en")} ids match, such as ${describe(matches[0])}`;
  } else {
    found.textContent = part ? found.dataset.otherwise : "";
  }
}
search.addEventListener("input", find);
for (const button of document.querySelectorAll("button[data-id]")) {
  button.addEventListener("click", () => {
    search.value = button.dataset.id;
    find();
    element("samples").scrollIntoView();
  });
}
