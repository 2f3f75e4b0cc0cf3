// Parallel coordinates, in SVG: Plotly's own need WebGL and have no keyboard control.

const PARALLEL = { top: 42, bottom: 238, side: 62, gap: 96, mostLines: 1000, failedColour: "#b3261e" };

function svg(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const heightOf = (place) => PARALLEL.bottom - place * (PARALLEL.bottom - PARALLEL.top);

/** At an axis's ends, a tick's text stands clear of the lines. */
function tick(x, place, text) {
  const y = heightOf(place);
  if (place > 0 && place < 1) return svg("text", { x: x + 9, y: y + 4 }, text);
  return svg("text", { x, y: place >= 1 ? y - 9 : y + 17, "text-anchor": "middle" }, text);
}

/** The span after an arrow key. The first key starts at the end of the axis that it points to. */
function steppedSpan(axis, direction) {
  const highest = 1 - axis.window;
  const span = keptSpan(axis);
  const from = clamp(span ? span[0] + direction * axis.step : direction, 0, highest);
  return [from, from + axis.window];
}

/** The strip over an axis that takes drags and keys. It passes a span, or null, to `keep`. */
function axisHandle(root, axis, x, keep) {
  const { top, bottom } = PARALLEL;
  const handle = svg("rect", {
    x: x - 14,
    y: top - 8,
    width: 28,
    height: bottom - top + 16,
    class: "handle",
    tabindex: 0,
    role: "button",
    "aria-label": `${axis.name}: the up and down keys move a range, Escape clears it`,
  });
  const placeOfPointer = (event) => (bottom - event.clientY + root.getBoundingClientRect().top) / (bottom - top);
  handle.onpointerdown = (down) => {
    handle.setPointerCapture(down.pointerId);
    keep(null);
    handle.onpointermove = (move) => keep([down, move].map(placeOfPointer).sort((a, b) => a - b));
  };
  handle.onlostpointercapture = () => (handle.onpointermove = null);
  handle.onkeydown = (event) => {
    if (event.key === "Escape") keep(null);
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    keep(steppedSpan(axis, direction));
  };
  return handle;
}

function showRange(mark, span) {
  mark.style.display = span ? "" : "none";
  if (!span) return;
  const [from, to] = span.map((place) => heightOf(clamp(place, 0, 1)));
  mark.setAttribute("y", to - 4);
  mark.setAttribute("height", Math.abs(from - to) + 8);
}

function everyFew(trials) {
  const stride = Math.ceil(trials.length / PARALLEL.mostLines);
  return trials.filter((_, index) => index % stride === 0);
}

/** Trials outside the ranges are grey, failed ones are dashed, and the chosen one is thick. */
function trialLines(axes, xs, trials, colour, chosen) {
  const line = (trial, stroke, opacity, thickness) => {
    const corners = axes.map((axis, index) => `${xs[index]},${heightOf(axis.at(trial))}`);
    const look = { stroke, opacity, "stroke-width": thickness, class: trial.failed ? "failed" : "scored" };
    return svg("path", { d: `M${corners.join("L")}`, ...look });
  };
  const colourOf = (trial) => (trial.failed ? PARALLEL.failedColour : colour);
  const kept = trials.filter((trial) => inRanges(axes, trial));
  const dropped = trials.filter((trial) => !inRanges(axes, trial));
  const strongest = Math.min(1, 6 / Math.sqrt(kept.length));
  const opacityOf = (trial) => strongest * (0.35 + 0.65 * axes.at(-1).at(trial) ** 2);
  return [
    ...everyFew(dropped).map((trial) => line(trial, "#e8ebef", 1, 1)),
    ...everyFew(kept).map((trial) => line(trial, colourOf(trial), opacityOf(trial), 1.4)),
    ...kept.filter((trial) => trial === chosen).map((trial) => line(trial, colourOf(trial), 1, 4)),
  ];
}

/** Draw the axes, and return the function that draws the lines. `keep` gets an axis and a span. */
function drawParallel(root, axes, keep) {
  const { top, bottom, side, gap } = PARALLEL;
  const width = Math.max(root.parentElement.clientWidth, 2 * side + gap * (axes.length - 1));
  const xs = axes.map((_, index) => (axes.length > 1 ? side + ((width - 2 * side) * index) / (axes.length - 1) : width / 2));
  const lowestPlace = Math.min(0, ...axes.at(-1).ticks.map(([place]) => place));
  const lines = svg("g", {});
  const marks = xs.map((x) => svg("rect", { x: x - 7, width: 14, class: "range" }));
  root.setAttribute("width", width);
  root.setAttribute("height", heightOf(lowestPlace) + 26);
  root.replaceChildren(lines);
  for (const [index, axis] of axes.entries()) {
    const x = xs[index];
    root.append(
      svg("path", { d: `M${x},${top}V${bottom}`, stroke: "#5a6472" }),
      svg("text", { x, y: 12, class: "title", "text-anchor": "middle" }, axis.name),
      marks[index],
      ...axis.ticks.map(([place, text]) => tick(x, place, text)),
      axisHandle(root, axis, x, (span) => keep(axis, span)),
    );
  }
  return (trials, colour, chosen) => {
    axes.forEach((axis, index) => showRange(marks[index], keptSpan(axis)));
    lines.replaceChildren(...trialLines(axes, xs, trials, colour, chosen));
  };
}
