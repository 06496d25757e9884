import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { host, kernel, LARGE_JOB, LATE_RANK, trace } from "./profiles.js";
import { startViewer } from "./programs.js";
import { expect, test } from "./viewer.js";

const WHOLE = "page=timeline&time=0*40000000";
const tabs = (viewer) => viewer.drawer.getByRole("tab");

test("an area totals ranks that are folded or were never loaded @firefox", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, WHOLE);
  const plot = await page.locator(".plot").boundingBox();
  const onRuler = (share) => ({ x: plot.x + plot.width * share, y: plot.y + 40 });
  // From 2 ms to 12 ms, a rank has three slices of the first step and five of the second.
  await viewer.drag(onRuler(0.05), onRuler(0.3));
  await expect(tabs(viewer).nth(0)).toHaveText("256 slices");
  await expect(tabs(viewer).nth(1)).toHaveText("32 devices");

  await page.keyboard.press("Escape");
  await viewer.drag(await viewer.point("Rank 2", 2e6), await viewer.point("Rank 4", 12e6));
  await expect(tabs(viewer).nth(0)).toHaveText("24 slices");

  await page.keyboard.press("Escape");
  await viewer.label("Device 0").getByText("Device 0").click();
  await viewer.drag(await viewer.point("Device 0", 2e6), await viewer.point("Device 0", 12e6));
  await expect(tabs(viewer).nth(0)).toHaveText("3 slices");
});

test("an area has its slices' arrows", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, "page=timeline&time=0*400000&area=50000*150000*s0.1");
  await expect(tabs(viewer)).toHaveText(["1 slice"]);
  const tip = await viewer.point("stream 7", 100_000);
  await page.mouse.move(5, 5);
  await expect.poll(() => viewer.pixels({ x: tip.x - 6, y: tip.y }, "overlay")).toEqual(["#1b2029"]);
  await page.keyboard.press("q");
  await expect(viewer.drawer).toBeHidden();
  await viewer.settle();
  const moved = await viewer.point("stream 7", 100_000);
  await expect.poll(() => viewer.pixels({ x: moved.x - 6, y: moved.y }, "overlay")).toEqual(["#1b2029"]);
});

test("a copied address opens on the same row, whose rank's name sticks", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, WHOLE);
  await page.getByRole("button", { name: "Fold ranks" }).click();
  await page.getByRole("button", { name: "Unfold ranks" }).click();
  const stuck = page.locator(".stuck .name");
  while ((await stuck.allTextContents())[0] !== "Rank 6") {
    await page.locator(".scroller").evaluate((list) => list.scrollBy(0, 70));
    await viewer.settle();
  }
  await viewer.time();
  const before = await viewer.labels().allTextContents();
  await page.reload();
  await viewer.settle();
  await expect(stuck).toHaveText("Rank 6");
  await expect(viewer.labels()).toHaveText(before);
});

test("a straggler opens beside the ranks that wait, undimmed @firefox", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, "search=nothing&tracks=zebra");
  await page.getByRole("listitem").filter({ hasText: "straggler" }).getByRole("button").click();
  await expect(page.getByRole("note")).toContainText(/rank 21 reaches \S+ these 3.00 ms after rank \d+/);
  await expect(viewer.drawer.getByRole("heading").first()).toHaveText("3.00 ms");
  await expect(page.getByLabel("Search slices")).toHaveValue("");
  await expect(page.locator(".listed .label.rank")).toHaveCount(3);
  await expect(page.locator(`[data-key="s${LATE_RANK}.1"]`)).toBeInViewport();

  await page.getByRole("button", { name: "Show all tracks" }).click();
  await expect(page.getByRole("note")).toBeHidden();
  await expect(page.locator(`[data-key="s${LATE_RANK}.1"]`)).toBeInViewport();
});

test("the overview tells the story, and its heat map leads to a step @firefox", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB);
  await expect(page.getByRole("region", { name: "Summary" })).toContainText("Step time10.0 ms");
  const cell = (rank) => page.getByRole("button", { name: `Rank ${rank}, step 2:` });
  await expect(cell(LATE_RANK)).toHaveAttribute("style", /--strength: 100%/);
  await expect(cell(20)).toHaveAttribute("style", /--strength: 12%/);
  await cell(LATE_RANK).click();
  await expect(viewer.label("Rank 21")).toBeInViewport();
  await expect.poll(async () => (await viewer.time())?.map((ns) => Math.round(ns / 1e6))).toEqual([20, 30]);
});

test("Back keeps marks, pins and the place in Analysis", async ({ viewer, page }) => {
  await page.setViewportSize({ width: 1280, height: 500 });
  await viewer.open(LARGE_JOB, "page=analysis&topic=collectives");
  await page
    .getByRole("button", { name: /^Show \d+ more/ })
    .first()
    .click();
  await page.locator("main").evaluate((main) => main.scrollTo(0, 200));
  await page.waitForTimeout(100);
  await viewer.goTo("Timeline");
  await viewer.label("stream 7").hover();
  await viewer.label("stream 7").getByLabel("Pin to the top").click();
  const plot = await page.locator(".plot").boundingBox();
  await page.mouse.click(plot.x + 300, plot.y + 40);
  await page.goBack();
  await expect(page.getByRole("button", { name: "Show fewer" })).toBeAttached();
  expect(await page.locator("main").evaluate((main) => main.scrollTop)).toBe(200);
  await viewer.goTo("Timeline");
  await expect(viewer.labels("Pinned tracks")).toHaveText(["stream 7"]);
  expect(viewer.parameter("marks")).toContain("kept");
});

test("SQL's rows stay with their query, and Enter only ends a line @firefox", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, "page=sql");
  const editor = page.getByRole("textbox", { name: "Query" });
  await editor.click();
  await page.keyboard.type("SELECT count(*) AS n", { delay: 20 });
  await expect(page.getByRole("listbox")).toBeVisible();
  await page.waitForTimeout(200);
  await page.keyboard.press("Enter");
  await page.keyboard.type("FROM source ");
  await page.keyboard.press("Control+Enter");
  await expect(page.locator("table.result")).toHaveText("n32");

  await viewer.goTo("Analysis");
  await page.getByRole("button", { name: "Open in SQL" }).first().click();
  await expect(page.locator("table.result")).toContainText("matrix multiply");
  await page.evaluate(() => history.go(-2));
  await expect(page.locator("table.result")).toHaveText("n32");
  await editor.click();
  await page.keyboard.type("x");
  await expect(page.getByRole("button", { name: "Download CSV" })).toBeDisabled();
});

test("a mark is chosen by its name, which Shift+M keeps", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, `${WHOLE}&marks=100000*6500000*kept*a+long+name&slice=16`);
  await expect(viewer.drawer).toContainText("gemm");
  await page.keyboard.press("Shift+M");
  const plot = await page.locator(".plot").boundingBox();
  await page.mouse.click(plot.x + 70, plot.y + 41);
  await expect(page.getByLabel("Name of the mark")).toHaveValue("a long name");
});

test("filters take a number with its word, a trailing space and part of a full name", async ({
  viewer,
  page,
}) => {
  await viewer.open(LARGE_JOB, `${WHOLE}&tracks=rank+7+stream+70`);
  await expect(viewer.labels()).toHaveText(["Rank 7", "Device 0", "stream 70"]);
  await page.getByLabel("Filter tracks").fill("rank 7 stream 7");
  await expect(viewer.labels()).toHaveText(["Rank 7", "Device 0", "stream 7"]);
  await viewer.goTo("Kernels and operators");
  for (const [text, name] of [
    ["nccl ", "nccl"],
    ["native::gemm_kernel<float", "gemm_kernel128"],
  ]) {
    await page.getByLabel("Filter names").fill(text);
    await expect(page.locator("tbody tr")).toHaveText([new RegExp(`^${name}`)]);
  }
});

test("a damaged rank is marked", async ({ viewer }) => {
  await viewer.open({ ...LARGE_JOB, "rank3.json": LARGE_JOB["rank3.json"].slice(0, 1500) }, WHOLE);
  await expect(viewer.label("Rank 3")).toContainText("file cut off");
  await expect(viewer.label("Rank 4")).toHaveText("Rank 4");
});

test("an early sample can be reached and clicked, and is shown as a time", async ({ viewer }) => {
  const sample = (ts, value) => ({ ph: "C", name: "Delay", pid: 1, ts, args: { value } });
  const events = [
    host("cuda_runtime", "cudaLaunchKernel", 9000, 2, { correlation: 1 }),
    kernel("k", 11_000, 9, 7, 1),
  ];
  await viewer.open(
    { "t.json": trace(0, [...events, sample(0, 42), sample(3000, 7)]) },
    "page=timeline&time=-9000000*0",
  );
  await expect(viewer.label("Launch delay")).toContainText("0 to 2.00 ms");
  await viewer.click("Delay", -8e6);
  await expect(viewer.drawer.getByRole("cell").last()).toHaveText("42");
});

test("an old address brings its view along to a new launch @firefox", async ({ viewer, page }) => {
  await viewer.open(LARGE_JOB, "page=tables&table=operators");
  await expect(page.getByText("aten::mm")).toBeVisible();
  const old = viewer.server;
  await old.stop();
  const restarted = await startViewer(process.env.ACCELSCOPE, viewer.folder, "--port", new URL(old.url).port);
  viewer.server = { ...restarted, url: new URL(old.url).origin };
  await page.reload();
  await page.getByLabel("New address").fill(restarted.url);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("tab", { name: "Operators", selected: true })).toBeVisible();
});

test("the server keeps only so many summarised ranks open", async ({ viewer, page }) => {
  const more = Array.from({ length: 8 }, (_, at) => [
    `rank${32 + at}.json`,
    trace(32 + at, [kernel("k", 0, 5)]),
  ]);
  const paths = await viewer.write({ ...LARGE_JOB, ...Object.fromEntries(more) });
  const folder = join(viewer.folder, "summaries");
  execFileSync(process.env.ACCELSCOPE, ["summarise", ...paths, "-o", folder], { stdio: "pipe" });
  await viewer.serve("view", folder, "--no-cache");
  await page.goto(`${viewer.server.url}#page=timeline&area=0*40000000*all`);
  await expect(tabs(viewer).first()).toHaveText(`${32 * 24 + 8} slices`);
  await viewer.goTo("Kernels and operators");
  await expect(page.locator(".page-note")).toContainText("32 of 40");
});

test("no page is wider than a phone", async ({ viewer, page }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await viewer.open(LARGE_JOB);
  for (const title of ["Overview", "Analysis", "Timeline", "Kernels and operators", "SQL"]) {
    await viewer.goTo(title);
    await expect(page.locator(".waiting")).toHaveCount(0);
    const widths = await page.locator("html, main").evaluateAll((all) => all.map((one) => one.scrollWidth));
    expect(widths, title).toEqual([390, 390]);
  }
});
