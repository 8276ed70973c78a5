// Asks once a second whether the page has changed, and swaps it in as the reader left it.

async function refresh() {
  const main = document.querySelector("main");
  const isBusy = document.activeElement instanceof HTMLInputElement || !getSelection()?.isCollapsed;
  if (!main || document.hidden || isBusy) return;
  const response = await fetch(location.href, { headers: { "If-None-Match": main.dataset.stamp ?? "" } });
  if (response.status !== 200) return;

  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const details of page.querySelectorAll("details")) {
    details.open = chosen.get(details.id) ?? details.open;
  }
  const focusable = () => [...document.querySelectorAll("a, summary, button")];
  const focus = focusable().findIndex((element) => element === document.activeElement);
  main.replaceWith(page.querySelector("main") ?? main);
  document.title = page.title;
  const focused = focusable()[focus];
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/** What the reader has opened or closed. @type {Map<string, boolean>} */
const chosen = new Map();
document.addEventListener("click", ({ target }) => {
  const details = target instanceof Element && target.closest("summary")?.closest("details");
  if (details && details.id) chosen.set(details.id, !details.open);
});

async function watch() {
  const word = await refresh().then(
    () => "● live",
    () => "! the dashboard has stopped",
  );
  const connection = document.getElementById("connection");
  if (connection && connection.textContent !== word) connection.textContent = word;
  setTimeout(watch, 1000);
}

await watch();
