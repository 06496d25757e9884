import { resolve } from "node:path";
import { expect, test } from "./viewer.js";

test("a recording has its ranks, then its machine with the host first", async ({ viewer, page }) => {
  await viewer.serve("view", resolve("../tests/samples/recording-v1"), "--no-cache");
  await viewer.goTo("Timeline");
  await viewer.settle();
  await page.getByLabel("Filter tracks").fill("used");
  await expect(viewer.labels().first()).toHaveText(/^Machine /);
  await expect(viewer.labels().nth(1)).toHaveText("Memory Usage");
  await expect(viewer.labels().nth(3)).toHaveText("Device 0");
  await page.getByLabel("Filter tracks").fill("stream");
  await expect(viewer.labels()).toHaveText(["Rank 3", "Device 1", "stream 7"]);
});
