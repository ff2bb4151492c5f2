// How the last reload went, and making another.

import { Refusal, call, get } from "../api.js";
import { h } from "../dom.js";
import { ask, badge, button, card, code, facts, heading, live, notice, table, toast, when } from "../widgets.js";

/** @type {Record<string, string | undefined>} */
const MEANS = {
  start: "The start of the bus",
  signal: "SIGHUP",
  api: "The API or the console",
  watch: "A change to a file",
};

/** @param {string} title @param {string[]} lines */
const listing = (title, lines) =>
  lines.length > 0 && card(title, h("div", { class: "padded" }, h("pre", { tabindex: 0 }, lines.join("\n"))));

/** @param {Visit} visit */
export function reload({ signal }) {
  /** @param {Query} query */
  const again = async (query) => {
    try {
      await call("POST", "reload", query);
      toast("good", "The configuration has been reloaded.");
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 422)) throw error;
      toast("warn", "The files have mistakes, so nothing has changed.");
    }
    await region.refresh();
  };
  /** @param {string} contract */
  const adopt = (contract) => {
    const effect = h("p", {}, `The bus reloads, and from then on publishes and validates by ${contract} as it is now.`);
    return ask("Adopt the changed contract?", effect, "Adopt", () => again({ adopt: contract }));
  };
  const region = live(signal, async () => {
    /** @type {Reload} */
    const last = await get("reload");
    return [
      h(
        "div",
        { class: "card padded" },
        facts([
          ["Last attempt", last.ok ? badge("good", "applied") : badge("bad", "refused")],
          ["When", when(last.at)],
          ["Caused by", MEANS[last.by] ?? last.by],
          ["Configuration in force", `Number ${last.generation}`],
        ]),
      ),
      !last.ok &&
        notice("warn", "The bus goes on with the configuration that it had. Mend the files, and reload again."),
      listing("Errors", last.errors),
      last.needs_restart.length > 0 &&
        notice(
          "warn",
          "Only a restart applies the change to ",
          last.needs_restart.map((key) => [code(key), " "]),
        ),
      last.drifted.length > 0 &&
        card(
          "Contracts that have changed at their back end",
          table(
            last.drifted,
            [
              ["Contract", (own) => own.contract],
              ["Change", (own) => own.change, "wide"],
              ["Actions", (own) => button("Adopt", () => adopt(own.contract)), "actions"],
            ],
            { none: null, key: (own) => own.contract },
          ),
        ),
      listing("Warnings", last.warnings),
    ];
  });
  const about = "The bus reads its files again, and swaps without failing a request. A bad file changes nothing.";
  return [
    heading(
      "Reload",
      about,
      button("Reload now", () => again({}), "primary"),
    ),
    region.element,
  ];
}
