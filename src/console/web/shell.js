// What is around the pages: the navigation, and the form that signs in.

import { Refusal, signIn, signOut } from "./api.js";
import { h, patch } from "./dom.js";
import { explain } from "./format.js";
import { address, button, code, field, form, notice, submit, toasts } from "./widgets.js";

const SECTIONS = {
  overview: "Overview",
  map: "Map",
  queues: "Queues",
  procedures: "Procedures",
  validation: "Validation",
  triggers: "Triggers",
  detours: "Detours",
  registry: "Registry",
  tap: "Tap",
  history: "History",
  send: "Send",
  nodes: "Nodes",
  reload: "Reload",
};

/** @typedef {keyof typeof SECTIONS} Section */

const brand = () =>
  h(
    "div",
    { class: "brand" },
    h("img", { src: "console/icon.svg", alt: "" }),
    h("div", {}, h("strong", {}, "wsmb"), h("span", {}, location.host)),
  );

/** @param {Section} current @param {HTMLElement} main */
export function shell(current, main) {
  const links = Object.entries(SECTIONS).map(([name, title]) =>
    h("a", { href: address(name), "aria-current": name === current && "page" }, title),
  );
  const skip = h("button", { class: "skip", onclick: () => main.querySelector("h1")?.focus() }, "Skip to the content");
  return [
    h(
      "header",
      { class: "side" },
      skip,
      brand(),
      h("nav", { "aria-label": "Pages" }, links),
      button("Sign out", signOut),
    ),
    main,
    toasts,
  ];
}

/** @param {string | null} why a link did not work */
export function signInForm(why) {
  const problem = h("div", {}, why && notice("warn", why));
  const token = h("input", { type: "password", required: true, autocomplete: "off", autofocus: true });
  const attempt = () =>
    signIn(token.value.trim()).catch((error) => {
      const isWrong = error instanceof Refusal && error.status === 401;
      patch(problem, notice("bad", isWrong ? "That is not the admin token of this bus." : explain(error)));
    });
  return h(
    "main",
    { class: "sign-in card" },
    brand(),
    h("h1", {}, "Sign in"),
    problem,
    form(attempt, field("Admin token", token, "grow"), submit("Sign in")),
    h(
      "p",
      { class: "faint" },
      "It is ",
      code("admin.token"),
      " in the configuration, or else the text of ",
      code("admin-token"),
      " in the store's folder. ",
      code("wsmb console"),
      " prints a link that signs you in.",
    ),
  );
}
