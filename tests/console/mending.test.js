// Finding what fails, and mending it.

import assert from "node:assert/strict";

import {
  backend,
  browserTests,
  click,
  confirm,
  demo,
  done,
  envelope,
  eventually,
  fault,
  go,
  rowWith,
  see,
  signIn,
  start,
} from "./harness.js";

const test = browserTests();
const queued = (to, more = {}) => ({
  services: { shop: { to, operations: { Order: {}, Ask: {} }, reliability: { queue: { wait: "0s" } }, ...more } },
});
const order = (sku) => envelope(`<Order><sku>${sku}</sku></Order>`);

test("the demo's failing operation leads to a dead letter, which is corrected, retried and delivered", async (t, page) => {
  await signIn(page, await demo(t));
  const failing = page.getByRole("listitem").filter({ hasText: "Failing" }).filter({ hasText: "ReserveStock" });
  await see(failing.getByText("sender-fault"));
  await see(page.getByText("there is no product ketle"));
  await click(failing, "Inspect", "link");
  await rowWith(page, "dead").getByRole("link").first().click();

  await see(page.locator("pre").filter({ hasText: "there is no product ketle" }));
  const [editor, dead] = [page.getByRole("textbox"), await page.getByRole("heading", { level: 1 }).innerText()];
  await editor.fill((await editor.inputValue()).replace("ketle", "kettle"));
  await click(page, "Retry");
  await see(page.getByText("Delivered."));
  await see(page.locator("pre").filter({ hasText: "reserved" }));
  await click(page, dead.replace("Message ", ""), "link");
  await see(page.getByText("dropped", { exact: true }));
});

test("a dead letter is mended with the keyboard alone, and a broken correction is refused", async (t, page) => {
  const shop = await backend(t, (body) => (body.includes("good") ? done() : fault("no such product")));
  const bus = await start(t, queued(shop.url));
  await bus.post("/shop", order("bad"), { "Idempotency-Key": "order-1" });
  await signIn(page, bus);
  const tabTo = async (target, key = "Tab") => {
    await see(target);
    await eventually("Tab reaches it", () =>
      page.keyboard.press(key).then(() => target.evaluate((own) => own === document.activeElement)),
    );
  };
  for (const name of ["Mend", "order-1"]) {
    await tabTo(page.getByRole("link", { name }));
    await page.keyboard.press("Enter");
  }
  await see(page.getByRole("button", { name: "Retry", exact: true }));
  for (const [text, result] of [
    ["<Order>", "the corrected body is not used"],
    [order("good"), "Delivered."],
  ]) {
    await tabTo(page.getByRole("textbox"));
    await page.keyboard.press("ControlOrMeta+A");
    await page.keyboard.insertText(text);
    await tabTo(page.getByRole("button", { name: "Retry" }), "Shift+Tab");
    await page.keyboard.press("Enter");
    await see(page.getByText(result));
  }
  assert.deepEqual(
    shop.requests.map(({ body }) => body),
    [order("bad"), order("good")],
  );
});

test("the messages of one cause are retried together, and those of another dropped", async (t, page) => {
  let isMended = false;
  const shop = await backend(t, (body) =>
    body.includes("gone")
      ? fault("sold out")
      : isMended
        ? done()
        : fault(`stock is locked by job ${shop.requests.length}`),
  );
  const bus = await start(t, queued(shop.url));
  for (const sku of ["a", "gone", "b", "c", "gone"]) await bus.post("/shop", order(sku));
  await signIn(page, bus);
  await eventually(
    "all are dead",
    async () => (await (await bus.api("GET", "queue/messages?state=dead")).json()).messages.length === 5,
  );
  isMended = true;
  for (const [reason, verb, count] of [
    ["stock is locked", "Retry", 3],
    ["sold out", "Drop", 2],
  ]) {
    await go(page, "Queues");
    await click(rowWith(page, reason), "See all", "link");
    await click(page, `${verb} all`);
    await see(page.getByRole("dialog", { name: `${verb} ${count} messages?` }));
    await confirm(page, verb);
    await see(page.getByText("No stored message matches."));
  }
  await go(page, "Queues");
  await see(page.getByText("Every queue is empty."));
  assert.deepEqual(
    shop.requests
      .slice(5)
      .map(({ body }) => body)
      .sort(),
    ["a", "b", "c"].map(order),
  );
});

test("a doubt is left out of a bulk retry, and is resolved by itself", async (t, page) => {
  const shop = await backend(t, () => [504, "", "text/plain"]);
  const bus = await start(t, queued(shop.url));
  await bus.post("/shop", order("a"), { "Idempotency-Key": "order-1" });
  await signIn(page, bus);
  await click(page.getByRole("listitem").filter({ hasText: "1 in-doubt message" }), "Mend", "link");
  await click(page, "Retry all");
  await see(page.getByText("No dead or expired message matches."));
  await click(page, "order-1", "link");
  await click(page, "Mark as delivered");
  await confirm(page, "Mark as delivered");
  await see(page.getByText("Delivered."));
  assert.equal(shop.requests.length, 1);
});

test("a paused queue says so, and delivers once it is resumed", async (t, page) => {
  const shop = await backend(t);
  const bus = await start(t, queued(shop.url));
  await bus.api("POST", "queue/pause?service=shop");
  await bus.post("/shop", order("a"));
  await signIn(page, bus);
  await see(page.getByText("An operator has paused it"));
  await go(page, "Queues");
  assert.equal(shop.requests.length, 0);
  await click(page, "Resume");
  await eventually("it is delivered", () => shop.requests.length === 1);
});

test("without a queue, the first page names the operation and its cause, and a reload mends it", async (t, page) => {
  const [broken, sound] = [await backend(t, () => fault("card 4111 refused", "<LedgerClosed/>")), await backend(t)];
  const config = (to) => ({ services: { shop: { to: sound.url, operations: { Order: { to }, Ask: {} } } } });
  const bus = await start(t, config(broken.url));
  await signIn(page, bus);
  await see(page.getByText("All is well."));
  for (const body of ["<Ask/>", "<Ask/>", "<Order/>"]) await bus.post("/shop", envelope(body));
  await see(
    page
      .getByRole("listitem")
      .filter({ hasText: /Failing.*Order of shop: 100% of 1 request.*Receiver fault, with status 500: LedgerClosed/ }),
  );
  await see(page.getByRole("row").nth(1).getByRole("link", { name: "Order" }));
  await see(page.getByRole("img", { name: /^Failures: 33%/ }));

  await go(page, "Reload");
  bus.write(config("nowhere"));
  await click(page, "Reload now");
  await see(page.locator("pre").filter({ hasText: /wsmb.yaml:\d+:\d+.*unknown destination `nowhere`/ }));
  bus.write(config(sound.url));
  await click(page, "Reload now");
  await see(page.getByText("applied", { exact: true }));
  assert.equal((await bus.post("/shop", envelope("<Order/>"))).status, 200);
  await go(page, "Overview");
  await see(page.getByText(/50% of 2 requests/));
});
