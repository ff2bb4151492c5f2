// What the console must never show, and who must not get into it.

import assert from "node:assert/strict";

import {
  TOKEN,
  backend,
  browserTests,
  click,
  confirm,
  done,
  envelope,
  escape,
  eventually,
  fault,
  go,
  rowWith,
  see,
  signIn,
  start,
} from "./harness.js";

const test = browserTests();
const SCHEMA = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="Pay"><xs:complexType><xs:sequence>
  <xs:element name="card" type="xs:int"/><xs:element name="note"/></xs:sequence></xs:complexType></xs:element></xs:schema>`;

const service = (to) => ({
  to,
  history: "1h",
  request: [{ validate: { xsd: "pay.xsd", mode: "report" } }],
  operations: { Pay: {} },
});

/** Visits each page on which a dead letter, or the fault that it met, can show. `look` is called on each. */
async function visitAll(page, send, look) {
  const step = async (locator) => (await see(locator), look());
  await go(page, "Tap");
  await click(page, "Start");
  await see(page.getByText("live", { exact: true }));
  await send();
  for (const section of ["Tap", "History"]) {
    await eventually("the passages are there", async () => {
      if ((await page.locator(".passage").count()) >= 2) return true;
      // A search replaces the list, so none may be under way once the passages are opened.
      if (section === "History") await Promise.all([page.waitForResponse(/api\/history/), click(page, "Search")]);
    });
    await page.locator(".passage > summary").evaluateAll((all) => all.forEach((own) => own.click()));
    await eventually("they are open", async () => (await page.locator(".passage:not(:has(.stop))").count()) === 0);
    await page.locator(".stop").evaluateAll((all) => all.forEach((own) => (own.open = true)));
    await step(page.locator("pre").filter({ hasText: "refused" }));
    await go(page, section === "Tap" ? "History" : "Validation");
  }
  await step(rowWith(page, "is not of its type"));
  await go(page, "Map");
  await step(page.getByText("100% fail"));
  await go(page, "Queues");
  await step(rowWith(page, "refused"));
  await click(page, "See all", "link");
  await step(rowWith(page, "dead"));
  await go(page, "Overview");
  await step(page.getByRole("listitem").filter({ hasText: "refused" }));
  await click(page, "Inspect", "link");
  await step(rowWith(page, "Queued attempt"));
  await rowWith(page, "dead").getByRole("link").click();
  await step(page.locator("pre").filter({ hasText: "refused" }));
}

test("a message that holds <script> is shown as text on every page", async (t, page) => {
  const markup = `<script>alert("x")</script><img src="x" onerror="alert('x')"/>`;
  const bank = await backend(t, () => fault(`refused ${markup}`));
  const bus = await start(
    t,
    { services: { pay: { ...service(bank.url), reliability: { queue: { wait: "0s" } } } } },
    { "pay.xsd": SCHEMA },
  );
  const request = envelope(
    `<Pay><card>${escape(markup)}</card><note>${markup}<![CDATA[</textarea>${markup}]]></note></Pay>`,
  );
  await signIn(page, bus);
  let shown = 0;
  await visitAll(
    page,
    () => bus.post("/pay", request, { "Idempotency-Key": markup, "X-Note": markup }),
    async () => {
      assert.equal(await page.locator("main :is(script, img)").count(), 0);
      shown += (await page.locator("main").innerText()).includes(markup);
    },
  );
  assert.equal(shown, 7, "on all but Validation and Map, which quote nothing");
  assert.equal(await page.getByRole("textbox").inputValue(), request);
});

test("no password or masked field reaches the browser, and a correction keeps them", async (t, page) => {
  const [card, password, basic, inUrl] = ["4111-2222-3333", "hunter-two", btoa("ann:open-sesame"), "url-password"];
  const bank = await backend(t, (body) => (body.includes("mended") ? done() : fault(`refused ${card}`)));
  const pay = service(bank.url.replace("//", `//bus:${inUrl}@`));
  const route = { route: [{ when: "header('X-Key') = '${file:key.txt}'", to: bank.url }] };
  const services = { pay: { ...pay, reliability: { queue: { wait: "0s" } } }, direct: { ...pay, request: [route] } };
  const bus = await start(t, { mask: ["//card"], services }, { "pay.xsd": SCHEMA, "key.txt": "route-secret" });
  const wsse = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";
  const token = `<Security xmlns="${wsse}"><UsernameToken><Username>ann</Username><Password>${password}</Password></UsernameToken></Security>`;
  const request = envelope(`<Pay><card>${card}</card><note>first</note></Pay>`, token);

  let seen = "";
  page.on("response", (reply) =>
    reply.text().then(
      (text) => (seen += text),
      () => {},
    ),
  );
  await signIn(page, bus);
  await visitAll(
    page,
    () => bus.post("/pay", request, { Authorization: `Basic ${basic}` }),
    async () => (seen += await page.content()),
  );
  const editor = page.getByRole("textbox");
  assert.match(await editor.inputValue(), /<Password>\*{8}.*<card>\*{8}/);
  await editor.fill((await editor.inputValue()).replace("first", "mended"));
  await click(page, "Retry");
  await see(page.getByText("Delivered."));
  assert.equal(bank.requests.at(-1).body, request.replace("first", "mended"));

  await go(page, "Send");
  await page.getByLabel("Service").selectOption("direct");
  await page.getByLabel("Envelope").fill(request);
  await click(page, "Send");
  await see(page.locator("pre").filter({ hasText: "refused ********" }));
  assert.ok(seen.includes("${file:key.txt}"), "the map shows a route's test as it is written");
  for (const secret of [card, password, basic, inUrl, "route-secret"]) {
    assert.ok(!seen.includes(secret) && !bus.log.includes(secret), secret);
  }
});

test("a link signs in once, and the token is in no address, log or cookie", async (t, page) => {
  const bus = await start(t, { log: { level: "debug" }, services: { s: { to: (await backend(t)).url } } });
  const [link, addresses] = [bus.link(), []];
  page.on("request", (request) => addresses.push(request.url(), request.headers().referer ?? ""));
  await signIn(page, { link: () => link });
  assert.equal(page.url(), `${bus.admin}#/overview`);
  assert.ok(![link, bus.out, bus.log, ...addresses].join().includes(TOKEN));
  assert.ok(
    addresses.every((address) => address === "" || address.startsWith(bus.admin)),
    "nothing comes from elsewhere",
  );
  assert.deepEqual(await page.context().cookies(), []);

  await click(page, "Sign out");
  await page.goto(link);
  await see(page.getByText(/link has been used/));
  for (const [token, result] of [
    ["wrong", "That is not the admin token"],
    [TOKEN, "All is well."],
  ]) {
    await page.getByLabel("Admin token").fill(token);
    await page.keyboard.press("Enter");
    await see(page.getByText(result));
  }

  bus.write({ admin: { token: "another" }, services: { s: { to: (await backend(t)).url } } });
  await bus.api("POST", "reload");
  await see(page.getByRole("heading", { name: "Sign in" }));
});

test("another site can neither frame the console nor act through a browser that is signed in", async (t, page) => {
  const bus = await start(t, { services: { s: { to: (await backend(t)).url, reliability: { queue: {} } } } });
  const other = await backend(t, () => [200, `<iframe src="${bus.admin}"></iframe>`, "text/html"]);
  await signIn(page, bus);
  const refusal = page.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
  await page.goto(other.url);
  await refusal;
  const results = await page.evaluate(
    async ([admin, token]) => {
      const attempt = (options) =>
        fetch(`${admin}api/queue/pause`, { method: "POST", credentials: "include", ...options }).then(
          () => "read",
          () => "refused",
        );
      return [await attempt({ mode: "no-cors" }), await attempt({ headers: { Authorization: `Bearer ${token}` } })];
    },
    [bus.admin, TOKEN],
  );
  assert.deepEqual(results, ["refused", "refused"]);
  assert.deepEqual((await (await bus.api("GET", "queue/summary")).json()).pauses, []);
});

test("a change in the console is logged once, whatever the log's level", async (t, page) => {
  const bank = await backend(t, () => fault("refused"));
  const bus = await start(t, {
    log: { level: "error" },
    services: { s: { to: bank.url, reliability: { queue: { wait: "0s" } } } },
  });
  await bus.post("/s", envelope("<Pay/>"));
  await signIn(page, bus);
  await see(page.getByText("1 dead message"));
  await go(page, "Queues");
  await click(page, "Example", "link");
  await click(page, "Drop");
  await confirm(page, "Drop");
  await see(page.getByText("Its body has been erased."));
  const lines = bus.log.split("\n").filter((line) => line.includes("drop"));
  assert.equal(lines.length, 1);
  assert.match(
    lines[0],
    /method=POST path="\/api\/queue\/drop" parameters="id=@\d+ state=dead" status=200 detail="messages: 1" from=127.0.0.1/,
  );
});
