import type { JSX } from "preact";
import type { ComparedTensors } from "../api";

const HEIGHT = 210;
const MARGIN = 18;

/** On a logarithmic scale, with a row for no error at the bottom and one for an infinite error at the top. */
export function ErrorPlot(props: {
  compared: ComparedTensors;
  chosen: number;
  onChoose: (row: number) => void;
}): JSX.Element {
  const { points, first } = props.compared;
  const powers = points
    .flatMap(({ error, tolerance }) => [error ?? 0, tolerance])
    .filter((value) => value > 0)
    .map(Math.log10);
  const low = Math.floor(Math.min(...powers, -1)) - 1;
  const high = Math.ceil(Math.max(...powers, 0)) + 1;
  const rowOf = (power: number): number => MARGIN + ((HEIGHT - 2 * MARGIN) * (high - power)) / (high - low);
  const y = (error: number | null): number =>
    rowOf(error === null ? high : error > 0 ? Math.log10(error) : low);
  const x = (place: number): string => `${String(5 + (94 * place) / points.length)}%`;
  const stride = Math.ceil((high - low) / 9);
  const ticks = Array.from({ length: high - low + 1 }, (_, at) => low + at).filter(
    (power) => power === high || ((power - low) % stride === 0 && power <= high - stride),
  );
  return (
    <svg class="errors" height={HEIGHT} role="img" aria-label="Relative error along the order of execution">
      {ticks.map((power) => (
        <g key={power}>
          <line class="grid" x1={x(0)} x2={x(points.length)} y1={rowOf(power)} y2={rowOf(power)} />
          <text x="4.3%" y={rowOf(power) + 4}>
            {power === low ? "0" : power === high ? "∞" : `1e${String(power)}`}
          </text>
        </g>
      ))}
      {points.map(({ row, title, error, tolerance, differs }, place) => (
        <g
          key={row}
          class={[differs && "differs", row === props.chosen && "chosen"].filter(Boolean).join(" ")}
          onClick={() => {
            props.onChoose(row);
          }}
        >
          <title>{`${title}: ${error?.toPrecision(2) ?? "∞"}`}</title>
          <rect x={x(place)} width={`${String(94 / points.length)}%`} height={HEIGHT} />
          <line class="tolerance" x1={x(place)} x2={x(place + 1)} y1={y(tolerance)} y2={y(tolerance)} />
          <circle cx={x(place + 0.5)} cy={y(error)} r={row === first ? 6 : points.length > 300 ? 1.5 : 3} />
        </g>
      ))}
    </svg>
  );
}
