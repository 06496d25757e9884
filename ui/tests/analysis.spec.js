import { host, JOB, kernel, trace } from "./profiles.js";
import { expect, test } from "./viewer.js";

/** A model's one step, in which a matrix multiply takes `gemm` microseconds. */
const run = (gemm) =>
  trace(0, [
    host("user_annotation", "ProfilerStep#1", 0, 100),
    host("python_function", "nn.Module: <b>Block_0", 1, 50),
    host("cpu_op", "aten::mm", 2, 10),
    host("cuda_runtime", "cudaLaunchKernel", 3, 1, { correlation: 1 }),
    host("cpu_op", "aten::relu", 20, 10),
    host("cuda_runtime", "cudaLaunchKernel", 21, 1, { correlation: 2 }),
    kernel("gemm", 10, gemm, 7, 1),
    kernel("relu", 10 + gemm, 100, 7, 2),
  ]);

test("an operator's line leads to its kernel, and its table opens in SQL", async ({ viewer, page }) => {
  await viewer.open({ "t.json": run(300) });
  await page.getByRole("button", { name: "Analysis" }).click();
  const operators = page.getByRole("region", { name: "Operators" });
  await expect(operators.getByRole("row").nth(1)).toContainText("75.0%");
  await expect(page.getByRole("region", { name: "Modules" })).toContainText("<b>Block");
  await operators.getByRole("button", { name: "aten::mm" }).click();
  await expect(viewer.drawer).toContainText("gemm");
  await page.goBack();
  await operators.getByRole("button", { name: "Open in SQL" }).click();
  await expect(page.getByRole("cell", { name: "aten::relu" })).toBeVisible();
});

test("a point of the roofline leads to its kernel, and the overview has the MFU", async ({
  viewer,
  page,
}) => {
  const square = [4096, 4096];
  const shapes = { "Input Dims": [square, square], "Input type": ["c10::Half", "c10::Half"] };
  const events = [
    host("cpu_op", "aten::mm", 0, 10, shapes),
    host("cuda_runtime", "cudaLaunchKernel", 1, 1, { correlation: 1 }),
    host("cpu_op", "aten::add", 20, 10, shapes),
    host("cuda_runtime", "cudaLaunchKernel", 21, 1, { correlation: 2 }),
    kernel("gemm", 10, 890, 7, 1),
    kernel("adding", 900, 100, 7, 2),
  ];
  const deviceProperties = [{ id: 0, name: "NVIDIA A100-SXM4-80GB" }];
  await viewer.open({ "t.json": JSON.stringify({ deviceProperties, traceEvents: events }) });
  await expect(page.getByRole("region", { name: "Summary" })).toContainText(
    "MFU44.1%of the A100 80GB's 312 TFLOP/s",
  );
  await page.getByRole("button", { name: "Analysis" }).click();
  await page.getByRole("tab", { name: "Efficiency" }).click();
  const [product, sum] = ["sort-0", "sort-1"].map((sort) => page.locator(`.chart circle.${sort}`));
  const [high, low] = [await product.boundingBox(), await sum.boundingBox()];
  expect(high.y).toBeLessThan(low.y);
  expect(high.x).toBeGreaterThan(low.x);
  await sum.click();
  await expect(viewer.drawer).toContainText("adding");
});

test("the flame graph is to scale, and zooms", async ({ viewer, page }) => {
  await viewer.open({ "t.json": run(300) });
  await page.getByRole("button", { name: "Analysis" }).click();
  await page.getByRole("tab", { name: "Flame graph" }).click();
  const box = (name) => page.locator(".flame").getByRole("button", { name, exact: true });
  const width = async (name) => (await box(name).boundingBox()).width;
  const whole = await width("All device work");
  expect((await width("relu")) / whole).toBeCloseTo(0.25);
  await box("aten::relu").click();
  await expect(box("gemm")).toBeHidden();
  expect(await width("relu")).toBeCloseTo(whole);
});

test("the matrix shows each link's rate", async ({ viewer, page }) => {
  const files = [0, 1].flatMap((rank) => {
    const folder = `rank${rank}_ascend_pt/ASCEND_PROFILER_OUTPUT`;
    const step = (entries) => JSON.stringify({ step1: { collective: entries } });
    const times = { "Start Timestamp(us)": 1736412474757000 + rank, "Elapse Time(ms)": 2 };
    const link = { "Transport Type": "HCCS", "Transit Size(MB)": 20 - 15 * rank, "Transit Time(ms)": 1 };
    return [
      [
        `${folder}/communication.json`,
        step({ "hcom_allReduce__271_0_1@1": { "Communication Time Info": times } }),
      ],
      [
        `${folder}/communication_matrix.json`,
        step({ "allreduce-total@1": { [`${rank}-${1 - rank}`]: link } }),
      ],
    ];
  });
  await viewer.open(Object.fromEntries(files));
  await page.getByRole("button", { name: "Analysis" }).click();
  await page.getByRole("tab", { name: "Collectives" }).click();
  await expect(page.getByTitle("rank 0 to 1 over HCCS")).toHaveText("20.0");
  await expect(page.getByTitle("rank 1 to 0 over HCCS")).toHaveText("5.0");
});

test("counters name the kernel under which they rise, and copies show their ceiling", async ({
  viewer,
  page,
}) => {
  const work = (cat, name, ts, args) => ({
    ph: "X",
    cat,
    name,
    pid: 0,
    tid: 7,
    ts,
    dur: 100,
    args: { device: 0, stream: 7, ...args },
  });
  const allocated = (ts, total) => ({
    ph: "i",
    cat: "cpu_instant_event",
    name: "[memory]",
    pid: 9,
    tid: 9,
    ts,
    args: {
      "Device Type": 1,
      "Device Id": 0,
      Addr: ts,
      Bytes: 1,
      "Total Allocated": total,
      "Total Reserved": 9000,
    },
  });
  const traceEvents = [
    allocated(1000, 2000),
    work("kernel", "relu", 1000),
    work("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 1100, { bytes: 2_000_000 }),
    allocated(1200, 8000),
    work("kernel", "gemm", 1200),
  ];
  await viewer.open({
    "t.json": JSON.stringify({ traceEvents }),
    "node.txt":
      "Running host_to_device_memcpy_ce.\nmemcpy CE CPU(row) -> GPU(column)\n 0\n0 50.00\nSUM host_to_device_memcpy_ce 50.00\n",
  });
  await page.getByRole("button", { name: "Analysis" }).click();
  await page.getByRole("tab", { name: "Counters" }).click();
  await expect(page.getByRole("region", { name: "Counters by kernel" })).toContainText(
    /Allocated\s*gemm\s*8.00 kB/,
  );
  await page.getByRole("tab", { name: "Copies and memory" }).click();
  await expect(page.getByRole("region", { name: "Copies against the measured ceiling" })).toContainText(
    "40%",
  );
});

test("one run has no page of changes", async ({ viewer, page }) => {
  await viewer.open(JOB);
  await expect(page.getByRole("button", { name: "Analysis" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Changes" })).toBeHidden();
});

test("two runs open on what changed, and share a timeline", async ({ viewer, page }) => {
  await viewer.compare(run(300), run(500));
  await expect(page.locator(".verdict")).toContainText("Slower");
  await expect(page.getByRole("region", { name: "Kernels" }).getByRole("row").nth(1)).toContainText(
    "+200 us",
  );
  await page.getByRole("region", { name: "Kernels" }).getByRole("button", { name: "gemm" }).click();
  await expect(page.getByRole("note")).toContainText(
    "after the change takes 500 us, and the nearest one before it 300 us",
  );
  await expect(page.getByText(/Rank 0.*before/).first()).toBeVisible();
  await expect(page.getByText(/Rank 0.*after/).first()).toBeVisible();
});

test("an operator's change leads to its kernels in both runs", async ({ viewer, page }) => {
  await viewer.compare(run(300), run(500));
  await page.getByRole("region", { name: "Operators" }).getByRole("button", { name: "aten::mm" }).click();
  await expect(page.getByRole("note")).toContainText(
    "takes 500 us on the device (10.0 us on the host), and the nearest one before it 300 us on the device",
  );
  await expect(page.locator(".listed .name").filter({ hasText: "stream 7" })).toHaveCount(2);
});

test("a finding that is new or gone opens in the run that has it", async ({ viewer, page }) => {
  const steps = (wait) =>
    trace(
      0,
      [0, 1, 2].flatMap((step) => {
        const at = step * (10_000 + wait);
        return [
          host("user_annotation", `ProfilerStep#${step}`, at, 10_000 + wait),
          host("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, wait),
          host("cuda_runtime", "cudaLaunchKernel", at + wait, 5, { correlation: step + 1 }),
          kernel("gemm", at + wait + 10, 9990, 7, step + 1),
        ];
      }),
    );
  for (const [before, after, lead, run] of [
    [1, 9000, "new", "after"],
    [9000, 1, "gone", "before"],
  ]) {
    await page.goto("about:blank");
    await viewer.server?.stop();
    await viewer.compare(steps(before), steps(after));
    await page
      .locator(".item")
      .filter({ hasText: `${lead} data-loader` })
      .getByRole("button")
      .click();
    await expect(page.getByRole("note")).toContainText(
      /idles for these 9.0\d ms, while the host is in enumerate/,
    );
    expect(viewer.parameter("evidence")).toBe(`${run}.data-loader`);
    await viewer.settle();
  }
});

test("every page of totals shows one of two runs", async ({ viewer, page }) => {
  await viewer.compare(run(300), run(500));
  for (const [title, after, before] of [
    ["Overview", "Step time610 us", "Step time410 us"],
    ["Analysis", "500 us", "300 us"],
    ["Kernels and operators", "gemm1500 us", "gemm1300 us"],
  ]) {
    await viewer.goTo(title);
    await page.getByRole("tab", { name: "After" }).click();
    await expect(page.locator("main")).toContainText(after);
    await page.getByRole("tab", { name: "Before" }).click();
    await expect(page.locator("main")).toContainText(before);
    await expect(page.locator("main")).not.toContainText(after);
  }
});

test("what-if predicts a step, and keeps its question in the address", async ({ viewer, page }) => {
  await viewer.open({ "t.json": run(300) });
  await page.getByRole("button", { name: "Analysis" }).click();
  await page.getByRole("tab", { name: "What if" }).click();
  await page.getByLabel("Work to scale").fill("gemm");
  await page.getByRole("button", { name: "Add" }).click();
  await expect(page.locator(".prediction")).toContainText("260 us instead of 410 us");
  await expect(page).toHaveURL(/if=gemm/);
  await page.reload();
  await page.getByLabel("gemm=0.5").click();
  await expect(page.locator(".prediction")).toContainText("would still take 410 us");
});

test("the timeline marks the critical path on its tracks", async ({ viewer, page }) => {
  await viewer.open({ "t.json": run(300) });
  await page.getByRole("button", { name: "Timeline", exact: true }).click();
  const painted = () =>
    page.locator("canvas.overlay").evaluate((canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return data.filter((value, at) => at % 4 === 3 && value > 0).length;
    });
  const before = await painted();
  const answer = page.waitForResponse(/critical-path/);
  await page.getByRole("button", { name: "Critical path" }).click();
  const { tracks } = await (await answer).json();
  const lengths = tracks.map(({ spans }) => spans.reduce((all, { start, end }) => all + end - start, 0));
  expect(lengths).toEqual([4000, 406000]);
  await expect.poll(painted).toBeGreaterThan(before + 1000);
});
