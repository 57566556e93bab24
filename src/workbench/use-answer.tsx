import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

/** Undefined while it is awaited. */
export type Answer<T> = T | Error | undefined;

/** Asks again whenever `key` changes, and drops an answer that comes too late. */
export function useAnswer<T>(key: unknown, ask: () => Promise<T>): Answer<T> {
  const [state, setState] = useState<Readonly<{ key: unknown; answer: Answer<T> }>>();
  useEffect(() => {
    let isWanted = true;
    void ask()
      .catch((error: Error) => error)
      .then((answer) => isWanted && setState({ key, answer }));
    return () => {
      isWanted = false;
    };
  }, [key]);
  return state?.key === key ? state?.answer : undefined;
}

export function Awaited<T>({
  answer,
  children,
}: Readonly<{ answer: Answer<T>; children: (value: T) => ComponentChildren }>): ComponentChildren {
  if (answer === undefined) return <p class="note">Working…</p>;
  return answer instanceof Error ? <p class="note">{answer.message}</p> : children(answer);
}
