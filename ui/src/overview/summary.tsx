// The top of the overview: how long a step takes, where that time goes, and what to fix.
import type { JSX } from "preact";
import type { Overview } from "../api";
import { PART_NAMES } from "../colours";
import { duration, percent } from "../format";
import { run } from "../state";
import { goToEvidence } from "../timeline/navigation";
import { Card, Notice, PartsBar, sum } from "../widgets";

function Figure({ title, value, note }: { title: string; value: string; note: string }): JSX.Element {
  return (
    <div class="figure">
      <h2>{title}</h2>
      <strong>{value}</strong>
      <span class="muted">{note}</span>
    </div>
  );
}

export function Summary({
  steps,
  stepTime,
  unprofiledStepTime,
  stepParts,
  headlines,
  devices,
}: Overview): JSX.Element {
  const rest = headlines.flatMap(({ text, figure }) => (figure ? [] : [text])).join(" ");
  const hasSteps = steps.length > 0;
  const isSlowed = unprofiledStepTime !== null && unprofiledStepTime < 0.97 * stepTime;
  const usual = hasSteps ? `the mean of ${String(steps.length)}` : "no steps are marked";
  return (
    <section class="card wide summary" aria-label="Summary">
      <Figure
        title={hasSteps ? "Step time" : "Profiled time"}
        value={duration(stepTime)}
        note={isSlowed ? `about ${duration(unprofiledStepTime)} without the profiler` : usual}
      />
      {headlines.map(
        ({ name, figure, note }) => figure && <Figure key={name} title={name} value={figure} note={note} />,
      )}
      {stepParts && (
        <div class="breakdown">
          <h2>
            {hasSteps ? "Where a step goes" : "Where it goes"}{" "}
            <span class="muted">
              {[devices.length > 1 && "on the slowest rank", isSlowed && "with the profiler on"]
                .filter(Boolean)
                .join(", ")}
            </span>
          </h2>
          <PartsBar parts={stepParts} />
          <ul>
            {stepParts.map((ns, part) => (
              <li key={part}>
                <i class={`swatch part-${String(part)}`} />
                {PART_NAMES[part]} <b>{percent(ns, sum(stepParts))}</b>{" "}
                <span class="muted">{duration(ns)}</span>
              </li>
            ))}
          </ul>
        </div>
      )}
      {rest && <p class="muted">{rest}</p>}
    </section>
  );
}

export function Findings({ findings, stepTime, unprofiledStepTime }: Overview): JSX.Element {
  const order = findings.length > 1 && <span class="muted">the largest gain first</span>;
  return (
    <Card title="What to fix" aside={order} isWide>
      {findings.length === 0 && (
        <Notice>Nothing stands out. The Analysis page has the figures that were checked.</Notice>
      )}
      <ul class="findings">
        {findings.map(({ kind, cost, gain, message, advice }) => (
          <li key={message}>
            <div class="cost">
              <p>
                <strong>{gain === null ? duration(cost) : `−${duration(gain)}`}</strong>{" "}
                <span class="muted">
                  {gain === null ? "lost in all" : percent(gain, unprofiledStepTime ?? stepTime)}
                </span>
              </p>
              <span class="tag">{kind}</span>
            </div>
            <div>
              <p>{message}</p>
              <p class="muted">{advice}</p>
            </div>
            <button
              onClick={() => {
                goToEvidence(`${run.value}.${kind}`);
              }}
            >
              Show on the timeline
            </button>
          </li>
        ))}
      </ul>
    </Card>
  );
}
