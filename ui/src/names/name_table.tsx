import type { JSX } from "preact";
import type { Bin, Figure, NameRow } from "../api";
import { count, counted, duration, percent } from "../format";
import { SliceLink } from "../widgets";

const HEADINGS: Record<Figure, [title: string, meaning: string]> = {
  count: ["Count", "Times that it ran"],
  total: ["Total", "Sum of durations. Overlapping runs each count in full"],
  self: ["Self", "Time in which none of its children ran"],
  mean: ["Mean", "Mean duration"],
  median: ["Median", "Median duration, within 0.4%"],
  p99: ["p99", "99th percentile, within 0.4%"],
  min: ["Min", "Shortest duration"],
  max: ["Max", "Longest duration"],
};

/** Heights are square roots, so that a rare slow run still shows. */
function Histogram({ row, bins }: { row: NameRow; bins: Bin[] }): JSX.Element {
  const [WIDTH, HEIGHT, WIDEST_BIN] = [128, 18, 8];
  const most = Math.max(...bins.map(([, , runs]) => runs));
  const width = Math.min(WIDEST_BIN, WIDTH / bins.length);
  const left = (WIDTH - width * bins.length) / 2;
  return (
    <svg
      class="histogram"
      role="img"
      aria-label={`Durations from ${duration(row.min)} to ${duration(row.max)}`}
    >
      {bins.map(([lowest, highest, runs], bin) => {
        const height = Math.max(1.5, HEIGHT * Math.sqrt(runs / most));
        return (
          runs > 0 && (
            <rect key={bin} x={left + bin * width} y={HEIGHT - height} width={width - 1} height={height}>
              <title>{`${counted(runs, "run")} of ${duration(lowest)} to ${duration(highest)}`}</title>
            </rect>
          )
        );
      })}
    </svg>
  );
}

interface Props {
  rows: NameRow[];
  figures: Figure[];
  /** The figure that the last column gives as a share, and of what. */
  share?: [figure: Figure, whole: number];
  sort: string;
  onSort: (sort: string) => void;
  onChoose: (row: NameRow) => void;
  showsFullNames?: boolean;
}

export function NameTable({
  rows,
  figures,
  share,
  sort,
  onSort,
  onChoose,
  showsFullNames,
}: Props): JSX.Element {
  const heading = (column: string, title: string, meaning?: string): JSX.Element => {
    const [first, second] = column === "label" ? [column, `-${column}`] : [`-${column}`, column];
    const order = sort === column ? "ascending" : sort === `-${column}` ? "descending" : undefined;
    return (
      <th key={column} class={column === "label" ? "name" : ""} aria-sort={order} title={meaning}>
        <button
          onClick={() => {
            onSort(sort === first ? second : first);
          }}
        >
          {title}
        </button>
      </th>
    );
  };
  return (
    <table class="data">
      <thead>
        <tr>
          {heading("label", "Name")}
          {figures.map((figure) => heading(figure, ...HEADINGS[figure]))}
          {share && (
            <th class="share" title={`Its part of all ${share[0]} time in this table`}>
              Share
            </th>
          )}
          {rows[0]?.histogram && (
            <th class="text" title="From the shortest run to the longest, on a logarithmic scale">
              Durations
            </th>
          )}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.kind + row.name}>
            <td class="name">
              <SliceLink
                {...row}
                text={showsFullNames ? row.name : undefined}
                title={`${row.name}\n\nClick for its longest run.`}
                onClick={() => {
                  onChoose(row);
                }}
              />
            </td>
            {figures.map((figure) => (
              <td key={figure}>{figure === "count" ? count(row.count) : duration(row[figure])}</td>
            ))}
            {share && (
              <td class="share" style={{ "--share": percent(row[share[0]], share[1]) }}>
                {percent(row[share[0]], share[1])}
              </td>
            )}
            {row.histogram && (
              <td class="text">
                <Histogram row={row} bins={row.histogram} />
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
