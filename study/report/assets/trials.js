// One architecture's trials: parallel coordinates, table and learning curves, linked.

const MOST_ROWS = 200;
const MOST_CURVES = 30;

/** The leaderboard's row on show, with its colour, its axes, its table's columns and `drawLines`. */
let explored = null;

// Browsers limit how often the address may change, and a drag changes a range all the time.
const writeAddressSoon = debounced(writeAddress, 100);

function trialColumns({ settings, trials }) {
  const field = (name, label = name) => ({ name, label, read: (trial) => trial[name] });
  const hasFolds = trials.some((trial) => trial.fold);
  return [
    field("trial"),
    ...(hasFolds ? [field("fold")] : []),
    { ...field("status"), read: (trial) => (trial.best ? "best" : trial.status) },
    field("score", "score, %"),
    field("objective"),
    field("epochs"),
    field("seconds"),
    ...settings.map(({ name }, index) => ({ name: `setting.${name}`, label: name, read: (trial) => trial.values[index] })),
  ];
}

function trialOrder() {
  const named = (name) => explored.columns.find((column) => column.name === name);
  const { column, descending } = readOrder(state.trialSort ?? "");
  return named(column) ? { column: named(column), descending } : { column: named("objective"), descending: true };
}

function chosenTrial() {
  const { trials } = explored.boardRow;
  return trials.find((trial) => String(trial.trial) === state.trial) ?? trials.find((trial) => trial.best);
}

function trialHeading(column) {
  const heading = element("th", { scope: "col" }, element("button", { type: "button" }, column.label));
  heading.onclick = () => {
    const order = trialOrder();
    state.trialSort = orderText(column.name, order.column === column ? !order.descending : true);
    writeAddress();
    drawTrials();
  };
  return heading;
}

function drawTrialRows(trials) {
  const chosen = chosenTrial();
  const rows = trials.slice(0, MOST_ROWS).map((trial) => {
    const button = element("button", { type: "button", ariaLabel: `Trial ${trial.trial}` }, trial.trial);
    const cells = explored.columns.slice(1).map(({ read }) => element("td", {}, brief(read(trial), 6)));
    const row = element("tr", {}, element("td", {}, button), ...cells);
    row.classList.toggle("chosen", trial === chosen);
    row.classList.toggle("failed", trial.failed);
    row.onclick = () => {
      state.trial = String(trial.trial);
      writeAddress();
      for (const other of rows) other.classList.toggle("chosen", other === row);
      drawChosen(trials);
    };
    return row;
  });
  $("#trials tbody").replaceChildren(...rows);
}

function learningCurves(trials, chosen) {
  const traces = trials.map((trial) => ({
    name: `trial ${trial.trial}`,
    x: trial.curve.map(([epoch]) => epoch),
    y: trial.curve.map(([, score]) => score),
    mode: trial.curve.length > 1 ? "lines" : "markers",
    line: {
      color: trial.failed ? PARALLEL.failedColour : explored.colour,
      width: trial === chosen ? 3.5 : 1.2,
      dash: trial.status === "complete" ? "solid" : "dot",
    },
    opacity: trial === chosen ? 1 : 0.65,
  }));
  const layout = { ...structuredClone(data.layout), height: 320 };
  layout.xaxis.title.text = "Epoch (dotted: stopped early)";
  layout.yaxis.title.text = `Validation ${study().metric}, %`;
  layout.yaxis.autorangeoptions = { clipmax: 100.4 };
  if (trials.every((trial) => trial.epochs <= 12)) layout.xaxis.dtick = 1;
  return { data: traces, layout };
}

function drawChosen(trials) {
  const { boardRow, colour, drawLines } = explored;
  const chosen = chosenTrial();
  drawLines(boardRow.trials, colour, chosen);
  $("#replay").hidden = !chosen;
  $("#replay pre").textContent = chosen ? `${data.replay} ${chosen.trial}` : "";

  const plot = $("#trial-curves");
  const drawn = trials.filter((trial, index) => index < MOST_CURVES || trial === chosen);
  plot.hidden = !drawn.some((trial) => trial.curve.length);
  if (!plot.hidden) drawLater($("#explorer"), () => drawChart(plot, learningCurves(drawn, chosen)));
}

function drawTrials() {
  const { boardRow, axes, columns } = explored;
  const { column, descending } = trialOrder();
  const trials = boardRow.trials.filter((trial) => inRanges(axes, trial)).sort(byKey(column.read, descending));
  const listed = trials.length > MOST_ROWS ? `, the first ${MOST_ROWS} listed` : "";
  const leftOut = boardRow.leftOut ? `. These are the best and an even spread; ${boardRow.leftOut} more are only in trials.csv` : "";
  $("#matching").textContent = `${trials.length} of ${boardRow.trials.length}${listed}${leftOut}`;
  $("#clear-ranges").disabled = !axes.some(keptSpan);
  const headings = $$("#trials th");
  markSorted(headings, headings[columns.indexOf(column)], descending);
  drawTrialRows(trials);
  drawChosen(trials);
}

function keepSpan(axis, span) {
  const range = span ? axis.range(span) : null;
  if (range) state.ranges[axis.name] = range;
  else delete state.ranges[axis.name];
  writeAddressSoon();
  drawTrials();
}

followers.push(() => {
  const named = (name) => rowsOnSensor().find((boardRow) => boardRow.architecture === name);
  const boardRow = named(named(state.architecture)?.trainedAs);
  $("#unselected").hidden = Boolean(boardRow);
  $("#explorer").hidden = !boardRow?.trials.length;
  if ($("#explorer").hidden) return;

  const axes = parallelAxes(boardRow);
  explored = {
    boardRow,
    axes,
    columns: trialColumns(boardRow),
    colour: data.architectures.find(({ name }) => name === boardRow.architecture).colour,
    drawLines: drawParallel($("#parallel"), axes, keepSpan),
  };
  $("#explored").textContent = subtitle(["sensor", "architecture"]);
  $("#trials thead").replaceChildren(element("tr", {}, ...explored.columns.map(trialHeading)));
  drawTrials();
});

$("#clear-ranges").addEventListener("click", () => {
  state.ranges = {};
  writeAddress();
  drawTrials();
});
