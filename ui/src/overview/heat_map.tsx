import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Answer } from "../api";
import { duration } from "../format";
import { rankTitle, sourceOf } from "../profile";
import { goToSource } from "../timeline/navigation";
import { Answered, Card, Tabs, useAnswer } from "../widgets";

const FIGURES: [key: string, title: string, meaning: string][] = [
  ["own", "Own time", "A step without its exposed communication. A late rank stands out."],
  ["step", "Step", "The whole step."],
  ["compute", "Compute", "The time in which a kernel computes."],
  ["communication", "Communication", "Exposed communication. A rank that waits for others stands out."],
];

/** The least excess that gets the darkest colour, so that a healthy job's noise stays pale. */
const LEAST_DARK_EXCESS = 0.25;

function Cells({
  cells,
  devicesInColumn,
  stepsInRow,
  meaning,
}: Answer<"heat"> & { meaning: string }): JSX.Element {
  const values = cells.map((cell) => cell.value).sort((a, b) => a - b);
  const median = values[(values.length - 1) >> 1] ?? 0;
  const darkest = Math.max(values.at(-1) ?? 0, median * (1 + LEAST_DARK_EXCESS), 1);
  const columns = new Map(cells.toReversed().map((cell) => [cell.column, cell]));
  const rows = new Map(cells.map((cell) => [cell.row, cell]));
  const isLabelled = (at: number, all: number): boolean => at % Math.ceil(all / 16) === 0;
  const hasSiblings = (source: number): boolean => (sourceOf(source)?.devices.length ?? 0) > 1;
  return (
    <>
      <p class="muted">
        {meaning} Ranks go across and steps down. The faintest is the median, {duration(median)}, or less, and
        the strongest {duration(darkest)}.
        {devicesInColumn * stepsInRow > 1 &&
          ` A cell is the highest of ${String(devicesInColumn * stepsInRow)}.`}
      </p>
      <div
        class="heat-map"
        style={{ "--columns": columns.size, "--height": rows.size > 12 ? "9px" : "18px" }}
      >
        {[...columns].map(([column, { source, device }]) =>
          isLabelled(column, columns.size) ? (
            <b key={`across ${String(column)}`} style={{ gridArea: `1 / ${String(column + 2)}` }}>
              {sourceOf(source)?.rank}
              {hasSiblings(source) && `.${String(device)}`}
            </b>
          ) : null,
        )}
        {[...rows].map(([row, { number }]) =>
          isLabelled(row, rows.size) ? (
            <b key={`down ${String(row)}`} class="step" style={{ gridArea: `${String(row + 2)} / 1` }}>
              Step {number}
            </b>
          ) : null,
        )}
        {cells.map((cell) => {
          const device = hasSiblings(cell.source) ? `, device ${String(cell.device)}` : "";
          const title = `${rankTitle(cell.source)}${device}, step ${cell.number}: ${duration(cell.value)}`;
          const excess = Math.max(0, cell.value - median) / (darkest - median);
          return (
            <button
              key={title}
              title={title}
              aria-label={title}
              tabIndex={cell.value === values.at(-1) ? 0 : -1}
              style={{
                gridArea: `${String(cell.row + 2)} / ${String(cell.column + 2)}`,
                "--strength": `${String(Math.round(12 + 88 * excess))}%`,
              }}
              onClick={() => {
                goToSource(cell.source, cell, cell.device);
              }}
            />
          );
        })}
      </div>
    </>
  );
}

export function HeatMap(): JSX.Element {
  const [figure, setFigure] = useState("own");
  const tabs = (
    <Tabs tabs={FIGURES.map(([key, title]) => [key, title])} current={figure} onChoose={setFigure} />
  );
  const meaning = FIGURES.find(([key]) => key === figure)?.[2] ?? "";
  return (
    <Card title="Ranks by step" aside={tabs} isWide>
      <Answered asked={useAnswer("heat", { figure })} waiting="Adding up the steps">
        {(heat) => <Cells {...heat} meaning={meaning} />}
      </Answered>
    </Card>
  );
}
