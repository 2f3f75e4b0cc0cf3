// One architecture's trials: parallel coordinates, table and learning curves, linked.

const MOST_ROWS = 200;
const MOST_CURVES = 30;
let explored = {};

function trialColumns({ settings, trials }) {
  const field = (name, label = name) => ({ label, read: (trial) => trial[name] });
  return [
    field("trial"),
    ...(trials.some((trial) => trial.fold) ? [field("fold")] : []),
    { label: "status", read: (trial) => (trial.best ? "best" : trial.status) },
    field("score", "score, %"),
    field("objective"),
    field("epochs"),
    field("seconds"),
    ...settings.map(({ name }, index) => ({ label: name, read: (trial) => trial.values[index] })),
  ];
}

function drawTrialHeadings() {
  const headings = explored.columns.map((column) => {
    const heading = element("th", { scope: "col" }, element("button", { type: "button" }, column.label));
    heading.onclick = () => {
      explored.descending = explored.order !== column || !explored.descending;
      explored.order = column;
      drawTrials();
    };
    return (column.heading = heading);
  });
  $("#trials thead").replaceChildren(element("tr", {}, ...headings));
}

function drawTrialRows(trials) {
  const { columns, order, descending } = explored;
  for (const column of columns) {
    column.heading.ariaSort = column !== order ? null : descending ? "descending" : "ascending";
  }
  const rows = trials.slice(0, MOST_ROWS).map((trial) => {
    const button = element("button", { type: "button", ariaLabel: `Trial ${trial.trial}` }, trial.trial);
    const cells = columns.slice(1).map(({ read }) => element("td", {}, brief(read(trial), 6)));
    const row = element("tr", {}, element("td", {}, button), ...cells);
    row.classList.toggle("chosen", trial === explored.chosen);
    row.onclick = () => {
      explored.chosen = trial;
      for (const other of rows) other.classList.toggle("chosen", other === row);
      drawChosen(trials);
    };
    return row;
  });
  $("#trials tbody").replaceChildren(...rows);
}

function drawChosen(trials) {
  const { entry, colour, chosen, drawLines } = explored;
  drawLines(entry.trials, colour, chosen);
  const drawn = trials.filter((trial, index) => index < MOST_CURVES || trial === chosen);
  const traces = drawn.map((trial) => ({
    name: `trial ${trial.trial}`,
    x: trial.curve.map(([epoch]) => epoch),
    y: trial.curve.map(([, score]) => score),
    mode: trial.curve.length > 1 ? "lines" : "markers",
    line: { color: colour, width: trial === chosen ? 3.5 : 1.2, dash: trial.status === "complete" ? "solid" : "dot" },
    opacity: trial === chosen ? 1 : 0.65,
  }));
  const layout = { ...structuredClone(data.layout), height: 320 };
  layout.xaxis.title.text = "Epoch (dotted: stopped early)";
  layout.yaxis.title.text = `Validation ${study().metric}, %`;
  if (drawn.every((trial) => trial.epochs <= 12)) layout.xaxis.dtick = 1;
  $("#trial-curves").hidden = !entry.trials.some((trial) => trial.curve.length);
  if (!$("#trial-curves").hidden) drawChart($("#trial-curves"), { data: traces, layout });
  $("#replay").hidden = !chosen;
  $("#replay").textContent = `${study().replay} ${chosen?.trial}`;
}

function drawTrials() {
  const { entry, axes, order, descending } = explored;
  const trials = entry.trials.filter((trial) => inRanges(axes, trial)).sort(byKey(order.read, descending));
  const listed = trials.length > MOST_ROWS ? `, the first ${MOST_ROWS} listed` : "";
  $("#matching").textContent = `${trials.length} of ${entry.trials.length}${listed}`;
  $("#unbrush").disabled = !axes.some((axis) => axis.range);
  drawTrialRows(trials);
  drawChosen(trials);
}

followers.push(() => {
  const named = (name) => study().entries.find((e) => e.sensor === state.sensor && e.architecture === name);
  const entry = named(named(state.architecture)?.base);
  $("#explorer").hidden = !entry?.trials.length;
  if ($("#explorer").hidden) return;
  if (entry !== explored.entry) {
    const columns = trialColumns(entry);
    explored = {
      entry,
      columns,
      axes: parallelAxes(entry),
      colour: data.architectures.find(({ name }) => name === entry.architecture).colour,
      order: columns.find(({ label }) => label === "objective"),
      descending: true,
      chosen: entry.trials.find((trial) => trial.best),
    };
  }
  drawLater($("#explorer"), () => {
    explored.drawLines = drawParallel($("#parallel"), explored.axes, drawTrials);
    drawTrialHeadings();
    drawTrials();
  });
});

$("#unbrush").addEventListener("click", () => {
  for (const axis of explored.axes) axis.range = null;
  drawTrials();
});
