// Types, offers and federations.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { aside, ask, badge, button, card, code, faint, heading, link, live, state, table } from "../widgets.js";
import { inquiry, offers, properties } from "./offers.js";

/** @param {OfferType[]} types */
function typesView(types) {
  return card(
    "Types",
    table(
      types,
      [
        ["Type", (own) => [h("strong", {}, own.name), own.extends && aside(`extends ${own.extends}`)]],
        ["Properties", (own) => properties(own.properties, ": "), "wide"],
        ["Offers", (own) => number(own.offers), "figure"],
        ["Bound here", (own) => number(own.bindings.local), "figure"],
        ["Over a link", (own) => number(own.bindings.linked), "figure"],
        [
          "Found none",
          ({ bindings }) => (bindings.failed ? h("strong", { class: "bad" }, number(bindings.failed)) : faint("0")),
          "figure",
        ],
      ],
      { none: ["There are no types. They are defined under ", code("registry"), " in the configuration."] },
    ),
  );
}

/** @param {Link} link */
const health = ({ up }) => (up === null ? badge("plain", "untried") : up ? badge("good", "up") : badge("bad", "down"));

/** @param {Link[]} links */
function linksView(links) {
  return (
    links.length > 0 &&
    card(
      "Linked buses",
      table(
        links,
        [
          ["Link", (own) => [own.name, aside(own.url)]],
          ["Last asked", (own) => [health(own), own.error && aside(own.error)], "wide"],
        ],
        { none: null },
      ),
    )
  );
}

/** @param {Federation[]} federations */
function federationsView(federations) {
  return (
    federations.length > 0 &&
    card(
      "Federations",
      table(
        federations,
        [
          ["Federation", ({ name }) => link(name, "registry", { federation: name })],
          ["Types", (own) => own.types.join(", ")],
          ["Members", (own) => number(own.members), "figure"],
          ["Offers", (own) => number(own.offers), "figure"],
          [
            "Links",
            (own) =>
              own.links.length ? own.links.map((one) => h("div", {}, `${one.name} `, health(one))) : faint("none"),
            "wide",
          ],
        ],
        { none: null },
      ),
    )
  );
}

/** @param {string} base @param {() => unknown} refresh */
async function membersView(base, refresh) {
  /** @type {{ members: { name: string, state: string }[] }} */
  const { members } = await get(`${base}members`);
  /** @param {string} method @param {string} name */
  const change = (method, name) => call(method, `${base}members/${encodeURIComponent(name)}`).then(refresh);
  /** @param {string} name */
  const expel = (name) =>
    ask(
      `Expel ${name}?`,
      h("p", {}, "It loses its offers here, and stays out until it is admitted again."),
      "Expel",
      () => change("DELETE", name),
    );
  return card(
    "Members",
    table(
      members,
      [
        ["Caller", (own) => own.name],
        ["State", (own) => state(own.state), "wide"],
        [
          "Actions",
          ({ name, state }) =>
            state === "member"
              ? button("Expel", () => expel(name), "danger")
              : button("Admit", () => change("PUT", name)),
          "actions",
        ],
      ],
      { none: "It has no members.", key: (own) => `${own.name} ${own.state}` },
    ),
  );
}

/** @param {Visit} visit */
export async function registry({ signal, query: { federation } }) {
  const base = federation ? `registry/federations/${encodeURIComponent(federation)}/` : "registry/";
  /** @returns {Promise<OfferType[]>} */
  const types = async () => (await get(`${base}types`)).types;
  const names = (await types()).map((type) => type.name);
  const above = live(signal, async () => typesView(await types()));
  const below = live(signal, async () => [
    federation
      ? await membersView(base, below.refresh)
      : federationsView((await get("registry/federations")).federations),
    linksView((await get(`${base}links`)).links),
  ]);
  return [
    federation
      ? heading(federation, ["A federation in the ", link("registry", "registry")])
      : heading("Registry", ["What a ", code("trader:"), " destination can choose from."]),
    above.element,
    names.length > 0 && [offers(signal, base, names), inquiry(base, names)],
    below.element,
  ];
}
