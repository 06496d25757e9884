import type { JSX } from "preact";
import type { FlameBox } from "../api";
import { colourOf, SLICE_TEXT } from "../colours";
import { counted, duration, percent } from "../format";
import { flameRoot } from "../state";
import { goToSlice } from "../timeline/navigation";
import { Answered, Card, useAnswer } from "../widgets";

const ROW_HEIGHT = 19;
const WORK_KINDS = ["compute", "communication", "copy"];
const ROOT_NAME = "All device work";

function Box({ box, shown, total }: { box: FlameBox; shown: number; total: number }): JSX.Element {
  const isWork = WORK_KINDS.includes(box.kind);
  const name = box.id === 0 ? ROOT_NAME : box.name;
  const across = (ns: number): string => `${String((100 * ns) / Math.max(1, shown))}%`;
  const calls = box.id === 0 ? "" : `, ${counted(box.calls, "call")}`;
  return (
    <button
      style={{
        top: box.depth * ROW_HEIGHT,
        left: across(box.start),
        width: across(box.total),
        background: colourOf(name, box.kind),
        color: SLICE_TEXT,
      }}
      title={`${name}\n${duration(box.total)}, ${percent(box.total, total)}${calls}`}
      onClick={() => {
        if (isWork) goToSlice(box.slice);
        else flameRoot.value = box.id;
      }}
    >
      <span>{name}</span>
    </button>
  );
}

export function FlameGraph(): JSX.Element {
  const hint = <span class="muted">Click a frame to zoom, or a kernel to see its longest run</span>;
  return (
    <Card title="Device time under the stacks that launched it" aside={hint} isWide>
      <Answered asked={useAnswer("flame", { root: flameRoot.value })} waiting="Merging stacks">
        {({ boxes, above, total }) => (
          <>
            <p class="crumbs">
              {[...above].reverse().map(({ id, name }) => (
                <button key={id} class="link" onClick={() => (flameRoot.value = id)}>
                  {id === 0 ? ROOT_NAME : name}
                </button>
              ))}
            </p>
            <div class="flame" style={{ height: ((boxes.at(-1)?.depth ?? 0) + 1) * ROW_HEIGHT }}>
              {boxes.map((box) => (
                <Box key={box.id} box={box} shown={boxes[0]?.total ?? 0} total={total} />
              ))}
            </div>
          </>
        )}
      </Answered>
    </Card>
  );
}
