import type { JSX } from "preact";
import { duration, time } from "../format";
import { marks } from "../state";
import { Drawer } from "./drawer";
import { fit } from "./geometry";
import { centre } from "./navigation";
import { select } from "./selection";

export function MarkDrawer({ selected }: { selected: number }): JSX.Element {
  const remove = (at: number): void => {
    marks.value = marks.value.toSpliced(at, 1);
    select({ mark: Math.min(selected, marks.value.length - 1) });
  };
  return (
    <Drawer label="Marks" heading={<h2>Marks</h2>}>
      <div class="scrolls">
        <table class="data">
          <thead>
            <tr>
              <th class="name">Name</th>
              <th>Start</th>
              <th>Length</th>
              <th />
            </tr>
          </thead>
          <tbody>
            {marks.value.map((mark, at) => (
              <tr key={at} aria-selected={at === selected}>
                <td class="name">
                  <input
                    aria-label="Name of the mark"
                    placeholder="Mark"
                    value={mark.label}
                    onInput={(event) =>
                      (marks.value = marks.value.with(at, {
                        ...mark,
                        label: event.currentTarget.value,
                        isTemporary: false,
                      }))
                    }
                    onKeyDown={(event) => {
                      if (event.key === "Enter" || event.key === "Escape") event.currentTarget.blur();
                    }}
                  />
                </td>
                <td>
                  <button
                    class="link"
                    onClick={() => {
                      select({ mark: at });
                      (mark.end > mark.start ? fit : centre)(mark);
                    }}
                  >
                    {time(mark.start)}
                  </button>
                </td>
                <td>{mark.end > mark.start && duration(mark.end - mark.start)}</td>
                <td>
                  <button
                    class="link"
                    onClick={() => {
                      remove(at);
                    }}
                  >
                    Remove
                  </button>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Drawer>
  );
}
