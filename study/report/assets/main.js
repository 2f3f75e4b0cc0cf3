select();
document.body.dataset.ready = "";

// Say so where a table or a figure goes on beyond the edge.
const overflow = new ResizeObserver(() => {
  for (const box of $$(".scroll")) box.classList.toggle("more", box.scrollWidth > box.clientWidth + 2);
});
for (const part of $$(".scroll, .scroll > *")) overflow.observe(part);

let pageWidth = innerWidth;
let resizing;
addEventListener("resize", () => {
  if (innerWidth === pageWidth) return;
  pageWidth = innerWidth;
  clearTimeout(resizing);
  resizing = setTimeout(select, 150);
});
addEventListener("beforeprint", () => pending.forEach((draw) => draw()));

// A running study rewrites this file. Reload it once the reader has been still for a while, unless
// it is so old that the study must have been killed.
if (data.running && Date.now() / 1000 - data.built < 3600) {
  let reloading;
  const wait = () => {
    clearTimeout(reloading);
    reloading = setTimeout(() => location.reload(), 30_000);
  };
  for (const kind of ["pointermove", "pointerdown", "keydown", "scroll"]) addEventListener(kind, wait);
  wait();
}
