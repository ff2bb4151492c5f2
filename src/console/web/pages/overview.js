// The first page: what is wrong, and how all the operations are doing.

import { get } from "../api.js";
import { charts, minutes, spanChooser } from "../chart.js";
import { h, patch } from "../dom.js";
import { duration, failures, number, rate, requests } from "../format.js";
import { aside, card, code, faint, finder, heading, link, live, table, when } from "../widgets.js";
import { attention } from "./attention.js";

/** @param {Activity} activity @param {boolean} isFiltered */
function operations({ operations, seconds, more }, isFiltered) {
  /** @param {number} count @param {Tone} tone */
  const count = (count, tone) => (count ? h("strong", { class: tone }, number(count)) : faint("0"));
  return table(
    operations,
    [
      ["Operation", ({ service, operation }) => [link(operation, "operation", { service, operation }), aside(service)]],
      ["Rate", ({ figures }) => rate(requests(figures) / seconds), "figure"],
      ["Failed", ({ figures }) => count(failures(figures), "bad"), "figure"],
      ["Rejected", ({ figures }) => count(figures.rejected, "warn"), "figure"],
      ["Mean", ({ figures }) => duration(figures.mean), "figure"],
      ["95%", ({ figures }) => duration(figures.p95), "figure"],
      [
        "Latest cause",
        ({ causes: [last] }) => last && [code(last.code), " ", faint(when(last.last)), aside(last.cause)],
        "wide",
      ],
    ],
    {
      none: isFiltered
        ? "No operation with such a name has had a request."
        : ["No request has come yet. ", link("Send one", "send"), "."],
      key: (row) => `${row.service} ${row.operation}`,
      more,
    },
  );
}

/** @param {Visit} visit */
export function overview({ signal, query }) {
  const [find, drawings] = [finder("Find an operation", () => list.refresh()), h("div")];
  const troubles = live(signal, attention);
  const list = live(signal, async () => {
    /** @type {Activity} */
    const activity = await get("activity", { minutes: minutes(), service: query.service, find: find.value });
    patch(drawings, charts(activity));
    return operations(activity, find.value !== "");
  });
  const span = spanChooser(() => [troubles, list].forEach((region) => region.refresh()));
  return [
    query.service
      ? heading(query.service, [link("Overview", "overview"), " of one service"], span)
      : [heading("Overview", "The worst comes first.", span), troubles.element],
    drawings,
    card("Operations", list.element, find),
  ];
}
