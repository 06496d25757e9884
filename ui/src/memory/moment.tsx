import type { JSX } from "preact";
import type { MemoryMoment } from "../api";
import { bytes, count, counted } from "../format";
import { memoryBand, memoryBands } from "../state";
import { Answered, Card, useAnswer } from "../widgets";
import { bandColour, withoutFolder } from "./bands";

function Stacks({ stacks, stackCount }: MemoryMoment): JSX.Element {
  return (
    <div class="stacks">
      {stacks.map(({ holder, category, band, blocks, bytes: size, frames }, at) => (
        <details key={[at, holder].join()} open={at === 0 && memoryBand.value !== undefined}>
          <summary title={holder}>
            <i class="swatch" style={{ background: bandColour(band) }} />
            <strong>{bytes(size)}</strong>{" "}
            <span class="muted">
              {counted(blocks, "block")}, {category}
            </span>{" "}
            {withoutFolder(holder)}
          </summary>
          {frames.map(({ text, isModelCode }, depth) => (
            <p key={depth} class={isModelCode ? undefined : "muted"}>
              {text}
            </p>
          ))}
          {frames.length === 0 && <p class="muted">No stack was recorded.</p>}
        </details>
      ))}
      {stacks.length === 0 && <p class="muted">That band holds nothing at this moment.</p>}
      {stackCount > stacks.length && (
        <p class="muted">and {counted(stackCount - stacks.length, "smaller stack")}</p>
      )}
    </div>
  );
}

/** Each fills its line, since sizes differ by thousands. */
function Segments({ segments, segmentCount }: MemoryMoment): JSX.Element {
  return (
    <div class="segments">
      {segments.map(({ bytes: size, free, largestFree, stream, isPrivate, pieces }, at) => (
        <div
          key={at}
          title={`${bytes(free)} free, at most ${bytes(largestFree)} in one block; stream ${String(stream)}`}
        >
          <span class="muted">
            {bytes(size)}
            {isPrivate && " private"}
          </span>
          <svg viewBox="0 0 1000 1" preserveAspectRatio="none">
            {pieces.map(([offset, length, band], piece) => (
              <rect
                key={piece}
                x={(1000 * offset) / size}
                width={Math.max(1, (1000 * length) / size)}
                height={1}
                fill={bandColour(band)}
              />
            ))}
          </svg>
        </div>
      ))}
      {segmentCount > segments.length && (
        <p class="muted">and {counted(segmentCount - segments.length, "smaller segment")}</p>
      )}
    </div>
  );
}

export function Moment({ device, moment }: { device: number; moment: number }): JSX.Element {
  const asked = useAnswer("memory-moment", {
    device,
    moment,
    bands: memoryBands.value,
    band: memoryBand.value ?? "",
  });
  return (
    <Answered asked={asked} waiting="Replaying">
      {(answer) => (
        <>
          <Card
            title="Alive at the chosen moment"
            aside={
              <span class="muted">
                {bytes(answer.inUse)} after event {count(moment)}
              </span>
            }
            isWide={answer.segmentCount === 0}
          >
            <Stacks {...answer} />
          </Card>
          {answer.segmentCount > 0 && (
            <Card title="Segments" aside={<span class="muted">largest first; blank is free</span>}>
              <Segments {...answer} />
            </Card>
          )}
        </>
      )}
    </Answered>
  );
}
