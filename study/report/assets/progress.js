// How recent an unfinished study's results are, and the reload that fetches newer ones.
// A file cannot know whether its study is still alive, so it goes by its own age.

const RELOAD_SECONDS = 30;
const STALE_RELOAD_SECONDS = 300;

const isRunning = ({ state }) => state === "running";
const isStale = ({ longestSilence }) => Date.now() / 1000 - data.built > longestSilence;

function localTime(seconds) {
  return new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

function progressText(one) {
  const last = one.lastResult ? `The last result came at ${localTime(one.lastResult)}.` : "No result has come.";
  if (!isRunning(one)) return `The study has stopped. ${last} The command that started it resumes it.`;
  if (isStale(one)) {
    return (
      `This page has not changed since ${localTime(data.built)}, so the study may have stopped. ` +
      `${last} To find out, run python -m study.report on its folder.`
    );
  }
  const news = one.lastResult ? last : "The first result is still to come.";
  return `The study was running at ${localTime(data.built)}. ${news} This page reloads itself.`;
}

function showProgress() {
  for (const note of $$("[data-progress]")) note.textContent = progressText(data.studies[note.dataset.progress]);
}

/** A running study rewrites this file. Reload it once the reader has been still for a while. */
function keepReloading() {
  const running = data.studies.filter(isRunning);
  if (!running.length) return;
  const seconds = running.every(isStale) ? STALE_RELOAD_SECONDS : RELOAD_SECONDS;
  const postpone = debounced(() => location.reload(), 1000 * seconds);
  for (const kind of ["pointermove", "pointerdown", "keydown", "scroll"]) {
    addEventListener(kind, postpone, { capture: true });
  }
  postpone();
  setInterval(showProgress, 10_000);
}
