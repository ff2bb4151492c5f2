// The offers of the bus or of one federation, and which of them an inquiry would find.

import { call, get } from "../api.js";
import { h, replace } from "../dom.js";
import { duration, number, percent } from "../format.js";
import {
  aside,
  ask,
  badge,
  button,
  card,
  code,
  faint,
  field,
  form,
  live,
  options,
  pager,
  state,
  submit,
  table,
  textInput,
  when,
} from "../widgets.js";

const PAGE = 50;

/** @param {Record<string, unknown>} all @param {string} sign */
export const properties = (all, sign) =>
  Object.entries(all).map(([name, value]) => h("span", { class: "chip" }, faint(`${name}${sign}`), String(value)));

/** @param {AbortSignal} signal @param {string} base @param {string[]} types */
export function offers(signal, base, types) {
  /** @type {string[]} */
  const cursors = [];
  const restart = () => {
    cursors.length = 0;
    list.refresh();
  };
  const type = h("select", { "aria-label": "Type", onchange: restart }, options([["", "All types"], ...types]));
  const from = h("input", {
    type: "search",
    placeholder: "Names after…",
    "aria-label": "Names after",
    oninput: restart,
  });
  /** @param {Offer} offer */
  const withdraw = ({ name }) => {
    const work = () => call("DELETE", `${base}offers/${encodeURIComponent(name)}`).then(list.refresh);
    return ask(
      `Withdraw ${name}?`,
      h("p", {}, "It gets no more requests, unless its provider exports it again."),
      "Withdraw",
      work,
    );
  };
  const list = live(signal, async () => {
    /** @type {{ offers: Offer[], after: string | null }} */
    const page = await get(`${base}offers`, {
      type: type.value,
      limit: PAGE,
      after: cursors.at(-1) ?? from.value.trim(),
    });
    return h(
      "div",
      {},
      table(
        page.offers,
        [
          [
            "Offer",
            (own) => [
              h("strong", {}, own.name),
              " ",
              !own.healthy && badge("bad", "down"),
              aside(own.bridge ? `a bridge to ${own.bridge}` : own.url),
            ],
          ],
          ["Type", (own) => [own.type, own.member && aside(`from ${own.member}`)]],
          ["Properties", (own) => properties(own.properties, " = "), "wide"],
          ["Chosen", (own) => number(own.bindings), "figure"],
          ["Latency", (own) => duration(own.latency || null), "figure"],
          ["Errors", (own) => percent(own.error_rate), "figure"],
          [
            "Actions",
            (own) =>
              own.configured
                ? faint("in the file")
                : [
                    own.until && faint("ends ", when(own.until), " "),
                    button("Withdraw", () => withdraw(own), "danger"),
                  ],
            "actions",
          ],
        ],
        { none: "There is no such offer.", key: (own) => own.name },
      ),
      pager(cursors, page.after, list.refresh),
    );
  });
  return card("Offers", list.element, from, type);
}

/** @param {string} base @param {string[]} types */
export function inquiry(base, types) {
  const [type, where, by] = [h("select", {}, options(types)), textInput("$price < 10"), textInput("$price")];
  const result = h("div");
  const explain = async () => {
    const ranking = by.value.trim() ? { choose: "best", by: by.value } : {};
    const body = JSON.stringify({ type: type.value, where: where.value.trim() || undefined, ...ranking });
    /** @type {{ offers: Verdict[] }} */
    const { offers } = await call("POST", `${base}explain`, {}, { body });
    const rank = (/** @type {Verdict} */ own) => ["wins", "could win", "loses", "unfit"].indexOf(own.verdict);
    replace(
      result,
      table(
        offers.sort((one, other) => rank(one) - rank(other)).slice(0, PAGE),
        [
          ["Offer", (own) => code(own.name)],
          ["Verdict", (own) => state(own.verdict)],
          ["Score", (own) => own.score ?? "–", "figure"],
          ["Why", (own) => own.why, "wide"],
        ],
        { none: "The type has no offer.", more: Math.max(0, offers.length - PAGE) },
      ),
    );
  };
  const fields = form(
    explain,
    field("Type", type),
    field("Where", where, "grow"),
    field("The lowest of", by),
    submit("Explain"),
  );
  return card("Which offer would win?", [h("div", { class: "padded" }, fields), result]);
}
