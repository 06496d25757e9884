// node memory.js ACCELSCOPE SNAPSHOT: measures the chart of memory over time and prints rows of Markdown.
import { chromium } from "@playwright/test";
import { launchOptions, startViewer } from "../tests/programs.js";
import { fillCanvas, measureFrames, spread } from "./frames.js";

const print = (measure, result) => console.log(`| ${measure}: median, p99 | ${result} | | |`);
const server = await startViewer(...process.argv.slice(2));
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  print("Frames that fill a bare canvas", await measureFrames(page, () => page.evaluate(fillCanvas)));
  await page.goto(`${server.url}#page=memory`);
  await page.locator(".memory-chart .band").first().waitFor();
  await page.locator(".memory-chart").click();

  // A wheel turns in every frame, down to a few dozen events and back.
  const zoom = () =>
    page.locator(".memory-chart > svg").evaluate(async (chart) => {
      for (let frame = 0; frame < 400; frame++) {
        const deltaY = frame < 200 ? -6 : 6;
        chart.dispatchEvent(new WheelEvent("wheel", { deltaY, ctrlKey: true, clientX: 900, bubbles: true }));
        await new Promise(requestAnimationFrame);
      }
    });
  print("Frames while zooming its chart", await measureFrames(page, zoom));
  const answers = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .flatMap(({ name, duration }) => (name.includes("memory-chart") ? [duration] : [])),
  );
  print("The server's answers meanwhile", spread(answers));
} finally {
  await browser.close();
  await server.stop();
}
