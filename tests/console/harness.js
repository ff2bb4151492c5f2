// A real bus, a back end and a browser, all on loopback.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

export const TOKEN = "a-token-for-the-tests";
const PATIENCE = 30_000;

export const envelope = (body, header = "") =>
  `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">${header && `<s:Header>${header}</s:Header>`}<s:Body>${body}</s:Body></s:Envelope>`;

export const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export const done = () => [200, envelope("<done/>")];

export const fault = (reason, detail = "") => [
  500,
  envelope(
    `<s:Fault><faultcode>s:Server</faultcode><faultstring>${escape(reason)}</faultstring><detail>${detail}</detail></s:Fault>`,
  ),
];

export async function eventually(what, holds) {
  for (const end = Date.now() + PATIENCE; Date.now() < end; await sleep(50)) {
    const result = await holds();
    if (result) return result;
  }
  assert.fail(`timed out: ${what}`);
}

/** `answer` gives the status, the body and perhaps the type for a request's body. */
export async function backend(t, answer = done) {
  const requests = [];
  const server = createServer(async (request, reply) => {
    const body = await text(request);
    requests.push({ headers: request.headers, body });
    const [status, content, type = "text/xml"] = answer(body);
    reply.writeHead(status, { "Content-Type": type }).end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/`, requests };
}

export async function launch(t, args, folder = tmpdir(), variables = {}) {
  const options = { cwd: folder, env: { PATH: process.env.PATH, ...variables } };
  const child = spawn(process.env.WSMB, [...args, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"], options);
  const [bus, ended] = [{ out: "", log: "" }, once(child, "close")];
  child.stdout.on("data", (data) => (bus.out += data));
  child.stderr.on("data", (data) => (bus.log += data));
  bus.stop = (signal) => child.kill(signal) && ended;
  t.after(() => bus.stop());
  [, bus.admin] = await eventually("the bus is ready", () => {
    assert.equal(child.exitCode, null, bus.log);
    return /metrics at (\S+\/)metrics/.exec(bus.out);
  });
  const [, root] = / at {7}(http:\/\/[^/]+)/.exec(bus.out);
  bus.post = async (path, body, headers = {}) => {
    const reply = await fetch(root + path, {
      method: "POST",
      body,
      headers: { "Content-Type": "text/xml", ...headers },
    });
    return { status: reply.status, body: await reply.text() };
  };
  bus.api = (method, resource, body) =>
    fetch(`${bus.admin}api/${resource}`, { method, body, headers: { Authorization: `Bearer ${TOKEN}` } });
  bus.link = () =>
    execFileSync(process.env.WSMB, ["console", "--admin", bus.admin], { ...options, encoding: "utf8" }).trim();
  return bus;
}

export async function demo(t) {
  const bus = await launch(t, ["demo", "--shop", "127.0.0.1:0"]);
  const [link] = await eventually("the demo prints a link", () => /http\S+#code=\w+/.exec(bus.out));
  return Object.assign(bus, { link: () => link });
}

/** Runs a configuration, with other files beside it. */
export async function start(t, config, files = {}, variables = {}) {
  const folder = mkdtempSync(join(tmpdir(), "wsmb-console-"));
  const write = (text) =>
    writeFileSync(join(folder, "wsmb.yaml"), JSON.stringify({ admin: { token: TOKEN }, ...text }, null, 1));
  write(config);
  Object.entries(files).forEach(([name, text]) => writeFileSync(join(folder, name), text));
  const bus = await launch(t, ["run"], folder, variables);
  t.after(() => rmSync(folder, { recursive: true }));
  return Object.assign(bus, { write });
}

export const openBrowser = () => chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--no-proxy-server"] });

/**
 * Gives a `test` whose function also gets a page. It fails on a script's error, a breach of the page's policy, and any
 * alert.
 */
export function browserTests() {
  let browser;
  before(async () => (browser = await openBrowser()));
  after(() => browser.close());
  return (name, walk) =>
    test(name, async (t) => {
      const [context, problems] = [await browser.newContext({ viewport: { width: 1360, height: 900 } }), []];
      context.setDefaultTimeout(PATIENCE);
      const page = await context.newPage();
      page.on("pageerror", (error) => problems.push(error.stack));
      page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
      page.on(
        "console",
        (line) =>
          page.url().includes("#/") && /Content Security|Trusted/.test(line.text()) && problems.push(line.text()),
      );
      try {
        await walk(t, page);
      } catch (error) {
        t.diagnostic(`The page ${page.url()} shows:\n${await page.locator("main").innerText()}`);
        throw error;
      } finally {
        await context.close();
        assert.deepEqual(problems, []);
      }
    });
}

export async function signIn(page, bus) {
  await page.goto(bus.link());
  await see(page.getByRole("heading", { name: "Overview" }));
}

export const see = (locator) => locator.first().waitFor();
export const click = (within, name, role = "button") => within.getByRole(role, { name, exact: true }).first().click();
export const rowWith = (page, text) => page.getByRole("row").filter({ hasText: text });
export const confirm = (page, verb) => click(page.getByRole("dialog"), verb);

export async function go(page, section) {
  await click(page.getByRole("navigation"), section, "link");
  await see(page.getByRole("heading", { level: 1, name: section }));
}
