// Figures arrive finished, one for each choice that they follow. This picks the right one, narrows
// it to the selected architectures, and draws it once it is near the screen.

const PLOT_CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};
const nearby = new Set();
const pending = new Map();

const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      nearby[isIntersecting ? "add" : "delete"](target);
      drawIfNearby(target);
    }
  },
  { rootMargin: "300px" },
);

function drawIfNearby(card) {
  if (!nearby.has(card) || card.hidden || !pending.has(card)) return;
  const draw = pending.get(card);
  pending.delete(card);
  draw();
}

function drawLater(card, draw) {
  pending.set(card, draw);
  watcher.observe(card);
  // By then every card is shown or hidden, and this one has its width.
  queueMicrotask(() => drawIfNearby(card));
}

function narrowed(trace) {
  const { rows, columns, front } = trace.meta ?? {};
  if (front) {
    const points = front.filter((point) => isShown(point.name) && !point.beatenBy.some(isShown));
    return { ...trace, x: points.map((point) => point.x), y: points.map((point) => point.y) };
  }
  if (!rows) return trace;
  const kept = (names, values) => values.filter((_, index) => !names || isShown(names[index]));
  const cells = (table) => kept(rows, table).map((row) => kept(columns, row));
  const [z, text, hovertext] = [trace.z, trace.text, trace.hovertext].map(cells);
  return { ...trace, x: kept(columns, trace.x), y: kept(rows, trace.y), z, text, hovertext };
}

/** Name each point, in the nearest place that is free of other names and points. */
function pointLabels(plot) {
  const { xaxis, yaxis, margin, width, height } = plot.layout;
  const [across, up] = [width - margin.l - margin.r, height - margin.t - margin.b];
  const share = (value, { range: [low, high] }) => (value - low) / (high - low);
  const points = plot.data.filter((trace) => trace.meta?.architecture).map((trace) => {
    const [x, y] = [xaxis.type === "log" ? Math.log10(trace.x[0]) : trace.x[0], trace.y[0]];
    return { trace, x, y, left: share(x, xaxis) * across, top: (1 - share(y, yaxis)) * up };
  });
  const taken = points.map(({ left, top }) => ({ left, top, wide: 12 }));
  return points.map(({ trace, x, y, left, top }) => {
    const wide = 6.4 * trace.meta.architecture.length + 4;
    const side = wide / 2 + 8;
    const places = [0, -14, 14, -28, 28, -42, 42, -56, 56, 70, 84, 98].flatMap((dy) =>
      [side, -side, 0].map((dx) => ({ left: left + dx, top: top + dy, wide, dx, dy })),
    );
    const free = (place) =>
      Math.abs(place.left - across / 2) < (across - wide) / 2 + 6 &&
      place.top > -10 &&
      place.top < up - 6 &&
      taken.every((other) => Math.abs(other.top - place.top) >= 13.5 ||
        Math.abs(other.left - place.left) >= (other.wide + wide) / 2);
    const place = places.find(free) ?? places[0];
    taken.push(place);
    const arrowcolor = place.dy ? "#8a919c" : "rgba(0,0,0,0)";
    const line = { ax: place.dx, ay: place.dy, arrowhead: 0, arrowwidth: 0.7, standoff: 4 };
    return { x, y, text: trace.name, font: { size: 11 }, borderpad: 0, bgcolor: "rgba(255,255,255,0.8)", arrowcolor, ...line };
  });
}

async function drawChart(plot, { data: traces, layout }) {
  const { labelled, width = 0 } = layout.meta ?? {};
  const shown = traces.filter((trace) => isShown(trace.meta?.architecture)).map(narrowed);
  const figure = structuredClone({ data: shown, layout, config: PLOT_CONFIG });
  figure.layout.width = Math.max(width, plot.parentElement.clientWidth);
  if (labelled) figure.layout.showlegend = false;
  // A drag on a touch screen scrolls the page.
  if (matchMedia("(pointer: coarse)").matches) figure.layout.dragmode = false;
  await Plotly.react(plot, figure);
  if (labelled && plot.data) await Plotly.relayout(plot, { annotations: pointLabels(plot) });
}

function showChart(card) {
  const { follows, slow } = data.charts[card.dataset.chart];
  const found = study().figures[card.dataset.chart].find(({ when }) =>
    follows.every((name) => when[name] === state[name]),
  );
  const skipped = slow && data.quick && "Left out of this quick build. python -m study.report adds it.";
  const [plot, absent] = [$(".plot", card), $(".absent", card)];
  card.hidden = !found && !card.dataset.absent;
  absent.textContent = skipped || card.dataset.absent;
  absent.hidden = Boolean(found);
  plot.hidden = $("figcaption", card).hidden = !found;
  const about = follows.filter((name) => name !== "cost").map((name) => $(`#${name}`).selectedOptions[0]?.text);
  $("h3 small", card).textContent = [...about, ...study().tags].filter(Boolean).join(" · ");
  $(".remarks", card).textContent = found?.remarks.join(" ") ?? "";
  if (!found) return pending.delete(card);
  plot.style.minHeight = `${found.spec.layout.height}px`;
  drawLater(card, () => drawChart(plot, found.spec));
}

followers.push(() => $$("[data-chart]").forEach(showChart));
