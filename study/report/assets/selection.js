// The selection that the whole page follows, and the bar at the top that changes it.

/** The functions that bring a part of the page in line with the `state`. */
const followers = [];

const isShown = (architecture) => !state.hide.includes(architecture);
const study = () => data.studies[state.study];
const rowsOnSensor = () => study().rows.filter((row) => row.sensor === state.sensor);

/** Keep a menu's choice if it is among the options, and take the first one if not. */
function settleMenu(name) {
  const menu = $(`#${name}`);
  const values = [...menu.options].map((option) => option.value);
  if (!values.includes(state[name])) state[name] = values[0] ?? "";
  menu.value = state[name];
  menu.disabled = !values.length;
}

function fillMenu(name, options) {
  $(`#${name}`).replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  settleMenu(name);
}

function showMenus() {
  settleMenu("study");
  settleMenu("cost");
  fillMenu("sensor", study().sensors.map((sensor) => [sensor, sensor]));
  fillMenu("score", study().scores);
  const architectures = rowsOnSensor().map((row) => row.architecture).filter(isShown);
  fillMenu("architecture", architectures.map((name) => [name, name]));
  for (const name of ["score", "architecture"]) $(`#${name}`).closest("label").hidden = !state[name];

  const boxes = $$("#picker input");
  for (const box of boxes) box.checked = isShown(box.value);
  $("#count").textContent = `${boxes.filter((box) => box.checked).length}/${boxes.length}`;
}

function render() {
  showMenus();
  for (const part of $$("[data-study], [data-sensor]")) {
    part.hidden = MENUS.some((name) => name in part.dataset && part.dataset[name] !== state[name]);
  }
  for (const details of $$("main details")) details.open = state.open.includes(details.id);
  for (const follow of followers) follow();
}

/** Change the state, the page and the address together. */
function choose(changes) {
  const subject = () => [state.study, state.sensor, state.architecture].join("\n");
  const before = subject();
  Object.assign(state, changes);
  showMenus();
  // What was chosen among one architecture's trials means nothing for another's.
  if (subject() !== before) Object.assign(state, { trial: null, trialSort: null, ranges: {} });
  render();
  writeAddress();
}

function showOnly(isWanted, filter = null) {
  const hide = data.architectures.map(({ name }) => name).filter((name) => !isWanted(name));
  choose({ hide, filter });
}

for (const name of MENUS) {
  $(`#${name}`).addEventListener("change", (event) => {
    // The table is sorted afresh by the columns that were just selected.
    const sort = ["study", "sensor", "score"].includes(name) ? null : state.sort;
    choose({ [name]: event.target.value, sort });
  });
}

for (const details of $$("main details")) {
  details.addEventListener("toggle", () => {
    if (details.open === state.open.includes(details.id)) return;
    state.open = $$("main details[open]").map(({ id }) => id);
    writeAddress();
  });
}

$("#all").addEventListener("click", () => showOnly(() => true));
$("#none").addEventListener("click", () => showOnly(() => false));
$("#picker").addEventListener("change", () => {
  const ticked = $$("#picker input:checked").map((box) => box.value);
  showOnly((name) => ticked.includes(name));
});
$("#picker").addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  $("#picker").open = false;
  $("#picker summary").focus();
});
for (const kind of ["click", "focusin"]) {
  document.addEventListener(kind, (event) => {
    if (!event.target.closest("#picker")) $("#picker").open = false;
  });
}
