import type { Signal } from "@preact/signals";
import type { ComponentChildren, JSX, TargetedKeyboardEvent } from "preact";

type Props<Name extends string> = Readonly<{
  label: string;
  names: readonly Name[];
  chosen: Signal<Name>;
  counts?: Partial<Record<Name, number>>;
  children: ComponentChildren;
}>;

/** The arrow keys move along the tabs, so that Tab passes all of them at once. */
export function Tabs<Name extends string>({ label, names, chosen, counts, children }: Props<Name>): JSX.Element {
  const choose = (name: Name): void => {
    chosen.value = name;
  };
  const move = (event: TargetedKeyboardEvent<HTMLElement>): void => {
    const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[event.key];
    if (step === undefined) return;
    const position = (names.indexOf(chosen.value) + step) % names.length;
    choose(names[position]);
    (event.currentTarget.children[position] as HTMLElement).focus();
  };
  return (
    <>
      <div role="tablist" aria-label={label} onKeyDown={move}>
        {names.map((name) => (
          <button
            key={name}
            type="button"
            role="tab"
            aria-selected={name === chosen.value}
            tabIndex={name === chosen.value ? 0 : -1}
            onClick={() => choose(name)}
          >
            {name}
            {Boolean(counts?.[name]) && <span class="count">{counts?.[name]}</span>}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-label={chosen.value}>
        {children}
      </div>
    </>
  );
}
