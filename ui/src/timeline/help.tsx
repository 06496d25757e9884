import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { page } from "../state";
import { IconButton } from "../widgets";
import { COMMANDS, isHelpOpen, type Command } from "./commands";

const GESTURES: [keys: string[], title: string][] = [
  [["W", "S"], "Zoom in and out, at the pointer"],
  [["A", "D"], "Pan"],
  [["Ctrl+wheel", "Pinch"], "Zoom"],
  [["Shift+drag", "Shift+wheel"], "Pan"],
  [["Drag"], "Select an area; its edges can be moved"],
  [["Click the ruler"], "Add a mark"],
  [["Double-click"], "Unfold a rank, or a squeezed track"],
  [["Drag a name"], "Reorder tracks"],
];

function Keys({ keys }: { keys: string[] }): JSX.Element {
  return (
    <span>
      {keys.map((key) => (
        <kbd key={key}>{key}</kbd>
      ))}
    </span>
  );
}

/** The list of keys, which is also the command palette. */
export function Help(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState("");
  const [current, setCurrent] = useState(-1);
  useLayoutEffect(() => {
    dialog.current?.showModal();
  }, []);
  const matches = (title: string): boolean => title.toLowerCase().includes(typed.trim().toLowerCase());
  const commands = COMMANDS.filter((command) => matches(command.title));
  const close = (): void => {
    isHelpOpen.value = false;
  };
  const run = (command: Command | undefined): void => {
    close();
    if (command && !command.worksOnAnyPage) page.value = "timeline";
    command?.run();
  };
  return (
    <dialog
      ref={dialog}
      class="help"
      aria-label="Keys and commands"
      onClose={close}
      onClick={(event) => {
        if (event.target === dialog.current) close();
      }}
    >
      <header>
        <input
          aria-label="Find a command"
          placeholder="Keys and commands: type to find one, Enter to run it"
          value={typed}
          onInput={(event) => {
            setTyped(event.currentTarget.value);
            setCurrent(0);
          }}
          onKeyDown={(event) => {
            const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
            if (step !== 0) setCurrent(Math.max(0, Math.min(commands.length - 1, current + step)));
            if (event.key === "Enter" && commands[current]) run(commands[current]);
          }}
        />
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <ul>
        {GESTURES.filter(([, title]) => matches(title)).map(([keys, title]) => (
          <li key={keys[0]}>
            <div>
              {title}
              <Keys keys={keys} />
            </div>
          </li>
        ))}
        {commands.map((command, at) => (
          <li key={command.title} aria-current={at === current}>
            <button
              class="plain"
              onClick={() => {
                run(command);
              }}
            >
              {command.title}
              <Keys keys={command.keys} />
            </button>
          </li>
        ))}
      </ul>
    </dialog>
  );
}
