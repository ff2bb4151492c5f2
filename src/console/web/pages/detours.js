// Each detour, with its switch.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { reach } from "../format.js";
import { aside, ask, badge, button, card, code, heading, live, table } from "../widgets.js";

/** @typedef {{ name: string, on: boolean, start_on: boolean, holds: Reach }} Detour */

/** @param {boolean} on */
const position = (on) => (on ? "on" : "off");

/** @param {Detour} detour @param {() => unknown} refresh */
function turn({ name, on, holds }, refresh) {
  const content = h(
    "p",
    {},
    `New messages ${on ? "no longer take" : "take"} the detour at once. This holds ${reach(holds)}.`,
  );
  const save = () => call("PUT", "detours", { name, on: String(!on) }).then(refresh);
  return ask(`Turn the detour ${name} ${position(!on)}`, [content], "Switch", save);
}

/** @param {Visit} visit */
export function detours({ signal }) {
  const region = live(signal, async () => {
    /** @type {Detour[]} */
    const all = await get("detours");
    return card(
      "All detours",
      table(
        all,
        [
          ["Detour", (own) => h("strong", {}, own.name)],
          [
            "State",
            (own) => [
              own.on ? badge("info", "on") : "off",
              own.holds === "until-restart"
                ? own.on !== own.start_on && aside(`a restart turns it ${position(own.start_on)}`)
                : aside(reach(own.holds)),
            ],
          ],
          ["Actions", (own) => button(`Turn ${position(!own.on)}`, () => turn(own, region.refresh)), "actions"],
        ],
        { none: ["No list of steps has a ", code("detour"), "."], key: (own) => own.name },
      ),
    );
  });
  return [heading("Detours", "While one is on, messages take its extra steps or its destination."), region.element];
}
