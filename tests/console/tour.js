// Screenshots of every page of the demo: wide and light, wide and dark, and narrow. The demo first runs for as many
// seconds as are given.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { demo, openBrowser, signIn } from "./harness.js";
import { STOPS } from "./stops.js";

const [folder, seconds = 65] = process.argv.slice(2);
const LOOKS = { wide: [1360, "light"], dark: [1360, "dark"], narrow: [390, "light"] };

const endings = [];
const [bus, browser] = [await demo({ after: (ending) => endings.push(ending) }), await openBrowser()];
try {
  const page = await browser.newPage();
  await signIn(page, bus);
  await sleep(seconds * 1000);
  for (const [name, reach] of Object.entries(STOPS)) {
    await reach(page);
    for (const [look, [width, colorScheme]] of Object.entries(LOOKS)) {
      await page.setViewportSize({ width, height: 820 });
      await page.emulateMedia({ colorScheme });
      await sleep(300);
      const height = Math.min(1800, await page.evaluate(() => document.documentElement.scrollHeight));
      await page.setViewportSize({ width, height });
      await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
    }
  }
} finally {
  await Promise.all([browser.close(), ...endings.map((ending) => ending())]);
}
