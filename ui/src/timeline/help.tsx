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
          }}
          onKeyDown={(event) => {
            if (event.key === "Enter" && typed) run(commands[0]);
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
        {commands.map((command) => (
          <li key={command.title}>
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
