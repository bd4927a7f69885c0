// A field's chart: exposure as bars, under the observed, the fitted and the live effect.

import { el } from "../console/dom.js";
import { figure } from "../console/words.js";

const LONGEST_LABEL = 18;
const charts = [];

export function forgetCharts() {
  for (const chart of charts.splice(0)) chart.destroy();
}

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const shortened = (label) => (label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label);

/** Draws each fitted point's limits as a whisker. */
const whiskers = (cells) => ({
  id: "whiskers",
  beforeDatasetDraw({ ctx, scales: { x, y }, chartArea: { top, bottom } }, { index }) {
    if (index !== 0) return;
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour("accent"), globalAlpha: 0.3, lineWidth: 7 });
    cells.forEach(({ limits }, place) => {
      if (!limits) return;
      const [from, to] = limits.map((limit) => Math.min(bottom, Math.max(top, y.getPixelForValue(limit))));
      ctx.stroke(new Path2D(`M${x.getPixelForValue(place)} ${from}V${to}`));
    });
    ctx.restore();
  },
});

export function effectChart({ name, unit, cells, cut }, { live, has_exposure: hasExposure }) {
  const isInOrder = (cell) => cell.is_band ?? cut === "numbers";
  const series = (label, key, tone, style) => ({
    type: "line",
    label,
    data: cells.map((cell) => cell[key]),
    borderColor: colour(tone),
    backgroundColor: colour(tone),
    borderWidth: 2,
    pointRadius: 4,
    segment: { borderColor: ({ p1DataIndex }) => (isInOrder(cells[p1DataIndex]) ? undefined : "transparent") },
    ...style,
  });
  const amount = hasExposure ? "Exposure" : "Rows";
  const datasets = [
    series(cells.some((cell) => cell.limits) ? "Fitted, with 95% limits" : "Fitted", "fitted", "accent"),
    series("Observed", "observed", "adverse", { showLine: false, pointStyle: "rectRot", pointRadius: 5 }),
    series(`Live (version ${live})`, "live", "violet", { borderDash: [5, 4], backgroundColor: "transparent", pointRadius: 7, borderWidth: 1.5 }),
    { type: "bar", label: amount, data: cells.map((cell) => cell.exposure), yAxisID: "amount", backgroundColor: `${colour("muted")}88` },
  ].filter(({ data }) => data.some((value) => value !== null));

  const limits = cells.flatMap((cell) => cell.limits ?? []);
  const most = Math.max(...cells.map((cell) => cell.exposure));
  const title = (text) => ({ display: true, text });
  const scales = {
    x: { grid: { display: false }, ticks: { callback: (place) => shortened(cells[place].label.replace(/ to below (?!-)/, "–").replace(" below -", " -").replace(/^(group .*?) \(.*\)$/, "$1")) } },
    y: {
      title: title(unit[0].toUpperCase() + unit.slice(1)),
      grid: { color: colour("line") },
      grace: "8%",
      beginAtZero: false,
      ...(limits.length && { suggestedMin: Math.min(...limits), suggestedMax: Math.max(...limits) }),
    },
    amount: { position: "right", title: title(amount), grid: { display: false }, suggestedMax: 2 * most },
  };
  const tooltip = { callbacks: { label: ({ dataset, raw }) => (raw === null ? null : `${dataset.label}: ${figure(raw)}`) } };
  const canvas = el("canvas", { role: "img", "aria-label": `The effect of ${name}. The table below has its figures.` });
  const frame = el("div", { class: "chart" }, canvas);
  Chart.defaults.color = colour("soft");
  const config = {
    data: { labels: cells.map((cell) => cell.label), datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales,
      plugins: { tooltip, legend: { labels: { usePointStyle: true, boxHeight: 8 } } },
    },
    plugins: [whiskers(cells)],
  };
  queueMicrotask(() => charts.push(new Chart(canvas, config))); // once it is in the page, and has a size
  return frame;
}
