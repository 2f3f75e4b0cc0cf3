// The table: sorting, filtering and download. Its cells are written by the template.

const rankedRows = $$("#ranked tr");
let sortedFor = null;

/** Order by a key. Missing values go last in either direction. */
function byKey(key, descending) {
  return (one, other) => {
    const [a, b] = [key(one), key(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    return ((a > b) - (a < b)) * (descending ? -1 : 1);
  };
}

function sortBoard(heading, descending) {
  const { group, column } = heading.dataset;
  const key = (row) => {
    if (column === "name") return row.dataset.name;
    const value = $(`[data-group="${group}"][data-column="${column}"]`, row)?.dataset.value;
    return value ? Number(value) : null;
  };
  for (const other of $$("#board th[aria-sort]")) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  $("#ranked").append(...[...rankedRows].sort(byKey(key, descending)));
}

followers.push(() => {
  for (const row of rankedRows) row.hidden = !isShown(row.dataset.name);
  $("#empty").hidden = rankedRows.some((row) => !row.hidden);
  const rank = $$("#board th[data-of]").find((heading) => {
    const [index, sensor] = JSON.parse(heading.dataset.of);
    return index === state.study && sensor === state.sensor;
  });
  for (const cell of $$("#board [data-group]")) {
    const { group, column = state.score } = cell.dataset;
    cell.classList.toggle("chosen", group === rank?.dataset.group && column === state.score);
  }
  if (rank && rank !== sortedFor) {
    sortBoard(rank, false);
    // On a narrow screen, or with many studies, bring the chosen columns into view.
    const frame = $("#leaderboard .frame");
    frame.scrollLeft = rank.offsetLeft - $("#board .name").offsetWidth;
  }
  sortedFor = rank;
});

for (const heading of $$("#board th[data-column]")) {
  $("button", heading).addEventListener("click", () => {
    const first = "descending" in heading.dataset;
    sortBoard(heading, heading.ariaSort ? heading.ariaSort === "ascending" : first);
  });
}

for (const row of rankedRows) {
  $("a", row).addEventListener("click", () => choose({ architecture: row.dataset.name }));
}

$("#filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
  showOnly((name) => !words.length || words.some((word) => name.toLowerCase().includes(word)));
});

$("#download").addEventListener("click", () => {
  const lines = new Map(data.csv.rows);
  const rows = $$("#ranked tr:not([hidden])").map((row) => lines.get(row.dataset.name));
  const href = URL.createObjectURL(new Blob([data.csv.header, ...rows], { type: "text/csv" }));
  element("a", { href, download: "leaderboard.csv" }).click();
});
