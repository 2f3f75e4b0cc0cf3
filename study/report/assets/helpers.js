// What all of the page's scripts share.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A comparison for `sort`. Missing values go last in either direction. */
function byKey(key, descending) {
  return (one, other) => {
    const [a, b] = [key(one), key(other)];
    if (a === b) return 0;
    if (a === null) return 1;
    if (b === null) return -1;
    const order = a < b ? -1 : 1;
    return descending ? -order : order;
  };
}

/** Mark the one of a table's headings by which it is sorted. */
function markSorted(headings, sorted, descending) {
  for (const heading of headings) heading.ariaSort = null;
  sorted.ariaSort = descending ? "descending" : "ascending";
}

/** A value in a few characters. */
function brief(value, digits = 3) {
  if (value === null) return "–";
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  const short = Number(value.toPrecision(digits));
  return Math.abs(short) < 1e-3 ? short.toExponential() : String(short);
}

/** A function that calls `action` once it has not been called for a while. */
function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
