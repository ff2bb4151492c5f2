// Live messages, as each step saw them.

import { call, get } from "../api.js";
import { h, patch, replace } from "../dom.js";
import { explain, number } from "../format.js";
import { passageFilter, passageView } from "../passage.js";
import { badge, card, empty, faint, form, heading, submit } from "../widgets.js";

const MOST = 200;

/**
 * Opens a tap, and hands on what it catches until the signal.
 * @param {Query} filter @param {AbortSignal} signal @param {(passages: Passage[], skipped: number) => void} caught
 */
async function watch(filter, signal, caught) {
  const resource = `tap/${(await call("POST", "tap", filter)).tap}`;
  try {
    caught([], 0);
    for (;;) {
      const { passages, skipped } = await call("GET", resource, {}, { signal });
      caught(passages, skipped);
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  } finally {
    // A tap that is not closed lapses by itself.
    call("DELETE", resource, {}, { keepalive: true }).catch(() => {});
  }
}

/** @param {Visit} visit */
export async function tap({ signal, query }) {
  const filter = passageFilter(await get("services"), query);
  const [toggle, status, list] = [
    submit("Start"),
    h("div", { class: "row" }),
    h("div", {}, empty("Start the tap to see messages. It costs nothing until then.")),
  ];
  /** @type {AbortController | null} */
  let running = null;

  async function start() {
    const own = (running = new AbortController());
    let [waiting, missed] = [/** @type {Passage[]} */ ([]), 0];
    toggle.textContent = "Stop";
    replace(list, empty("Waiting for a message…"));
    await watch(filter.query(), AbortSignal.any([signal, own.signal]), (passages, skipped) => {
      waiting = [...waiting, ...passages];
      missed += skipped + waiting.splice(0, waiting.length - MOST).length;
      // The list stands still while someone reads in it.
      const isHeld = list.querySelector(".passage[open]") !== null;
      for (const passage of isHeld ? [] : waiting.splice(0)) {
        list.querySelector(":scope > .empty")?.remove();
        list.prepend(passageView(passage, async () => passage));
      }
      [...list.children].slice(MOST).forEach((old) => old.remove());
      patch(status, [
        missed > 0 && faint(`${number(missed)} skipped`),
        isHeld ? badge("warn", `${number(waiting.length)} new, held while one is open`) : badge("good", "live"),
      ]);
    }).catch((error) => {
      if (own !== running) return;
      stop();
      patch(status, h("span", { class: "bad", role: "alert" }, explain(error)));
    });
  }

  function stop() {
    running?.abort();
    [running, toggle.textContent] = [null, "Start"];
    patch(status, badge("plain", "stopped"));
  }

  return [
    heading("Tap", "Live messages as each step saw them, with credentials and configured fields masked."),
    form(() => void (running ? stop() : start()), filter.fields, toggle),
    card("Messages", list, status),
  ];
}
