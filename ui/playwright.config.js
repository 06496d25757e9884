import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/programs.js";

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  forbidOnly: true,
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "dot",
  use: { viewport: { width: 1280, height: 720 }, actionTimeout: 20_000, launchOptions },
});
