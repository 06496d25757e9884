import { signal } from "@preact/signals";
import type { ComponentChildren, JSX, TargetedPointerEvent } from "preact";
import { IconButton } from "../widgets";
import { clamp } from "./geometry";
import { select } from "./selection";

const height = signal(Math.min(300, Math.round(innerHeight * 0.3)));

function resize(event: TargetedPointerEvent<HTMLElement>): void {
  if (event.currentTarget.hasPointerCapture(event.pointerId))
    height.value = clamp(innerHeight - event.clientY, 80, innerHeight - 240);
}

export function Drawer(props: {
  label: string;
  heading: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="drawer" aria-label={props.label} style={{ height: height.value }}>
      <div
        class="grip"
        onPointerDown={(event) => {
          event.preventDefault();
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={resize}
      />
      <header>
        {props.heading}
        <span class="grow" />
        <IconButton
          icon="close"
          label="Clear the selection (Esc)"
          onClick={() => {
            select();
          }}
        />
      </header>
      {props.children}
    </section>
  );
}
