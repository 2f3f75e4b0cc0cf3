// Names beside the points of a scatter plot, each in the nearest place that is still free.

const LABEL = { characterWidth: 6.4, height: 13.5, shifts: [0, -14, 14, -28, 28, -42, 42, -56, 56, 70, 84, 98] };

/** The size of the area between the axes, in pixels. */
function plotArea({ layout: { margin, width, height } }) {
  return { width: width - margin.l - margin.r, height: height - margin.t - margin.b };
}

/** Each architecture's point: on the axes as `x` and `y`, and in pixels as `left` and `top`. */
function plottedPoints(plot) {
  const { xaxis, yaxis } = plot.layout;
  const area = plotArea(plot);
  const share = (value, { range: [low, high] }) => (value - low) / (high - low);
  return plot.data
    .filter((trace) => trace.meta?.architecture)
    .map((trace) => {
      const x = xaxis.type === "log" ? Math.log10(trace.x[0]) : trace.x[0];
      const y = trace.y[0];
      return { trace, x, y, left: share(x, xaxis) * area.width, top: (1 - share(y, yaxis)) * area.height };
    });
}

function isInside(box, area) {
  const overhang = Math.abs(box.left - area.width / 2) - (area.width - box.width) / 2;
  return overhang < 6 && box.top > -10 && box.top < area.height - 6;
}

function overlap(box, other) {
  const sharesLine = Math.abs(other.top - box.top) < LABEL.height;
  return sharesLine && Math.abs(other.left - box.left) < (other.width + box.width) / 2;
}

/** Plotly annotations that name the points. */
function pointLabels(plot) {
  const area = plotArea(plot);
  const points = plottedPoints(plot);
  const taken = points.map(({ left, top }) => ({ left, top, width: 12 }));
  return points.map(({ trace, x, y, left, top }) => {
    const width = LABEL.characterWidth * trace.meta.architecture.length + 4;
    const beside = width / 2 + 8;
    const boxes = LABEL.shifts.flatMap((down) => {
      return [beside, -beside, 0].map((right) => ({ left: left + right, top: top + down, width }));
    });
    const isFree = (box) => isInside(box, area) && !taken.some((other) => overlap(box, other));
    const box = boxes.find(isFree) ?? boxes[0];
    taken.push(box);
    return {
      x,
      y,
      text: trace.name,
      font: { size: 11 },
      borderpad: 0,
      bgcolor: "rgba(255,255,255,0.8)",
      ax: box.left - left,
      ay: box.top - top,
      arrowcolor: box.top === top ? "rgba(0,0,0,0)" : "#8a919c",
      arrowhead: 0,
      arrowwidth: 0.7,
      standoff: 4,
    };
  });
}
