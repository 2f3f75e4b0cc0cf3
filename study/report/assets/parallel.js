// Parallel coordinates, in SVG: Plotly's own need WebGL and have no keyboard control.

const PARALLEL = { height: 264, top: 42, bottom: 238, side: 62, gap: 96, lines: 1000 };

function svg(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function brief(value, digits = 3) {
  if (typeof value !== "number" || Number.isInteger(value)) return `${value ?? "–"}`;
  const short = Number(value.toPrecision(digits));
  return Math.abs(short) < 1e-3 ? short.toExponential() : `${short}`;
}

/** A tick's text: at an axis's ends it stands clear of the lines. */
function tickPlace(x, y, at) {
  if (at > 0 && at < 1) return { x: x + 9, y: y + 4 };
  return { x, y: y + (at ? -9 : 17), "text-anchor": "middle" };
}

/** An axis: where each trial lies on it, from 0 to 1, and its ticks. */
function parallelAxis(name, read, trials, { log = false, continuous = false } = {}) {
  const values = [...new Set(trials.map(read))].sort(byKey((value) => value, false));
  const numbers = values.filter((value) => typeof value === "number");
  let place = (value) => (values.length > 1 ? values.indexOf(value) / (values.length - 1) : 0.5);
  let ticks = values.slice(0, 12);
  if (numbers.length > 1 && (continuous || numbers.length === values.length)) {
    const scale = log && numbers[0] > 0 ? Math.log : Number;
    const [low, high] = [numbers[0], numbers.at(-1)];
    place = (value) => (value === null ? 0 : (scale(value) - scale(low)) / (scale(high) - scale(low)));
    ticks = [low, high];
  }
  return { name, at: (trial) => place(read(trial)), ticks: ticks.map((v) => [place(v), brief(v)]) };
}

function parallelAxes({ settings, trials }) {
  const varied = settings
    .map(({ name, log }, index) => parallelAxis(name, (trial) => trial.values[index], trials, { log }))
    .filter((axis) => axis.ticks.length > 1);
  return [...varied, parallelAxis("score, %", (trial) => trial.score, trials, { continuous: true })];
}

const inRanges = (axes, trial) =>
  axes.every(({ range, at }) => !range || (range[0] <= at(trial) && at(trial) <= range[1]));

/** Draw the axes. `changed` is called when a range is set. Returns the function that draws lines. */
function drawParallel(root, axes, changed) {
  const { height, top, bottom, side, gap } = PARALLEL;
  const width = Math.max(root.parentElement.clientWidth, 2 * side + gap * (axes.length - 1));
  const x = (index) => side + (width - 2 * side) * (axes.length > 1 ? index / (axes.length - 1) : 0.5);
  const y = (share) => bottom - share * (bottom - top);
  const lines = svg("g", {});
  root.setAttribute("width", width);
  root.setAttribute("height", height);
  root.replaceChildren(lines);

  const marks = axes.map((axis, index) => {
    const label = `${axis.name}: the up and down keys move a range, Escape clears it`;
    const box = { x: x(index) - 14, y: top - 8, width: 28, height: bottom - top + 16 };
    const handle = svg("rect", { ...box, class: "handle", tabindex: 0, role: "button", "aria-label": label });
    const mark = svg("rect", { x: x(index) - 7, width: 14, class: "range" });
    root.append(
      svg("path", { d: `M${x(index)},${top}V${bottom}`, stroke: "#5a6472" }),
      svg("text", { x: x(index), y: 12, class: "title", "text-anchor": "middle" }, axis.name),
      mark,
      ...axis.ticks.map(([at, text]) => svg("text", tickPlace(x(index), y(at), at), text)),
      handle,
    );
    const keep = (range) => {
      axis.range = range;
      changed();
    };
    const under = (event) => (bottom - event.clientY + root.getBoundingClientRect().top) / (bottom - top);
    handle.onpointerdown = (down) => {
      handle.setPointerCapture(down.pointerId);
      keep(null);
      handle.onpointermove = (move) => keep([under(down), under(move)].sort((a, b) => a - b));
    };
    handle.onlostpointercapture = () => (handle.onpointermove = null);
    handle.onkeydown = (event) => {
      if (event.key === "Escape") keep(null);
      const step = { ArrowUp: 0.125, ArrowDown: -0.125 }[event.key];
      if (!step) return;
      event.preventDefault();
      const low = Math.min(0.75, Math.max(0, axis.range ? axis.range[0] + step : step * 8));
      keep([low, low + 0.25]);
    };
    return mark;
  });

  return (trials, colour, chosen) => {
    axes.forEach(({ range }, index) => {
      const [low, high] = (range ?? [0, 0]).map((share) => Math.min(1.03, Math.max(-0.03, share)));
      marks[index].setAttribute("y", y(high));
      marks[index].setAttribute("height", y(low) - y(high));
    });
    const kept = trials.filter((trial) => inRanges(axes, trial));
    const dropped = trials.filter((trial) => !inRanges(axes, trial));
    const path = (trial, stroke, opacity, thickness) => {
      const d = `M${axes.map((axis, index) => `${x(index)},${y(axis.at(trial))}`).join("L")}`;
      return svg("path", { d, stroke, opacity, "stroke-width": thickness });
    };
    const sample = (some) => some.filter((_, index) => index % Math.ceil(some.length / PARALLEL.lines) === 0);
    const faint = Math.min(1, 6 / Math.sqrt(kept.length));
    lines.replaceChildren(
      ...sample(dropped).map((trial) => path(trial, "#e8ebef", 1, 1)),
      ...sample(kept).map((trial) => path(trial, colour, faint * (0.35 + 0.65 * axes.at(-1).at(trial) ** 2), 1.4)),
      ...kept.filter((trial) => trial === chosen).map((trial) => path(trial, colour, 1, 4)),
    );
  };
}
