import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Overview } from "../api";
import { count, duration, percent } from "../format";
import { rankTitle, sourceOf } from "../profile";
import { goToLongestStretch, goToSource } from "../timeline/navigation";
import { PartsBar, sum } from "../widgets";

const HEADINGS = ["Compute", "Comm.", "Copy", "Idle"];

export function Devices({ devices }: Overview): JSX.Element {
  const [limit, setLimit] = useState(16);
  const [sortPart, setSortPart] = useState<number>();
  const share = (row: (typeof devices)[number]): number =>
    (row.parts[sortPart ?? 0] ?? 0) / (sum(row.parts) || 1);
  const rows = sortPart === undefined ? devices : devices.toSorted((a, b) => share(b) - share(a));
  const longest = devices.reduce((most, row) => Math.max(most, sum(row.parts)), 1);
  return (
    <>
      <table class="data devices">
        <thead>
          <tr>
            <th class="text" aria-sort={sortPart === undefined ? "ascending" : undefined}>
              <button
                onClick={() => {
                  setSortPart(undefined);
                }}
              >
                Rank
              </button>
            </th>
            <th class="name" />
            <th>Span</th>
            {HEADINGS.map((heading, part) => (
              <th key={heading} aria-sort={sortPart === part ? "descending" : undefined}>
                <button
                  onClick={() => {
                    setSortPart(part);
                  }}
                >
                  {heading}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map(({ source, device, hasSiblings, hardware, parts }) => (
            <tr key={`${String(source)}.${String(device)}`}>
              <td class="text">
                <button
                  class="link"
                  title={sourceOf(source)?.path}
                  onClick={() => {
                    goToSource(source, sourceOf(source), device);
                  }}
                >
                  {rankTitle(source)}
                  {hasSiblings && `, device ${String(device)}`}
                </button>{" "}
                <span class="muted">{hardware}</span>
              </td>
              <td class="name">
                <div style={{ width: percent(sum(parts), longest) }}>
                  <PartsBar
                    parts={parts}
                    onChoose={(part) => {
                      goToLongestStretch(source, device, part);
                    }}
                  />
                </div>
              </td>
              <td>{duration(sum(parts))}</td>
              {parts.map((ns, part) => (
                <td key={part} title={duration(ns)}>
                  {percent(ns, sum(parts))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button
          class="more"
          onClick={() => {
            setLimit(Infinity);
          }}
        >
          Show all {count(rows.length)} devices
        </button>
      )}
    </>
  );
}
