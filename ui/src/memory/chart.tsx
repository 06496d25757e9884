import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MemoryChart, MemoryUse, Span } from "../api";
import { bytes, count, time } from "../format";
import { memoryBand, memoryBands, memoryMoment, memoryZoom } from "../state";
import { Notice, sum, useAnswer } from "../widgets";
import { bandColour, withoutFolder } from "./bands";

const HEIGHT = 300;
const LEFT = 62;
const TOP = 16;
const BOTTOM = HEIGHT - 20;
const FEWEST_MOMENTS = 8;
const LEAST_DRAG = 4;

type Column = MemoryChart["columns"][number];

/** Moments from `start` up to `end`, moved and cut to lie among the `all` that there are. */
function within(start: number, end: number, all: number): Span {
  const length = Math.round(Math.min(all, Math.max(FEWEST_MOMENTS, end - start)));
  const first = Math.round(Math.max(0, Math.min(start, all - length)));
  return { start: first, end: first + length };
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function multiples(step: number, from: number, to: number): number[] {
  const first = Math.ceil(from / step);
  return Array.from(
    { length: Math.max(0, Math.floor(to / step) - first + 1) },
    (_, at) => (first + at) * step,
  );
}

/** The first moment of a column, as the server divides them. */
function edge({ first, last, columns }: MemoryChart, column: number): number {
  return first + Math.ceil(((last - first + 1) * column) / columns.length);
}

function columnAt(chart: MemoryChart, moment: number): Column | undefined {
  return chart.columns[
    Math.floor(((Math.floor(moment) - chart.first) * chart.columns.length) / (chart.last - chart.first + 1))
  ];
}

function bandAt(column: Column, height: number): number | undefined {
  let top = 0;
  const band = column.bytes.findIndex((own) => (top += own) > height);
  return band < 0 || height < 0 ? undefined : band;
}

function useWidth(): [number, RefObject<HTMLDivElement>] {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(800);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      setWidth(Math.max(LEFT + 50, Math.round(entry?.contentRect.width ?? 0)));
    });
    if (element.current) observer.observe(element.current);
    return () => {
      observer.disconnect();
    };
  }, []);
  return [width, element];
}

/** While the next answer is awaited, the last is stretched to fit. */
export function Chart({ use, chosen }: { use: MemoryUse; chosen: number }): JSX.Element {
  const all = use.moments + 1;
  const view = within(memoryZoom.value?.start ?? 0, memoryZoom.value?.end ?? all, all);
  const length = view.end - view.start;
  const [width, element] = useWidth();
  const [pointer, setPointer] = useState<{ x: number; y: number; from?: number }>();
  const { answer: chart, error } = useAnswer("memory-chart", {
    device: use.device,
    bands: memoryBands.value,
    first: view.start,
    last: view.end - 1,
    columns: Math.min(1000, Math.ceil((width - LEFT) / 2)),
  });

  const highest = Math.max(
    1,
    ...(chart?.columns ?? []).map((one) => Math.max(sum(one.bytes), one.reserved ?? 0)),
  );
  const x = (moment: number): number => LEFT + ((moment - view.start) / length) * (width - LEFT);
  const y = (size: number): number => BOTTOM - (size / highest) * (BOTTOM - TOP);
  const momentAt = (left: number): number => view.start + ((left - LEFT) / (width - LEFT)) * length;
  const steps = (own: MemoryChart, heightOf: (column: Column) => number): string =>
    own.columns
      .map(
        (column, at) =>
          `${at > 0 ? "V" : `M${String(x(own.first))} `}${y(heightOf(column)).toFixed(1)}H${x(edge(own, at + 1)).toFixed(1)}`,
      )
      .join("");
  const zoomTo = (start: number, end: number): void => {
    const next = within(start, end, all);
    memoryZoom.value = next.end - next.start < all ? next : undefined;
  };
  const zoomBy = (factor: number, around: number): void => {
    zoomTo(around - (around - view.start) * factor, around + (view.end - around) * factor);
  };
  const placeOf = (event: MouseEvent): { x: number; y: number } => {
    const box = element.current?.getBoundingClientRect();
    return { x: event.clientX - (box?.left ?? 0), y: event.clientY - (box?.top ?? 0) };
  };
  const hovered = chart && pointer && columnAt(chart, momentAt(pointer.x));
  const hoveredBand = hovered && bandAt(hovered, ((BOTTOM - pointer.y) / (BOTTOM - TOP)) * highest);
  const middle = hovered ? momentAt(pointer.x) : view.start + length / 2;
  const keys: Record<string, [number, number]> = {
    KeyW: [(view.start + middle) / 2, (view.end + middle) / 2],
    KeyS: [2 * view.start - middle, 2 * view.end - middle],
    KeyA: [view.start - length / 4, view.end - length / 4],
    KeyD: [view.start + length / 4, view.end + length / 4],
    Digit0: [0, all],
  };
  const marks: [string, number | null][] = [
    ["peak", use.failure === null || Math.abs(x(use.peak) - x(use.failure)) > 90 ? use.peak : null],
    ["out of memory", use.failure],
  ];
  const tickStep = roundStep((length * 110) / (width - LEFT));

  return (
    <div
      class="memory-chart"
      ref={element}
      tabIndex={0}
      role="group"
      aria-label="Memory over time. W and S zoom, A and D pan, and 0 shows all."
      onKeyDown={(event) => {
        const target = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.code];
        if (target) zoomTo(...target);
      }}
    >
      <svg
        width={width}
        height={HEIGHT}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setPointer({ ...placeOf(event), from: placeOf(event).x });
        }}
        onPointerMove={(event) => {
          setPointer((last) => ({ ...last, ...placeOf(event) }));
        }}
        onPointerLeave={() => {
          setPointer(undefined);
        }}
        onPointerUp={(event) => {
          const { x: to } = placeOf(event);
          const from = pointer?.from ?? to;
          setPointer(placeOf(event));
          if (Math.abs(to - from) >= LEAST_DRAG) {
            zoomTo(momentAt(Math.min(from, to)), momentAt(Math.max(from, to)));
          } else if (hovered) {
            memoryMoment.value = hovered.moment;
            memoryBand.value = hoveredBand;
          }
        }}
        onWheel={(event) => {
          if (!event.ctrlKey && !event.metaKey) return;
          event.preventDefault();
          zoomBy(Math.exp(Math.max(-60, Math.min(60, event.deltaY)) / 120), momentAt(placeOf(event).x));
        }}
      >
        {multiples(roundStep(highest / 5), 0, highest).map((size) => (
          <g key={size}>
            <line class="grid" x1={LEFT} x2={width} y1={y(size)} y2={y(size)} />
            <text x={LEFT - 6} y={y(size) + 4} text-anchor="end">
              {bytes(size)}
            </text>
          </g>
        ))}
        <svg
          x={LEFT}
          width={width - LEFT}
          height={HEIGHT}
          viewBox={[LEFT, 0, width - LEFT, HEIGHT].join(" ")}
        >
          {chart?.names.map((_, below) => {
            // The topmost goes first, and each lower one is painted over it.
            const band = chart.names.length - 1 - below;
            const outline = steps(chart, (column) => sum(column.bytes.slice(0, band + 1)));
            return (
              <path
                key={band}
                class="band"
                fill={bandColour(band)}
                d={`${outline}V${String(BOTTOM)}H${String(x(chart.first))}z`}
              />
            );
          })}
          {chart?.columns[0]?.reserved != null && (
            <path class="reserved" d={steps(chart, (column) => column.reserved ?? 0)} />
          )}
          {chart &&
            multiples(tickStep, view.start, view.end - tickStep / 2).map((moment) => {
              const elapsed = columnAt(chart, moment)?.time;
              const shown = (chart.columns.at(-1)?.time ?? 0) - (chart.columns[0]?.time ?? 0);
              return (
                <text key={moment} x={x(moment) + 3} y={HEIGHT - 5}>
                  {elapsed == null ? `event ${count(moment)}` : time(elapsed, shown / 500)}
                </text>
              );
            })}
          {marks.map(
            ([name, moment]) =>
              moment !== null && (
                <text
                  key={name}
                  class="mark"
                  x={x(moment + 0.5)}
                  y={11}
                  text-anchor={x(moment) > width / 2 ? "end" : "start"}
                >
                  {x(moment) > width / 2 ? `${name} ▾` : `▾ ${name}`}
                </text>
              ),
          )}
          <line class="chosen" x1={x(chosen + 0.5)} x2={x(chosen + 0.5)} y1={TOP} y2={BOTTOM} />
          {pointer?.from !== undefined && (
            <rect
              class="drag"
              x={Math.min(pointer.from, pointer.x)}
              width={Math.abs(pointer.x - pointer.from)}
              y={TOP}
              height={BOTTOM - TOP}
            />
          )}
        </svg>
      </svg>
      {error && <Notice isError>{error}</Notice>}
      <p class="readout muted">
        {hovered
          ? `Event ${count(hovered.moment)}: ${bytes(sum(hovered.bytes))} in use` +
            (hoveredBand === undefined
              ? ""
              : `, ${bytes(hovered.bytes[hoveredBand] ?? 0)} of it ${chart.names[hoveredBand] ?? ""}`)
          : "Events are evenly spaced. Drag or Ctrl+wheel to zoom, and click a band for its stacks."}
      </p>
      <div class="bands">
        {chart?.names.map(
          (name, band) =>
            chart.columns.some((column) => (column.bytes[band] ?? 0) > 0) && (
              <button
                key={band}
                class="link"
                title={name}
                aria-pressed={memoryBand.value === band}
                onClick={() => (memoryBand.value = memoryBand.value === band ? undefined : band)}
              >
                <i class="swatch" style={{ background: bandColour(band) }} />
                {withoutFolder(name)}
              </button>
            ),
        )}
        {chart?.columns[0]?.reserved != null && <span class="muted">┄ reserved</span>}
      </div>
    </div>
  );
}
