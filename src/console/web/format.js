// Numbers and times, as they are shown.

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const TWO_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} value */
export const number = (value) => (value >= 100 ? WHOLE : value >= 1 ? THREE_DIGITS : TWO_DIGITS).format(value);

/** @param {number} count @param {string} noun */
export const several = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} eachSecond */
export const rate = (eachSecond) => `${number(eachSecond)}/s`;

/** @param {number} share */
export const percent = (share) => `${(share < 0.99 ? TWO_DIGITS : THREE_DIGITS).format(Math.min(share, 1) * 100)}%`;

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "–";
  return seconds < 1 ? `${number(seconds * 1000)} ms` : `${number(seconds)} s`;
}

/** @param {number} seconds */
function roughly(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/** @param {number | string} time */
export function ago(time) {
  const seconds = (Date.now() - new Date(time).getTime()) / 1000;
  if (Math.abs(seconds) < 2) return "just now";
  return seconds > 0 ? `${roughly(seconds)} ago` : `in ${roughly(-seconds)}`;
}

/** @param {number | string} time */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

/** @param {Figures} figures */
export const requests = (figures) => figures.ok + figures.rejected + figures.failed;

/**
 * A waiting caller meets the failure of a queue's attempt too, so the two are not added.
 * @param {Figures} figures
 */
export const failures = (figures) => Math.max(figures.failed, figures.undelivered);

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/** Where an operator's switch or override holds. @param {Reach} holds */
export function reach(holds) {
  return {
    "until-restart": "on this bus, until a restart",
    "every-node": "on every node, also after a restart",
    "this-node": "on this node alone, until the store is back",
  }[holds];
}
