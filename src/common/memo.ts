/** Its constructor gives back the object that it was passed, so a subclass's private field lands on that object. */
class Host {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is what the class is for
    return target;
  }
}

export type Memo<Key, Value> = Readonly<{ get(key: Key): Value | undefined; set(key: Key, value: Value): void }>;

/**
 * A WeakMap for facts about short-lived immutable nodes. A real one makes each garbage collection far slower; this
 * keeps the value in a private field of its key, which spreading, cloning and printing all leave out.
 */
export function weakMemo<Key extends object, Value>(): Memo<Key, Value> {
  class Field extends Host {
    #value: Value | undefined;

    static get(key: Key): Value | undefined {
      return #value in key ? key.#value : undefined;
    }

    static set(key: Key, value: Value): void {
      (#value in key ? key : new Field(key)).#value = value;
    }
  }
  return Field;
}
