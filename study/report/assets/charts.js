// Figures arrive finished, one for each choice that they follow. This picks the right one, narrows
// it to the selected architectures, and draws it once it is near the screen.

const PLOT_CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};
const nearbyCards = new Set();
const pendingDrawings = new Map();

const cardWatcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting) nearbyCards.add(target);
      else nearbyCards.delete(target);
      drawIfNearby(target);
    }
  },
  { rootMargin: "300px" },
);

function drawIfNearby(card) {
  if (!nearbyCards.has(card) || card.hidden || !pendingDrawings.has(card)) return;
  const draw = pendingDrawings.get(card);
  pendingDrawings.delete(card);
  draw();
}

function drawLater(card, draw) {
  pendingDrawings.set(card, draw);
  cardWatcher.observe(card);
  // By then every card is shown or hidden, and this one has its width.
  queueMicrotask(() => drawIfNearby(card));
}

function narrowedFront(trace) {
  const points = trace.meta.front.filter((point) => isShown(point.name) && !point.beatenBy.some(isShown));
  return { ...trace, x: points.map((point) => point.x), y: points.map((point) => point.y) };
}

function narrowedHeatMap(trace) {
  const { rows, columns } = trace.meta;
  const shown = (names, values) => (names ? values.filter((_, index) => isShown(names[index])) : values);
  const cells = (table) => shown(rows, table).map((row) => shown(columns, row));
  return {
    ...trace,
    x: shown(columns, trace.x),
    y: shown(rows, trace.y),
    z: cells(trace.z),
    text: cells(trace.text),
    hovertext: cells(trace.hovertext),
  };
}

function narrowed(trace) {
  if (trace.meta?.front) return narrowedFront(trace);
  if (trace.meta?.rows) return narrowedHeatMap(trace);
  return trace;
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

/** Why a figure shows none of the selected architectures, if it is of architectures and does not. */
function whyUnselected(spec) {
  const names = spec.data.flatMap(({ meta }) => meta?.rows ?? meta?.architecture ?? []);
  if (!names.length || names.some(isShown)) return null;
  const isAnyShown = data.architectures.some(({ name }) => isShown(name));
  return isAnyShown ? "None of the selected architectures has a result here." : "No architecture is selected.";
}

/** What a figure is of: the study, the choices that it follows, and the study's warnings. */
function subtitle(follows) {
  const choices = follows.filter((name) => name !== "cost").map((name) => $(`#${name}`).selectedOptions[0]?.text);
  return [study().title, ...choices, ...study().tags].filter(Boolean).join(" · ");
}

function showChart(card) {
  const follows = data.follows[card.dataset.chart];
  const figure = study().figures[card.dataset.chart].find(({ when }) => {
    return Object.entries(when).every(([name, value]) => state[name] === value);
  });
  pendingDrawings.delete(card);
  card.hidden = !figure || (follows.includes("architecture") && !state.architecture);
  if (card.hidden) return;

  const reason = figure.reason ?? whyUnselected(figure.spec);
  const plot = $(".plot", card);
  $("h3 small", card).textContent = subtitle(follows);
  $(".absent", card).textContent = reason;
  $(".absent", card).hidden = !reason;
  plot.hidden = Boolean(reason);
  $("figcaption", card).hidden = Boolean(reason);
  if (reason) return;

  $(".remarks", card).textContent = figure.remarks.join(" ");
  plot.style.minHeight = `${figure.spec.layout.height}px`;
  drawLater(card, () => drawChart(plot, figure.spec));
}

followers.push(() => $$("[data-chart]").forEach(showChart));
