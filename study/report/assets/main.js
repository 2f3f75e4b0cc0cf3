// The start, and the browser's events that concern the whole page.

/** Tell the style sheet the sizes of what stays in view, so that nothing is put beneath it. */
function measureStickyParts() {
  const { style } = document.documentElement;
  style.setProperty("--bar-height", `${$("#bar").offsetHeight}px`);
  style.setProperty("--name-width", `${$("#board .name").offsetWidth}px`);
}

/** Say so where a table or a figure goes on beyond the edge. */
function markOverflow() {
  for (const box of $$(".scroll")) box.classList.toggle("more", box.scrollWidth > box.clientWidth + 2);
}

function followAddress() {
  readAddress();
  render();
  measureStickyParts();
  markOverflow();
  scrollToSection();
}

document.body.classList.add("loaded");
history.scrollRestoration = "manual";
showProgress();
followAddress();
keepReloading();
document.body.dataset.ready = "";

addEventListener("popstate", followAddress);
addEventListener("scroll", debounced(writeSection, 100));
addEventListener("beforeprint", () => pendingDrawings.forEach((draw) => draw()));

const sizeWatcher = new ResizeObserver(() => requestAnimationFrame(markOverflow));
for (const part of $$(".scroll, .scroll > *")) sizeWatcher.observe(part);

let drawnWidth = innerWidth;
addEventListener(
  "resize",
  debounced(() => {
    if (innerWidth === drawnWidth) return;
    drawnWidth = innerWidth;
    render();
    measureStickyParts();
  }, 150),
);
