// The table: its selected columns, sorting, filtering and downloads. The template writes its cells.
// A group is the columns of one study on one sensor.

const rankedRows = $$("#ranked tr");
const groupHeadings = $$("#board th.group");
const columnHeadings = $$("#board th[data-column]");
let scrolledFor = null;

function placeOf(groupHeading) {
  const [study, sensor] = JSON.parse(groupHeading.dataset.place);
  return { study, sensor };
}

function selectedGroup() {
  const index = groupHeadings.map(placeOf).findIndex(({ study, sensor }) => {
    return study === state.study && sensor === state.sensor;
  });
  return String(index);
}

const visibleHeadings = (group) => columnHeadings.filter((one) => one.dataset.group === group && !one.hidden);

/** The heading of the selected suite, or the group's first score if it has no such column. */
function selectedHeading() {
  const [, ...headings] = visibleHeadings(selectedGroup());
  return headings.find((heading) => heading.dataset.column === state.score) ?? headings[0];
}

function showColumns() {
  for (const cell of $$("#board [data-on-demand]")) cell.hidden = cell.dataset.column !== state.score;
  for (const cell of $$("#board [data-group][colspan]")) cell.colSpan = visibleHeadings(cell.dataset.group).length;
  const { group, column } = selectedHeading().dataset;
  for (const cell of $$("#board [data-group]")) {
    const isSelected = cell.matches(".group") || cell.dataset.column === column;
    cell.classList.toggle("chosen", cell.dataset.group === group && isSelected);
  }
}

function sortName({ dataset: { group, column } }) {
  return group ? `${group}.${column}` : column;
}

/** The reader's order. Without one, the rank, or the selected suite if it is not what ranks. */
function boardOrder() {
  const { column, descending } = readOrder(state.sort ?? "");
  const heading = columnHeadings.find((one) => sortName(one) === column && !one.hidden);
  if (heading) return { heading, descending };
  const [rank, firstScore] = visibleHeadings(selectedGroup());
  if (selectedHeading() === firstScore) return { heading: rank, descending: false };
  return { heading: selectedHeading(), descending: true };
}

function sortBoard() {
  const { heading, descending } = boardOrder();
  const { group, column } = heading.dataset;
  const key = (row) => {
    if (!group) return row.dataset.name;
    const cell = $$(`td[data-group="${group}"]`, row).find((one) => one.dataset.column === column);
    return cell?.dataset.value ? Number(cell.dataset.value) : null;
  };
  markSorted(columnHeadings, heading, descending);
  const sorted = [...rankedRows].sort(byKey(key, descending));
  // Moving a row takes the keyboard's focus away from it, so rows move only if they must.
  if ($$("#ranked tr").some((row, index) => row !== sorted[index])) $("#ranked").append(...sorted);
}

/** On a narrow screen, or with many studies, bring a newly selected column into view. */
function scrollToSelection() {
  const heading = selectedHeading();
  if (heading === scrolledFor) return;
  scrolledFor = heading;
  const frame = $("#leaderboard .frame");
  const room = frame.clientWidth - $("#board .name").offsetWidth;
  const end = heading.offsetLeft + heading.offsetWidth;
  // The view starts at a column's edge, since a cut number would read as another one.
  const first = visibleHeadings(heading.dataset.group).find((one) => end - one.offsetLeft <= room) ?? heading;
  frame.scrollLeft = first.offsetLeft - $("#board .name").offsetWidth;
}

followers.push(() => {
  $("#filter").value = state.filter ?? "";
  for (const row of rankedRows) row.hidden = !isShown(row.dataset.name);
  $("#empty").hidden = rankedRows.some((row) => !row.hidden);
  showColumns();
  sortBoard();
  scrollToSelection();
});

for (const heading of columnHeadings) {
  $("button", heading).addEventListener("click", () => {
    const order = boardOrder();
    const descending = order.heading === heading ? !order.descending : "descending" in heading.dataset;
    state.sort = orderText(sortName(heading), descending);
    sortBoard();
    writeAddress();
  });
}

/** Select an architecture, in another study or on another sensor if the selected one lacks it. */
function showArchitecture(architecture) {
  const places = [{ study: state.study, sensor: state.sensor }, ...groupHeadings.map(placeOf)];
  const place = places.find(({ study, sensor }) => {
    return data.studies[study].rows.some((row) => row.sensor === sensor && row.architecture === architecture);
  });
  choose({ ...place, architecture });
}

for (const row of rankedRows) {
  $("a", row).addEventListener("click", () => showArchitecture(row.dataset.name));
}

$("#filter").addEventListener("input", ({ target: { value } }) => {
  const words = value.toLowerCase().split(/[\s,]+/).filter(Boolean);
  showOnly((name) => !words.length || words.some((word) => name.toLowerCase().includes(word)), value);
});

function saveCsv(name, table) {
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = table.map((cells) => `${cells.map(quoted).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

/** The selected study, sensor and architectures, with the table's order and its visible scores. */
function selectedTable() {
  const { header, isMeasure, rows } = data.csv;
  const visible = visibleHeadings(selectedGroup()).map((heading) => heading.dataset.column);
  const measures = [...visible, state.score].flatMap((name) => [name, `${name}_low`, `${name}_high`]);
  const isKept = (_, index) => !isMeasure[index] || measures.includes(header[index]);
  const ofGroup = rows.filter((row) => String(row.study) === state.study && row.sensor === state.sensor);
  const names = $$("#ranked tr:not([hidden])").map((row) => row.dataset.name);
  const ordered = names.flatMap((name) => ofGroup.filter((row) => row.architecture === name));
  return [header, ...ordered.map((row) => row.cells)].map((cells) => cells.filter(isKept));
}

$("#download").addEventListener("click", () => saveCsv("selection.csv", selectedTable()));
$("#download-all").addEventListener("click", () => {
  saveCsv("leaderboard.csv", [data.csv.header, ...data.csv.rows.map((row) => row.cells)]);
});
