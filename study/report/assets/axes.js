// The axes of the parallel coordinates. A place on one is a share of its height, from 0 to 1.
//
// A range is two of the axis's values, not places, so it keeps its meaning when later trials
// stretch the axis. An axis has:
//   at(trial)       the trial's place
//   ticks           pairs of a place and its text
//   span(range)     the two places between which a range lies
//   range(span)     the reverse, or null if nothing lies between the places
//   step            how far a key moves a range, and `window`, how wide that range is

const FAILED_PLACE = -0.2;
const MOST_TICKS = 12;

/** An end of a range that is null is open. */
function numericAxis(name, read, low, high, log) {
  const [scale, unscale] = log && low > 0 ? [Math.log, Math.exp] : [Number, Number];
  const extent = scale(high) - scale(low);
  const place = (value) => (extent ? (scale(value) - scale(low)) / extent : 0.5);
  const valueAt = (share) => Number(unscale(scale(low) + share * extent).toPrecision(6));
  return {
    name,
    at: (trial) => place(read(trial)),
    ticks: [...new Set([low, high])].map((value) => [place(value), brief(value)]),
    span: ([from, to]) => [from === null ? 0 : place(from), to === null ? 1 : place(to)],
    range: ([from, to]) => [from <= 0 ? null : valueAt(from), to >= 1 ? null : valueAt(to)],
    step: 0.125,
    window: 0.25,
  };
}

function choiceAxis(name, read, choices) {
  const step = 1 / (choices.length - 1);
  const place = (choice) => choices.indexOf(choice) * step;
  return {
    name,
    at: (trial) => place(read(trial)),
    ticks: choices.slice(0, MOST_TICKS).map((choice) => [place(choice), brief(choice)]),
    span: (range) => range.map(place),
    range: ([from, to]) => {
      const inside = choices.filter((choice) => isBetween(place(choice), [from, to]));
      return inside.length ? [inside[0], inside.at(-1)] : null;
    },
    step,
    window: 0,
  };
}

function distinctValues(trials, read) {
  return [...new Set(trials.map(read))].sort(byKey((value) => value, false));
}

/** Trials without a score end below the axis, where no score is. */
function scoreAxis(trials) {
  const scores = distinctValues(trials, (trial) => trial.score).filter((score) => score !== null);
  const axis = numericAxis("score, %", (trial) => trial.score, scores[0] ?? 0, scores.at(-1) ?? 100, false);
  const placeOfScore = axis.at;
  axis.at = (trial) => (trial.score === null ? FAILED_PLACE : placeOfScore(trial));
  if (trials.some((trial) => trial.failed)) axis.ticks.push([FAILED_PLACE, "failed"]);
  return axis;
}

/** An axis for each setting that varies, and last the score's. */
function parallelAxes({ settings, trials }) {
  const axes = [];
  for (const [index, { name, log }] of settings.entries()) {
    const read = (trial) => trial.values[index];
    const values = distinctValues(trials, read);
    if (values.length < 2) continue;
    const isNumeric = values.every((value) => typeof value === "number");
    axes.push(isNumeric ? numericAxis(name, read, values[0], values.at(-1), log) : choiceAxis(name, read, values));
  }
  return [...axes, scoreAxis(trials)];
}

function isBetween(place, [from, to]) {
  return from - 1e-6 <= place && place <= to + 1e-6;
}

/** The places between which the reader keeps trials on this axis, if any. */
function keptSpan(axis) {
  return Object.hasOwn(state.ranges, axis.name) ? axis.span(state.ranges[axis.name]) : null;
}

function inRanges(axes, trial) {
  return axes.every((axis) => !keptSpan(axis) || isBetween(axis.at(trial), keptSpan(axis)));
}
