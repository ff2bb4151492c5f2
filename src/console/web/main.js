// Signs in, and shows the page that the address names.

import { isSignedIn, redeem } from "./api.js";
import { h, replace } from "./dom.js";
import { explain } from "./format.js";
import { detours } from "./pages/detours.js";
import { history as historyPage } from "./pages/history.js";
import { letter } from "./pages/letter.js";
import { map } from "./pages/map.js";
import { nodes, scope } from "./pages/nodes.js";
import { operation } from "./pages/operation.js";
import { overview } from "./pages/overview.js";
import { instance, procedures } from "./pages/procedures.js";
import { queues } from "./pages/queues.js";
import { registry } from "./pages/registry.js";
import { reload } from "./pages/reload.js";
import { send } from "./pages/send.js";
import { stored } from "./pages/stored.js";
import { tap } from "./pages/tap.js";
import { triggers } from "./pages/triggers.js";
import { validation } from "./pages/validation.js";
import { shell, signInForm } from "./shell.js";
import { button, heading, notice } from "./widgets.js";

/** @type {Record<string, [(visit: Visit) => Child | Promise<Child>, import("./shell.js").Section]>} */
const PAGES = {
  overview: [overview, "overview"],
  operation: [operation, "overview"],
  map: [map, "map"],
  queues: [queues, "queues"],
  stored: [stored, "queues"],
  letter: [letter, "queues"],
  procedures: [procedures, "procedures"],
  instance: [instance, "procedures"],
  validation: [validation, "validation"],
  triggers: [triggers, "triggers"],
  detours: [detours, "detours"],
  registry: [registry, "registry"],
  tap: [tap, "tap"],
  history: [historyPage, "history"],
  send: [send, "send"],
  nodes: [nodes, "nodes"],
  reload: [reload, "reload"],
};

let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, code] = /^#code=(\w+)$/.exec(location.hash) ?? [];
  if (code) history.replaceState(null, "", "#/overview");
  const refusal = code ? await redeem(code).then(() => null, explain) : null;
  if (signal.aborted) return;
  if (!isSignedIn()) return replace(document.body, signInForm(refusal));

  const [, name, query] = /^#\/(\w+)\??(.*)$/.exec(location.hash) ?? [];
  const [page, section] = PAGES[Object.hasOwn(PAGES, name) ? name : "overview"];
  const main = h("main", { class: "stack" });
  replace(document.body, shell(section, main));
  try {
    replace(main, await page({ query: Object.fromEntries(new URLSearchParams(query)), signal }));
  } catch (error) {
    replace(main, [
      heading("This page cannot be shown", null, button("Try again", show)),
      notice("bad", explain(error)),
    ]);
  }
  if (signal.aborted) return;
  const title = main.querySelector("h1");
  document.title = `${title?.textContent} · wsmb`;
  title?.focus({ preventScroll: true });
  scrollTo(0, 0);
  // The page itself tells of a bus that does not answer.
  const whose = await scope(section).catch(() => null);
  if (whose) title?.closest("header")?.after(whose);
}

addEventListener("hashchange", show);
addEventListener("session", show);
addEventListener("pagehide", () => visit.abort());
addEventListener("pageshow", (event) => event.persisted && show());
show();
