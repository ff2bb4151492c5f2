// Every page of the console, in an order in which each can be reached in the demo. Each waits for what it should show.

import { click, go, rowWith, see } from "./harness.js";

const open = async (page, section, ...texts) => {
  await go(page, section);
  for (const text of texts) await see(page.locator("main").getByText(text).filter({ visible: true }));
};

export const STOPS = {
  overview: (page) => open(page, "Overview", "dead message", "CheckStock"),
  async operation(page) {
    await click(page, "ReserveStock", "link");
    await see(rowWith(page, "dead"));
    await see(rowWith(page, "Queued attempt"));
  },
  async stored(page) {
    await click(page, "See all", "link");
    await see(page.getByRole("button", { name: "Retry all" }));
    await see(rowWith(page, "dead"));
  },
  async letter(page) {
    await rowWith(page, "dead").getByRole("link").first().click();
    await see(page.getByRole("heading", { name: "Last reply" }));
  },
  map: (page) => open(page, "Map", "/orders", "v1-to-v2.xsl", "//o:price > 1000", "north", /% fail/),
  queues: (page) => open(page, "Queues", "there is no product"),
  procedures: (page) => open(page, "Procedures", "All procedures"),
  validation: (page) =>
    open(page, "Validation", "would have been refused", "is not of its type", "is not expected there"),
  triggers: (page) => open(page, "Triggers", "rush", "10/s"),
  detours: (page) => open(page, "Detours", "All detours"),
  async registry(page) {
    await open(page, "Registry", "ColourPrinter", "in the file");
    await page.locator("form").getByLabel("Type").selectOption("Printer");
    await page.getByLabel("Where").fill("$price < 10");
    await page.getByLabel("The lowest of").fill("$price");
    await click(page, "Explain");
    await see(rowWith(page, "wins"));
  },
  async tap(page) {
    await go(page, "Tap");
    await page.getByLabel("XPath test").fill("//o:price > 1000");
    await click(page, "Start");
    await page.locator(".passage > summary").nth(2).waitFor();
    await click(page, "Stop");
    await page.locator(".passage > summary").nth(1).click();
    await see(page.locator("pre").filter({ hasText: "1990.00" }));
  },
  async history(page) {
    await go(page, "History");
    await page.getByLabel("Outcome").selectOption("rejected");
    await click(page, "Search");
    await page.locator(".passage > summary").filter({ hasText: "invalid-message" }).first().click();
    await see(page.locator(".stop.failure").getByText(/quantity/));
  },
  async send(page) {
    await go(page, "Send");
    await page.getByLabel("Operation").selectOption("PlaceOrder");
    await click(page, "Send");
    await see(page.locator("pre").filter({ hasText: "PlaceOrderResponse" }));
  },
  nodes: (page) => open(page, "Nodes", "This bus is on its own", "this one"),
  reload: (page) => open(page, "Reload", "applied"),
  async "sign-in"(page) {
    await click(page, "Sign out");
    await see(page.getByLabel("Admin token"));
  },
};
