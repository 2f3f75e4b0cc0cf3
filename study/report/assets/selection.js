// The one selection that the whole page follows. It is kept in the address, so that a link or a
// reload shows the same view.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const CHOICES = ["study", "sensor", "score", "cost", "architecture"];
const query = new URLSearchParams(location.search);
const state = Object.fromEntries(CHOICES.map((name) => [name, query.get(name)]));
const hidden = new Set(query.getAll("hide"));
const followers = [];

const isShown = (name) => !hidden.has(name);
const study = () => data.studies[state.study];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Give a menu its options, and keep the choice if it is still among them. */
function offer(name, options) {
  const menu = $(`#${name}`);
  if (options) menu.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  const values = [...menu.options].map((option) => option.value);
  if (!values.includes(state[name])) state[name] = values[0] ?? null;
  menu.value = state[name];
  menu.disabled = !values.length;
}

function select(changes = {}) {
  Object.assign(state, changes);
  offer("study");
  offer("cost");
  offer("sensor", study().sensors.map((sensor) => [sensor, sensor]));
  offer("score", study().scores);
  const entries = study().entries.filter((e) => e.sensor === state.sensor && isShown(e.architecture));
  offer("architecture", entries.map((entry) => [entry.architecture, entry.architecture]));

  const boxes = $$("#picker input");
  for (const box of boxes) box.checked = isShown(box.value);
  $("#count").textContent = `${boxes.filter((box) => box.checked).length}/${boxes.length}`;
  for (const part of $$("[data-study], [data-sensor]")) {
    part.hidden = CHOICES.some((name) => name in part.dataset && part.dataset[name] !== state[name]);
  }
  for (const follow of followers) follow();
}

function choose(changes) {
  select(changes);
  const chosen = CHOICES.filter((name) => state[name] !== null).map((name) => [name, state[name]]);
  const address = new URLSearchParams([...chosen, ...[...hidden].map((name) => ["hide", name])]);
  history.replaceState(null, "", `?${address}`);
}

function showOnly(wanted) {
  hidden.clear();
  for (const { name } of data.architectures) if (!wanted(name)) hidden.add(name);
  choose();
}

function pick(wanted) {
  $("#filter").value = "";
  showOnly(wanted);
}

for (const name of CHOICES) {
  $(`#${name}`).addEventListener("change", (event) => choose({ [name]: event.target.value }));
}
$("#all").addEventListener("click", () => pick(() => true));
$("#none").addEventListener("click", () => pick(() => false));
$("#picker").addEventListener("change", () => {
  const ticked = $$("#picker input:checked").map((box) => box.value);
  pick((name) => ticked.includes(name));
});
$("#picker").addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  $("#picker").open = false;
  $("#picker summary").focus();
});
document.addEventListener("click", (event) => {
  if (!event.target.closest("#picker")) $("#picker").open = false;
});
