// Each page, and the console on a large bus.

import assert from "node:assert/strict";

import axe from "axe-core";

import {
  backend,
  browserTests,
  click,
  confirm,
  demo,
  envelope,
  eventually,
  go,
  rowWith,
  see,
  signIn,
  start,
} from "./harness.js";
import { STOPS } from "./stops.js";

const test = browserTests();

test("every page of the demo has something to show, fits a phone, and passes axe's checks in light and dark", async (t, page) => {
  await signIn(page, await demo(t));
  await page.evaluate(axe.source);
  const flaws = [];
  for (const [name, reach] of Object.entries(STOPS)) {
    await reach(page);
    for (const [width, colorScheme] of [
      [360, "dark"],
      [1360, "light"],
    ]) {
      await Promise.all([page.setViewportSize({ width, height: 740 }), page.emulateMedia({ colorScheme })]);
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      flaws.push(
        ...violations.map(
          ({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`,
        ),
      );
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, name);
    }
    assert.equal(await page.getByRole("alert").count(), 0, name);
  }
  assert.deepEqual(flaws, []);
});

test("a detour is switched on", async (t, page) => {
  const detour = { name: "closed", steps: { respond: "<Closed/>" } };
  const bus = await start(t, { services: { s: { to: (await backend(t)).url, request: { detour } } } });
  await signIn(page, bus);
  await go(page, "Detours");
  await click(page, "Turn on");
  await confirm(page, "Switch");
  await see(rowWith(page, "a restart turns it off"));
  await eventually("the bus answers", async () =>
    (await bus.post("/s", envelope("<Ask/>"))).body.includes("<Closed/>"),
  );
});

test("a threshold is overridden, shown beside the file's, and reverted", async (t, page) => {
  const bus = await start(t, {
    services: { s: { to: (await backend(t)).url, triggers: { rush: { rate: "1000/s", shed: true } } } },
  });
  await signIn(page, bus);
  await go(page, "Triggers");
  await click(page, "Change");
  for (const [threshold, result] of [
    ["fast", "expected a rate"],
    ["1/m", "the file has 1000/s"],
  ]) {
    await page.getByLabel("Threshold for rate").fill(threshold);
    await confirm(page, "Override");
    await see(page.getByText(result));
  }
  await eventually("requests are shed", async () => (await bus.post("/s", envelope("<Ask/>"))).status === 503);
  await see(rowWith(page, "firing"));
  await click(page, "Revert");
  await page.getByText("override", { exact: true }).waitFor({ state: "detached" });
  assert.equal((await bus.post("/s", envelope("<Ask/>"))).status, 200);
});

test("a refresh leaves the focus where it is, and a bus that has gone is not shown as well", async (t, page) => {
  const bus = await start(t, { services: { s: { to: (await backend(t)).url, operations: { Ask: {} } } } });
  await bus.post("/s", envelope("<Ask/>"));
  await signIn(page, bus);
  await page.getByRole("link", { name: "Ask" }).focus();
  const before = await rowWith(page, "Ask").innerText();
  await eventually("the row is redrawn", async () => (await rowWith(page, "Ask").innerText()) !== before);
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "Ask");
  await see(page.getByText("All is well."));
  bus.stop();
  await see(page.getByRole("alert").filter({ hasText: "The bus does not answer." }));
  await page.getByText("All is well.").waitFor({ state: "hidden" });
});

test("among 1,000 operations the failing one comes first, and any other can be found", async (t, page) => {
  const names = Array.from({ length: 1000 }, (_, index) => `Op${index}`);
  const shop = await backend(t, (body) => [body.includes("Op777") ? 500 : 200, envelope("<done/>")]);
  const bus = await start(t, {
    services: { s: { to: shop.url, operations: Object.fromEntries(names.map((name) => [name, {}])) } },
  });
  for (const name of names) await bus.post("/s", envelope(`<${name}/>`));
  await signIn(page, bus);
  await see(page.getByRole("row").nth(1).getByRole("link", { name: "Op777" }));
  await see(page.getByText("900 more are not shown."));
  await page.getByLabel("Find an operation").fill("op998");
  await see(rowWith(page, "Op998"));
});
