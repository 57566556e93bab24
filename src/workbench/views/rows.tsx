import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

export type Row = Readonly<{ content: ComponentChildren; isMarked: boolean; pick(): void }>;

/** A list to pick from, by pointer or by arrow keys. It scrolls to what another view has marked. */
export function Rows({ label, rows }: Readonly<{ label: string; rows: readonly Row[] }>): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const [cursor, setCursor] = useState(-1);
  const firstMarked = rows.findIndex(({ isMarked }) => isMarked);
  const reveal = (position: number): void =>
    list.current?.children[position]?.scrollIntoView({ block: "nearest", inline: "start" });
  useEffect(() => {
    if (document.activeElement !== list.current) reveal(firstMarked);
  }, [firstMarked]);
  const pick = (position: number): void => {
    setCursor(position);
    rows[position]?.pick();
  };
  const move = (event: KeyboardEvent): void => {
    const target = { ArrowDown: cursor + 1, ArrowUp: cursor - 1, Home: 0, End: rows.length - 1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    const position = Math.max(0, Math.min(rows.length - 1, target));
    pick(position);
    reveal(position);
  };
  return (
    <div ref={list} class="rows" role="listbox" aria-label={label} aria-multiselectable tabIndex={0} onKeyDown={move}>
      {rows.map(({ content, isMarked }, i) => (
        <div
          key={i}
          role="option"
          tabIndex={-1}
          aria-selected={isMarked}
          class={i === cursor ? "cursor" : undefined}
          onMouseDown={() => pick(i)}
        >
          {content}
        </div>
      ))}
    </div>
  );
}
