// The parts that pages are made of.

import { search } from "./api.js";
import { h, patch } from "./dom.js";
import { ago, explain, number } from "./format.js";

/** @param {string} page @param {Query} query */
export const address = (page, query = {}) => `#/${page}${search(query)}`;

/** @param {Child} text @param {string} page @param {Query} query */
export const link = (text, page, query = {}) => h("a", { href: address(page, query) }, text);

/** @param {Child} text @param {string} page @param {Query} query */
export const linkButton = (text, page, query = {}) => h("a", { class: "button", href: address(page, query) }, text);

/** @param {Tone} tone @param {Child} text */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @param {Child} text */
export const code = (text) => h("code", {}, text);

/** @param {Child[]} text */
export const faint = (...text) => h("span", { class: "faint" }, text);

/**
 * A second line in a cell.
 * @param {Child[]} text
 */
export const aside = (...text) => h("div", { class: "aside" }, text);

/** @param {number | string} time */
export const when = (time) => h("time", { title: new Date(time).toLocaleString("en-GB") }, ago(time));

/** @param {Child[]} text */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @param {Tone} tone @param {Child[]} text */
export const notice = (tone, ...text) => h("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, text);

/** @param {Child[]} items */
export const row = (...items) => h("div", { class: "row" }, items);

/** @param {Child} title @param {Child} about @param {Child[]} controls */
export function heading(title, about, ...controls) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", {}, about)),
    row(controls),
  );
}

/** @param {Child} title @param {Child} content @param {Child[]} controls */
export function card(title, content, ...controls) {
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), row(controls)), content);
}

/** @param {[string, Child][]} pairs those without a value are left out */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value !== null && value !== undefined && value !== false);
  return h(
    "dl",
    { class: "facts" },
    given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @type {Record<string, Tone | undefined>} */
const TONES = {
  success: "good",
  delivered: "good",
  calm: "good",
  wins: "good",
  member: "good",
  completed: "good",
  running: "info",
  compensating: "info",
  compensated: "warn",
  cancelled: "warn",
  stopped: "bad",
  accepted: "info",
  pending: "info",
  sending: "info",
  "could win": "info",
  rejected: "warn",
  expired: "warn",
  "in-doubt": "warn",
  recovering: "warn",
  expelled: "warn",
  fault: "bad",
  error: "bad",
  failed: "bad",
  dead: "bad",
  firing: "bad",
};

/** @param {string} name of a state or an outcome */
export const state = (name) => badge(TONES[name] ?? "plain", name);

/**
 * @template T
 * @param {T[]} rows
 * @param {[title: string, cell: (row: T) => Child, kind?: "figure" | "actions" | "wide"][]} columns
 * @param {{ none: Child, key?: (row: T) => string, more?: number }} options
 */
export function table(rows, columns, { none, key, more }) {
  if (!rows.length) return empty(none);
  const head = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, h("span", {}, title)));
  const body = rows.map((own) => {
    const cells = columns.map(([title, cell, kind]) => h("td", { class: kind, "data-title": title }, cell(own)));
    return h("tr", { "data-key": key?.(own) }, cells);
  });
  const rest = more ? h("p", { class: "more" }, `${number(more)} more are not shown.`) : null;
  return [h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)), rest];
}

/** @param {string} label @param {HTMLElement} input @param {string} [kind] */
export const field = (label, input, kind = "") => h("label", { class: `field ${kind}` }, h("span", {}, label), input);

/** @param {string} placeholder @param {string} value */
export const textInput = (placeholder, value = "") =>
  h("input", { placeholder, value, spellcheck: "false", autocomplete: "off" });

/** @param {(string | [value: string, text: string])[]} choices @param {string} [chosen] */
export function options(choices, chosen) {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  return pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
}

/** @param {string} label @param {() => unknown} changed */
export function finder(label, changed) {
  return h("input", { type: "search", placeholder: label, "aria-label": label, oninput: changed });
}

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {Tone} tone @param {string} text */
export function toast(tone, text) {
  const shown = h("div", { class: `notice ${tone}` }, text);
  toasts.append(shown);
  setTimeout(() => shown.remove(), tone === "bad" ? 15000 : 5000);
}

/**
 * Makes a handler that runs one `work` at a time, and tells of its failure.
 * @param {() => unknown} work
 */
function once(work) {
  let isBusy = false;
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await work();
    } catch (error) {
      toast("bad", explain(error));
    }
    isBusy = false;
  };
}

/** @param {Child} text @param {() => unknown} work @param {"primary" | "danger" | ""} kind */
export const button = (text, work, kind = "") =>
  h("button", { type: "button", class: kind, onclick: once(work) }, text);

/** @param {Child} text */
export const submit = (text) => h("button", { class: "primary" }, text);

/** @param {() => unknown} work @param {Child[]} fields */
export const form = (work, ...fields) => h("form", { class: "form", onsubmit: once(work) }, fields);

/**
 * Asks before a change, and makes it. If the bus refuses, the dialog stays to say why.
 * @param {string} title @param {Child} content @param {string} verb @param {() => unknown} work
 * @returns {Promise<void>} once it is closed
 */
export function ask(title, content, verb, work) {
  const problem = h("div");
  const act = async () => {
    try {
      await work();
      dialog.close();
    } catch (error) {
      patch(problem, notice("bad", explain(error)));
    }
  };
  const buttons = row(
    button("Cancel", () => dialog.close()),
    submit(verb),
  );
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("form", { onsubmit: once(act) }, h("h2", {}, title), content, problem, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.remove())));
}

/**
 * A region that is drawn afresh every two seconds while it can be seen, or less often if that takes the bus long.
 * After a failure it keeps what it had, under a notice.
 * @param {AbortSignal} signal @param {() => Promise<Child>} draw
 */
export function live(signal, draw) {
  const [problem, content] = [h("div", { class: "stack" }), h("div", { class: "stack" }, empty("Loading…"))];
  let [timer, turn] = [0, 0];
  async function refresh() {
    const [own, started] = [++turn, performance.now()];
    clearTimeout(timer);
    if (signal.aborted) return;
    const result = await draw().then(
      (drawn) => ({ drawn }),
      (/** @type {unknown} */ error) => ({ error }),
    );
    if (own !== turn) return;
    patch(problem, "error" in result && notice("bad", explain(result.error), " What is shown may be out of date."));
    if ("drawn" in result) patch(content, result.drawn);
    timer = setTimeout(
      () => document.hidden || refresh(),
      Math.min(15000, Math.max(2000, 10 * (performance.now() - started))),
    );
  }
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  queueMicrotask(refresh);
  return { element: h("div", { class: "stack" }, problem, content), refresh };
}

/**
 * Buttons for a list that the bus gives a page at a time.
 * @template C
 * @param {C[]} cursors of the pages that were turned, which it changes
 * @param {C | null} next @param {() => unknown} refresh
 */
export function pager(cursors, next, refresh) {
  const turn = (/** @type {string} */ text, /** @type {() => unknown} */ move) =>
    button(text, () => (move(), refresh()));
  const buttons = [
    cursors.length > 0 && turn("Previous", () => cursors.pop()),
    next !== null && turn("Next", () => cursors.push(next)),
  ];
  return buttons.some(Boolean) && h("div", { class: "row more" }, `Page ${cursors.length + 1}`, buttons);
}
