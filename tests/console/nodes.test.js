// The console of a cluster.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

import axe from "axe-core";

import { backend, browserTests, click, go, rowWith, see, signIn, start } from "./harness.js";

const test = browserTests();

/** The URL of a private PostgreSQL, which stops when its input closes. */
async function database() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const env = { ...process.env, PGPORT: String(probe.address().port) };
  await once(probe.close(), "close");
  const script = 'echo "postgres://$PGUSER:$PGPASSWORD@127.0.0.1:$PGPORT/postgres"; cat';
  const keeper = spawn("pg_virtualenv", ["-t", "sh", "-c", script], { env, cwd: "/" });
  const ended = once(keeper, "close");
  const url = await new Promise((resolve, reject) => {
    createInterface(keeper.stdout).on("line", (line) => line.startsWith("postgres://") && resolve(line));
    ended.then(() => reject(new Error("pg_virtualenv gave no database")), reject);
  });
  return { url, stop: () => keeper.stdin.end() && ended };
}

test("a cluster's nodes are listed, its pages say whose figures they show, and a dead node leaves", async (t, page) => {
  const [server, shop] = await Promise.all([database(), backend(t)]);
  const config = { store: server.url, services: { s: { to: shop.url, reliability: { queue: {} } } } };
  const node = (name, labels) => start(t, config, {}, { WSMB_NODE: name, WSMB_LABELS: labels });
  try {
    const [east, west] = [await node("east", "asia"), await node("west", "eu,fast")];
    await signIn(page, east);
    await go(page, "Nodes");
    await see(rowWith(page, "east").getByText("this one"));
    await see(rowWith(page, "west").filter({ hasText: "alive" }).getByText("fast", { exact: true }));

    await go(page, "Tap");
    await see(page.getByText("This is east, one of 2 nodes. The tap sees only the messages that pass this node."));
    await page.evaluate(axe.source);
    assert.deepEqual((await page.evaluate(() => window.axe.run({ preload: false }))).violations, []);
    await go(page, "Overview");
    await see(page.getByText("Rates, failures, latency and causes are only this node's."));
    await click(page, "2 nodes", "link");

    await see(rowWith(page, "west"));
    await west.stop("SIGKILL");
    await see(rowWith(page, "west").getByText("silent"));
    await rowWith(page, "west").waitFor({ state: "detached" });
    await server.stop();
    await see(page.getByRole("alert").filter({ hasText: "as they were last seen" }));
    await see(rowWith(page, "east"));
    await east.stop("SIGKILL");
  } finally {
    await server.stop();
  }
});
