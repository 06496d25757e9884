import { GEMM, host, JOB, kernel, trace } from "./profiles.js";
import { expect, test } from "./viewer.js";

test("the overview and the list of kernels both leave out what was launched before the capture", async ({
  viewer,
  page,
}) => {
  const launches = [1, 2, 3].flatMap((id) => [
    host("cuda_runtime", "cudaLaunchKernel", 10 * id, 5, { correlation: 10 + id }),
    kernel("gemm", 100 * id, 100, 7, 10 + id),
  ]);
  await viewer.open({ "t.json": trace(0, [kernel("gemm", 0, 100, 7, 1), ...launches]) });
  await expect(page.getByRole("region", { name: "Top kernels" })).toContainText("gemm3300 us");
  await viewer.goTo("Kernels and operators");
  await expect(page.locator("main")).toContainText("gemm3300 us");
});

const cells = (row) => row.getByRole("cell");

test("the overview opens first, with the report's figures", async ({ viewer, page }) => {
  await viewer.open(JOB);
  const devices = page.getByRole("region", { name: "Device time" }).getByRole("row");
  await expect(cells(devices.nth(1))).toHaveText(["Rank 0", "", "700 us", "57.1%", "21.4%", "0.0%", "21.4%"]);
  const kernels = page.getByRole("region", { name: "Top kernels" }).getByRole("row");
  await expect(cells(kernels.nth(1))).toHaveText(["gemm_kernel", "4", "900 us", "69.2%"]);
  await expect(page.getByRole("region", { name: "Steps" })).toContainText("2 steps: median 500 us");
});

test("each item of the overview leads to its place, and Back returns", async ({ viewer, page }) => {
  // The job has no finding until its host waits.
  const sync = JSON.stringify(host("cuda_runtime", "cudaDeviceSynchronize", 90, 370));
  const waiting = Object.entries(JOB).map(([name, text]) => [
    name,
    text.replace(/"traceEvents": ?\[/, `$&${sync},`),
  ]);
  const cut = trace(2, [kernel("a", 0, 5), kernel("b", 9, 5)]).slice(0, -30);
  await viewer.open({ ...Object.fromEntries(waiting), "rank2.json": cut });
  await page.getByRole("listitem").filter({ hasText: "sync-stall" }).getByRole("button").click();
  await expect(page.getByRole("note")).toContainText(
    "idles for these 150 us, since the host has just waited",
  );
  await expect(viewer.drawer.getByRole("heading").first()).toHaveText("150 us");

  await page.goBack();
  await page.getByRole("button", { name: "gemm_kernel" }).click();
  await expect(viewer.drawer).toContainText("300,000 ns");
  await expect(viewer.drawer).toContainText("Rank 1");

  await page.goBack();
  await page.getByRole("button", { name: /^Step 2/ }).click();
  await expect.poll(async () => (await viewer.time())?.[0]).toBeGreaterThan(450_000);

  await page.goBack();
  const problems = page.getByRole("region", { name: "Problems" });
  await expect(problems).toContainText("truncated");
  await problems.getByRole("button", { name: "Show" }).click();
  await expect(viewer.label("Rank 2")).toBeVisible();
});

test("the tables sort, filter, download and lead to the longest run", async ({ viewer, page }) => {
  await viewer.open(JOB, "page=tables");
  const rows = page.locator("tbody tr");
  await expect(rows.first()).toContainText("gemm_kernel4900 us225 us200 us");
  await expect(rows.first().locator("rect")).toHaveText([/^3 runs of 200 us/, /^1 run of .* to 300 us/]);
  await page.getByRole("button", { name: "Total" }).click();
  await expect(rows.first()).toContainText("nccl");

  await page.getByLabel("Filter names").fill("/^void .*128/");
  await page.getByLabel("Full names").check();
  await expect(rows).toHaveCount(1);
  const [header, row] = await viewer.download();
  expect(header).toMatch(/^name,kind,count,total_ns/);
  expect(row).toContain(`"${GEMM}",compute,4,900000,`);

  await page.getByLabel("Filter names").fill("");
  await page.getByRole("tab", { name: "Operators" }).click();
  await expect(rows).toContainText(["aten::mm4240 us160 us"]);
  await page.getByRole("button", { name: "aten::mm" }).click();
  await expect(viewer.drawer.getByRole("heading").first()).toHaveText("aten::mm");
});

test("SQL keeps every digit, and a slice's id leads to it", async ({ viewer, page }) => {
  await viewer.open(JOB, "page=sql");
  await page
    .getByRole("textbox", { name: "Query" })
    .fill("SELECT id, ts + 1, track_id FROM slice WHERE dur = 300000");
  await page.keyboard.press("Control+Enter");
  const row = page.locator("tbody tr");
  await expect(cells(row).nth(1)).toHaveText("1767225600000600001");
  expect((await viewer.download())[1]).toContain(",1767225600000600001,");
  await row.getByRole("button").click();
  await expect(viewer.drawer).toContainText("300,000 ns");
});

test("SQL has ready queries and a schema, explains errors, and can be cancelled", async ({
  viewer,
  page,
}) => {
  await viewer.open(JOB, "page=sql");
  await page.getByRole("button", { name: "Time in collectives by rank" }).click();
  await expect(cells(page.locator("tbody tr").first())).toHaveText(["0", "1", "0.2"]);
  await page.locator("summary", { hasText: /^flow$/ }).click();
  await expect(page.getByText("The cause.")).toBeVisible();

  const run = async (sql) => {
    await page.getByRole("textbox", { name: "Query" }).fill(sql);
    await page.getByRole("button", { name: "Run", exact: true }).click();
  };
  await run("SELECT nothing_here FROM slice");
  await expect(page.getByRole("alert")).toContainText("no such column: nothing_here");
  await run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("alert")).toHaveText("The query was cancelled.");
});

test("names stay text in the page and in CSV", async ({ viewer, page }) => {
  const markup = "<img src=x onerror=alert(1)><script>alert(2)</script>";
  await viewer.open(
    { "t.json": trace(0, [kernel("=cmd|calc", 0, 9), host("cpu_op", markup, 0, 9, { [markup]: markup })]) },
    "page=tables",
  );
  expect((await viewer.download())[1]).toMatch(/^'=cmd\|calc,/);
  await page.getByRole("tab", { name: "Operators" }).click();
  await page.getByRole("button", { name: markup }).click();
  await expect(viewer.drawer.getByRole("term").last()).toHaveText(markup);
  await expect(page.locator("main img, main script")).toHaveCount(0);
});

test("empty and error states say what is wrong", async ({ viewer, page }) => {
  await viewer.open({ "t.json": trace(0, [host("cpu_op", "aten::add", 0, 9)]) });
  await expect(page.getByText("No device work was recorded")).toBeVisible();
  await expect(page.getByText("This profile marks no steps")).toBeVisible();
  await viewer.goTo("Timeline");
  await page.getByLabel("Filter tracks").fill("zebra");
  await expect(page.getByText("No track matches the filter.")).toBeVisible();
  await page.getByLabel("Search slices").fill("/(/");
  await expect(page.locator(".matches")).toContainText("not a regular expression");
  await viewer.server.stop();
  await viewer.goTo("Kernels and operators");
  await expect(page.getByRole("alert").first()).toContainText("The server does not answer");
});

test("a load shows its progress, and then its failure", async ({ viewer, page }) => {
  const status = { title: "job", isReady: false, failure: "", done: 250e6, total: 1e9 };
  await page.route("**/api/status?", (route) => route.fulfill({ json: status }));
  await viewer.open(JOB);
  await expect(page.getByText("250 MB of 1.00 GB read")).toBeVisible();
  status.failure = "job/rank0.json: does not fit in memory.";
  await expect(page.getByRole("alert")).toHaveText(status.failure);
});
