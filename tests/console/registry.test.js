// Types, offers and federations.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { backend, browserTests, click, confirm, go, rowWith, see, signIn, start } from "./harness.js";

const test = browserTests();

test("10,000 offers come a page at a time, and an inquiry names its winner first", async (t, page) => {
  const { url } = await backend(t);
  const offer = (_, index) => [
    `p${10000 + index}`,
    { type: "Printer", url, properties: { price: index === 7777 ? 1 : 5 } },
  ];
  const registry = {
    types: { Printer: { properties: { price: "number" } } },
    offers: Object.fromEntries(Array.from({ length: 10000 }, offer)),
  };
  await signIn(page, await start(t, { registry, services: { print: { to: "trader:Printer" } } }));
  await go(page, "Registry");
  await see(rowWith(page, "10,000"));
  await click(page, "Next");
  await see(rowWith(page, "p10099"));
  await page.getByLabel("Names after").fill("p19998");
  await see(rowWith(page, "p19999"));
  await page.getByLabel("The lowest of").fill("$price");
  await click(page, "Explain");
  await see(
    page
      .getByRole("table")
      .last()
      .getByRole("row")
      .nth(1)
      .filter({ hasText: /p17777.*wins/ }),
  );
  assert.ok((await page.getByRole("row").count()) < 100);
});

test("a federation's offer is withdrawn, and its member expelled and admitted", async (t, page) => {
  const { url } = await backend(t);
  const registry = {
    types: { Orders: { wsdl: "orders.wsdl" } },
    federations: {
      partners: {
        members: "acme",
        addresses: url,
        links: { branch: { to: `${url}federations/other`, types: "Orders" } },
      },
    },
  };
  const files = { "orders.wsdl": readFileSync(new URL("../../config/examples/shop/orders.wsdl", import.meta.url)) };
  const bus = await start(
    t,
    { callers: { acme: { api_key: "a-key-that-is-long-enough" } }, registry, services: { s: { to: url } } },
    files,
  );
  const exported = await bus.api(
    "PUT",
    "registry/federations/partners/offers/first",
    JSON.stringify({ type: "Orders", url, operations: ["GetStatus"] }),
  );
  assert.ok(exported.ok, await exported.text());
  await signIn(page, bus);
  await go(page, "Map");
  await see(page.getByRole("link", { name: "partners/Orders" }));
  await go(page, "Registry");
  await click(rowWith(page, "branch"), "partners", "link");
  await see(rowWith(page, "first").getByText("in 60 min"));
  await see(page.getByRole("heading", { name: "Linked buses" }));
  await click(page, "Withdraw");
  await confirm(page, "Withdraw");
  await see(page.getByText("There is no such offer."));
  await click(page, "Expel");
  await confirm(page, "Expel");
  await click(rowWith(page, "expelled"), "Admit");
  await see(rowWith(page, "acme").getByRole("button", { name: "Expel" }));
});
