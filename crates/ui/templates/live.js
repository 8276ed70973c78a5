// Asks once a second whether the page has changed, and says truly whether it is being updated.

import { morphInPlace } from "./morph.js";

const LEAST_PAUSE_MILLISECONDS = 1000;
/** An answer that takes longer than this leaves the page out of date. */
const PATIENCE_MILLISECONDS = 5000;
const LIVE = "● live";

/**
 * Brings the page up to date.
 * @returns {Promise<string>} What the indicator is to say.
 */
async function refresh() {
  const main = document.querySelector("main");
  if (!main || document.hidden) return "! Paused while this tab is hidden";

  const headers = { "If-None-Match": main.dataset.stamp ?? "" };
  const response = await fetch(location.href, { headers });
  if (response.status === 304) return LIVE;
  if (response.status === 403) {
    return "! Refused: the dashboard was started again. Open the address that it printed.";
  }

  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const newMain = page.querySelector("main");
  if (!response.ok || !newMain) {
    const cause = page.getElementById("problem")?.textContent ?? `error ${response.status}`;
    // A page that shows this very problem need not say it twice.
    const isShown = cause === document.getElementById("problem")?.textContent;
    return isShown ? "" : `! Not updated: ${cause}`;
  }
  morphInPlace(main, newMain);
  document.title = page.title;
  return LIVE;
}

/** @param {string} words */
function indicate(words) {
  const indicator = document.getElementById("connection");
  // A screen reader announces each change, even to the same words.
  if (!indicator || indicator.textContent === words) return;
  indicator.textContent = words;
  indicator.classList.toggle("stale", words.startsWith("!"));
}

async function watch() {
  const began = performance.now();
  const lateness = setTimeout(indicate, PATIENCE_MILLISECONDS, "! Waiting for the dashboard");
  indicate(await refresh().catch(() => "! Not updated: the dashboard has stopped."));
  clearTimeout(lateness);

  // A page that is slow to build is asked for less often, to leave the machine to the run.
  const took = Math.min(performance.now() - began, PATIENCE_MILLISECONDS);
  setTimeout(watch, Math.max(LEAST_PAUSE_MILLISECONDS, took));
}

await watch();
