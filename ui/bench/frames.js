export const quantile = (values, share) =>
  [...values].sort((a, b) => a - b)[Math.ceil(share * values.length) - 1];
export const spread = (ms) => `${quantile(ms, 0.5).toFixed(1)} ms, ${quantile(ms, 0.99).toFixed(1)} ms`;

/** Times between frames while `act` runs. */
export async function measureFrames(page, act) {
  await page.evaluate(() => {
    window.stamps = [];
    const note = (stamp) => window.stamps?.push(stamp) && requestAnimationFrame(note);
    requestAnimationFrame(note);
  });
  await act();
  const stamps = await page.evaluate(() => {
    const noted = window.stamps;
    delete window.stamps;
    return noted;
  });
  return spread(stamps.slice(1).map((stamp, at) => stamp - stamps[at]));
}

/** What any page pays here for changing every pixel of the window. */
export async function fillCanvas() {
  const canvas = Object.assign(document.createElement("canvas"), { width: innerWidth, height: innerHeight });
  const context = document.body.appendChild(canvas).getContext("2d");
  for (let frame = 0; frame < 120; frame++) {
    context.fillStyle = `hsl(${frame} 50% 50%)`;
    context.fillRect(0, 0, innerWidth, innerHeight);
    await new Promise(requestAnimationFrame);
  }
}
