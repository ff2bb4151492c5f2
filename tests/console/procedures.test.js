// Procedures: their drawing, their instances, and cancelling and resuming.

import assert from "node:assert/strict";

import axe from "axe-core";

import {
  backend,
  browserTests,
  click,
  confirm,
  done,
  envelope,
  fault,
  go,
  rowWith,
  see,
  signIn,
  start,
} from "./harness.js";

const test = browserTests();

const HOSTILE = "<img src=x onerror=alert(1)>";
const task = (name, more = {}) => ({ task: name, to: "office", request: `<${name}/>`, ...more });
const marked = (page, mark, name) => see(page.locator(`.plan [data-mark="${mark}"]`).filter({ hasText: name }));

/** An instance that has stopped at `ship`, until `office.works`. */
async function stopped(t, page) {
  const office = await backend(t, (body) => (body.includes("<ship") && !office.works ? fault("no van") : done()));
  const steps = [
    task("accept", { undo: "<reject/>" }),
    { parallel: [task("bill"), { repeat: task("pick"), while: "$round < 3", max: 5 }] },
    { choose: [{ when: "//n > 5", steps: { fail: HOSTILE } }] },
    task("ship", { on_failure: "stop" }),
    task("archive"),
  ];
  const bus = await start(t, {
    destinations: { office: office.url },
    services: { orders: { to: "procedure:order" } },
    procedures: { order: { steps } },
  });
  await bus.post("/orders", envelope("<n>1</n>"), { Prefer: "respond-async", "Idempotency-Key": HOSTILE });
  await signIn(page, bus);
  await click(page, "Instances", "link");
  await see(rowWith(page, "ship has failed"));
  await see(page.getByRole("img", { name: /accept, parallel, bill, repeat.*ship, archive/ }));
  await click(page, HOSTILE, "link");
  await marked(page, "current", "ship");
  return office;
}

test("a stopped instance is shown on its plan, on a phone too, and completes once it is resumed", async (t, page) => {
  const office = await stopped(t, page);
  await marked(page, "done", "accept");
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [360, "dark"],
    [1360, "light"],
  ]) {
    await Promise.all([page.setViewportSize({ width, height: 740 }), page.emulateMedia({ colorScheme })]);
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    assert.deepEqual(violations, []);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth));
  }
  office.works = true;
  await click(page, "Resume");
  await confirm(page, "Resume");
  await marked(page, "done", "archive");
  assert.equal(office.requests.filter(({ body }) => body.includes("<ship")).length, 2);
});

test("a cancelled instance is compensated, and is found among those that have ended", async (t, page) => {
  const office = await stopped(t, page);
  await click(page, "Cancel the instance");
  await confirm(page, "Give it up");
  await marked(page, "undone", "accept");
  assert.match(office.requests.at(-1).body, /<reject/);
  await go(page, "Procedures");
  await click(page.locator('td[data-title="Compensated"]'), "1", "link");
  await see(rowWith(page, "an operator cancelled it"));
});

test("an instance that lacks data asks for it", async (t, page) => {
  const office = await backend(t, () => [202, ""]);
  const steps = [task("bill", { save: { invoice: "//invoice" } }), task("file", { request: "<a>{{ $invoice }}</a>" })];
  const bus = await start(t, {
    destinations: { office: office.url },
    services: { orders: { to: "procedure:order" } },
    procedures: { order: { steps } },
  });
  await bus.post("/orders", envelope("<n/>"), { Prefer: "respond-async", "Idempotency-Key": "A-1" });
  await signIn(page, bus);
  await go(page, "Procedures");
  await click(page, "A-1", "link");
  await click(page, "Resume");
  await page.getByLabel("$invoice").fill("I-7");
  await confirm(page, "Resume");
  await marked(page, "done", "file");
  assert.match(office.requests.at(-1).body, /<a>I-7<\/a>/);
});
