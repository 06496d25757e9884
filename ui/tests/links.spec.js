import { expect, test } from "./viewer.js";

const RESULT = `Device 0: <b>GPU
Device 1: <b>GPU
Device 2: <b>GPU
Running host_to_device_memcpy_ce.
memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)
 0 1 2
0 55.00 27.00 50.00
SUM host_to_device_memcpy_ce 132.00
`;

test("a bandwidth result opens on its verdict and a heat map", async ({ viewer, page }) => {
  await viewer.write({ "node.txt": RESULT });
  await viewer.serve("bandwidth", `${viewer.folder}/node.txt`, "--view");
  await expect(page.locator(".verdict")).toContainText("3 × <b>GPU");
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("Device 1 copies from the host");
  await expect(page.locator(".heat")).toHaveText(["55.0", "▼27.0", "50.0"]);
  await expect(page.locator(".heat.flagged")).toHaveText("▼27.0");
  const colours = await page
    .locator(".heat")
    .evaluateAll((cells) => cells.map((cell) => getComputedStyle(cell).backgroundColor));
  expect(new Set(colours).size).toBe(3);
});
