// Changes a page into its newer self, and leaves the reader where they were.
//
// Idiomorph keeps each node that is still wanted, and with it the focus and the selection. It knows
// nodes by their ids, so whatever can move has an id that does not depend on its position.

const { Idiomorph } = /** @type {typeof globalThis & typeof import("../vendor/idiomorph")} */ (
  globalThis
);

/** The ids of the sections that the reader has opened or closed. @type {Set<string>} */
const chosen = new Set();
document.addEventListener("click", ({ target }) => {
  const details = target instanceof Element && target.closest("summary")?.closest("details");
  if (details) chosen.add(details.id);
});

/**
 * @param {HTMLElement} main
 * @param {HTMLElement} newMain
 */
export function morphInPlace(main, newMain) {
  const landmarks = landmarksInSight(main);
  Idiomorph.morph(main, newMain, { callbacks: { beforeAttributeUpdated: mayUpdate } });

  // A browser's own anchoring gives up when the one node that it chose is removed.
  const kept = landmarks.find(({ element }) => element.checkVisibility());
  const shift = kept ? kept.element.getBoundingClientRect().top - kept.top : 0;
  // Even a scroll by nothing would end one that the reader has under way.
  if (Math.abs(shift) >= 1) scrollBy(0, shift);
}

/**
 * What was typed stays. A section is never closed for the reader, and is opened for them only if
 * they have not chosen for themselves.
 * @param {string} attribute
 * @param {Element} element
 * @param {"update" | "remove"} change
 */
function mayUpdate(attribute, element, change) {
  if (attribute === "open") return change === "update" && !chosen.has(element.id);
  return !(attribute === "value" && element.matches("input[type=search]"));
}

/**
 * The elements that the reader may be looking at, the likeliest first: what they have selected or
 * focused, and then what is nearest to the middle of the window.
 * @param {HTMLElement} main
 */
function landmarksInSight(main) {
  const selection = getSelection();
  const hasSelection = selection && !selection.isCollapsed;
  const pointedAt = hasSelection ? selection.anchorNode : document.activeElement;
  const holder = pointedAt instanceof Element ? pointedAt : pointedAt?.parentElement;
  const attended = holder?.closest("[id]");

  const middle = innerHeight / 2;
  const inSight = [...main.querySelectorAll("[id]")]
    .filter((element) => element.checkVisibility())
    .map((element) => {
      const { top, bottom, height } = element.getBoundingClientRect();
      // Of two that hold the middle, the smaller is the inner one.
      const distance = Math.max(top - middle, middle - bottom, 0);
      return { element, top, bottom, height, distance };
    })
    .filter(({ top, bottom }) => bottom > 0 && top < innerHeight)
    .sort((one, other) => one.distance - other.distance || one.height - other.height);

  // Whoever has not scrolled is watching the top, where the verdict and new rows appear.
  const others = scrollY === 0 ? [] : inSight.filter(({ element }) => isInnermost(element));
  return [...inSight.filter(({ element }) => element === attended), ...others];
}

/**
 * A section's top says little about what is read far down in it, if it has landmarks of its own.
 * @param {Element} element
 */
function isInnermost(element) {
  return element.matches("details") || !element.querySelector("[id]");
}
