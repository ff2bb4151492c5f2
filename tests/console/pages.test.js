// Each page, and the console on a large bus.

import assert from "node:assert/strict";

import { backend, browserTests, click, confirm, demo, envelope, eventually, go, rowWith, see, signIn, start } from "./harness.js";
import { STOPS } from "./stops.js";

const test = browserTests();

test("every page of the demo has something to show, names its controls, and fits a phone", async (t, page) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await signIn(page, await demo(t));
  for (const [name, reach] of Object.entries(STOPS)) {
    await reach(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, name);
    assert.equal(await page.getByRole("alert").count(), 0, name);
    const controls = page.locator("input, select, textarea");
    assert.ok(await controls.evaluateAll((all) => all.every((own) => own.labels.length || own.ariaLabel)), name);
  }
});

test("a threshold is overridden, shown beside the file's, and reverted", async (t, page) => {
  const bus = await start(t, { services: { s: { to: (await backend(t)).url, triggers: { rush: { rate: "1000/s", shed: true } } } } });
  await signIn(page, bus);
  await go(page, "Triggers");
  await click(page, "Change");
  for (const [threshold, result] of [["fast", "expected a rate"], ["1/m", "the file has 1000/s"]]) {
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
  const bus = await start(t, { services: { s: { to: shop.url, operations: Object.fromEntries(names.map((name) => [name, {}])) } } });
  for (const name of names) await bus.post("/s", envelope(`<${name}/>`));
  await signIn(page, bus);
  await see(page.getByRole("row").nth(1).getByRole("link", { name: "Op777" }));
  await see(page.getByText("900 more are not shown."));
  await page.getByLabel("Find an operation").fill("op998");
  await see(rowWith(page, "Op998"));
});
