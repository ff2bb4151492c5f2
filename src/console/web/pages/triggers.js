// Each trigger against its threshold, which can be overridden here.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { reach } from "../format.js";
import {
  aside,
  ask,
  badge,
  button,
  card,
  code,
  field,
  heading,
  live,
  state,
  table,
  textInput,
  when,
} from "../widgets.js";

const EXAMPLES = { rate: "10/s or 500/h", latency: "250ms or 5s", errors: "20%", depth: "1000" };

/** @param {Trigger} trigger @param {() => unknown} refresh */
function change({ service, name, measure, threshold, overrides, holds }, refresh) {
  const input = textInput("", threshold);
  const content = [
    field(`Threshold for ${measure}, such as ${EXAMPLES[measure]}`, input),
    h(
      "p",
      { class: "faint" },
      `It overrides the file's ${overrides ?? threshold} ${reach(holds)}. It ends when the file's threshold is changed.`,
    ),
  ];
  const save = () => call("PUT", "triggers", { service, trigger: name, threshold: input.value }).then(refresh);
  return ask(`Change the trigger ${name}`, content, "Override", save);
}

/** @param {Visit} visit */
export function triggers({ signal }) {
  const region = live(signal, async () => {
    /** @type {Trigger[]} */
    const all = await get("triggers");
    const revert = (/** @type {Trigger} */ own) =>
      call("DELETE", "triggers", { service: own.service, trigger: own.name }).then(region.refresh);
    return card(
      "All triggers",
      table(
        all,
        [
          ["Trigger", (own) => [h("strong", {}, own.name), aside([own.service, ...(own.operations ?? [])].join(" "))]],
          ["State", (own) => [state(own.state), own.since && aside("began ", when(own.since))]],
          [
            "Now",
            (own) => [
              h("meter", {
                value: own.level,
                low: 0.8,
                high: 0.999,
                max: 1,
                optimum: 0,
                "aria-label": "Share of the threshold",
              }),
              ` ${own.value}`,
              aside(`${own.measure} over ${own.window}`),
            ],
          ],
          [
            "Threshold",
            (own) => [
              own.threshold,
              " ",
              own.overrides && [badge("info", "override"), aside(`the file has ${own.overrides}`)],
            ],
          ],
          ["Does", (own) => own.actions.join(", ") || "nothing but log"],
          [
            "Actions",
            (own) => [
              button("Change", () => change(own, region.refresh)),
              own.overrides && button("Revert", () => revert(own)),
            ],
            "actions",
          ],
        ],
        { none: ["No service has ", code("triggers"), "."], key: (own) => `${own.service} ${own.name}` },
      ),
    );
  });
  return [
    heading("Triggers", "Each watches one measure of a service, and acts while that is too high."),
    region.element,
  ];
}
