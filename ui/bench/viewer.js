// node viewer.js ACCELSCOPE INPUT TITLE: measures the viewer on a profile and prints rows of Markdown.
// docs/performance.md gives the method.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { chromium } from "@playwright/test";
import { launchOptions, startViewer } from "../tests/programs.js";
import { fillCanvas, measureFrames, quantile, spread } from "./frames.js";

const [program, input, title] = process.argv.slice(2);
const TRACKS = 50;
const PIXELS = 2000;
const VIEWS_PER_ZOOM = 200;

const print = (measure, result) => console.log(`| ${title} | ${measure} | ${result} |`);

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

/** Milliseconds to each answer's last byte, over one connection. Node's own client would add its pauses. */
function timeRequests(urls) {
  const input = urls.map((url) => `url = "${url}"\noutput = /dev/null\n`).join("");
  const flags = [
    "--silent",
    "--show-error",
    "--fail",
    "--fail-early",
    "--noproxy",
    "*",
    "--config",
    "-",
    "--write-out",
    "%{time_total} ",
  ];
  return execFileSync("curl", flags, { input, encoding: "utf8" })
    .trim()
    .split(" ")
    .map((seconds) => 1000 * seconds);
}

async function measureViewports(url) {
  const ask = async (route) => (await fetch(`${url}api/${route}`)).json();
  const { sources } = await ask("layout");
  const keys = [];
  let indexBytes = 0;
  for (const source of sources) {
    const answer = await ask(`tracks?source=${source.id}`);
    indexBytes += answer.indexBytes;
    keys.push(
      ...answer.tracks.map((track) => track.key),
      ...source.devices.map((device) => `d${source.id}.${device}`),
    );
  }
  print(
    "Zoom index",
    `${(indexBytes / sources.reduce((all, source) => all + source.slices, 0)).toFixed(1)} bytes a slice`,
  );

  const tracks = Array.from({ length: TRACKS }, (_, at) => keys[at % keys.length]).join(",");
  const length = sources[0].end;
  const zooms = [];
  const baseline = [];
  for (let step = 2 ** Math.ceil(Math.log2(length / PIXELS)); step >= 1; step /= 2) {
    const views = Array.from({ length: VIEWS_PER_ZOOM }, () => {
      const start = step * Math.floor(random() * Math.max(0, length / step - PIXELS));
      return [
        `${url}api/viewport?start=${start}&step=${step}&buckets=${PIXELS}&tracks=${tracks}`,
        `${url}main.js`,
      ];
    });
    const times = timeRequests(views.flat());
    zooms.push(times.filter((_, at) => at % 2 === 0));
    baseline.push(...times.filter((_, at) => at % 2 === 1));
  }
  const slowest = zooms.reduce((a, b) => (quantile(b, 0.99) > quantile(a, 0.99) ? b : a));
  print(`Viewport at the slowest of ${zooms.length} zooms: median, p99`, spread(slowest));
  print("Viewport at all zooms: median, p99", spread(zooms.flat()));
  print("Baseline, a static file: median, p99", spread(baseline));
}

const timelineIsDrawn = (page) =>
  page.waitForFunction(() => document.querySelector(".plot")?.ariaBusy === "false", null, {
    timeout: 60_000,
  });

/** From starting the program, with the browser already running. */
async function measureOpening(page, view, isShown) {
  const times = [];
  for (let round = 0; round < 3; round++) {
    await page.goto("about:blank");
    const start = performance.now();
    const server = await startViewer(program, input);
    await page.goto(`${server.url}#${view}`, { waitUntil: "commit" });
    await isShown();
    times.push(performance.now() - start);
    await server.stop();
  }
  return Math.min(...times);
}

/** Returns a function that stops watching and gives the most that the tab had, apart from mapped files. */
async function watchMemory(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  let most = 0;
  const timer = setInterval(() => {
    for (const { id } of processInfo.filter(({ type }) => type === "renderer")) {
      const sizes = readFileSync(`/proc/${id}/status`, "utf8").matchAll(/Rss(?:Anon|Shmem):\s*(\d+)/g);
      most = Math.max(
        most,
        [...sizes].reduce((all, [, kilobytes]) => all + kilobytes * 1024, 0),
      );
    }
  }, 100);
  return () => {
    clearInterval(timer);
    return most;
  };
}

async function measurePage(url) {
  const browser = await chromium.launch(launchOptions);
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  print(
    "Baseline, frames that fill a bare canvas: median, p99",
    await measureFrames(page, () => page.evaluate(fillCanvas)),
  );
  await page.goto(`${url}#page=timeline`);
  const peakMemory = await watchMemory(browser);
  await timelineIsDrawn(page);
  const scroll = () =>
    page.locator(".scroller").evaluate(async (scroller) => {
      for (let frame = 0; frame < 300; frame++) {
        scroller.scrollTop += 80;
        await new Promise(requestAnimationFrame);
      }
    });
  if (await page.locator(".scroller").evaluate((scroller) => scroller.scrollHeight > 20_000)) {
    print("Frames while scrolling: median, p99", await measureFrames(page, scroll));
    await page.locator(".scroller").evaluate((scroller) => (scroller.scrollTop = 0));
  }
  await page.mouse.move(1000, 500);
  const move = async () => {
    for (const key of ["w", "d", "w", "a", "s", "s"]) await page.keyboard.press(key, { delay: 1500 });
  };
  print("Frames while zooming and panning: median, p99", await measureFrames(page, move));
  print("The tab's peak memory", `${(peakMemory() / 1e6).toFixed(0)} MB`);
  await browser.close();
}

execFileSync(program, ["sql", input, "-q", "SELECT count(*) FROM arg WHERE slice_id = 0"], {
  stdio: "ignore",
});
execFileSync("sync");

const browser = await chromium.launch(launchOptions);
const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
const overviewIsShown = () =>
  page.waitForFunction(() => document.querySelector(".cards"), null, { timeout: 60_000 });
print(
  "Cached open to the overview",
  `${((await measureOpening(page, "", overviewIsShown)) / 1000).toFixed(2)} s`,
);
print(
  "Cached open to the timeline",
  `${((await measureOpening(page, "page=timeline", () => timelineIsDrawn(page))) / 1000).toFixed(2)} s`,
);
await browser.close();

const server = await startViewer(program, input);
try {
  await measurePage(server.url);
  await measureViewports(server.url);
} finally {
  await server.stop();
}
