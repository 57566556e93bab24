import { weakMemo } from "../../common/memo.js";
import type { StatementContext } from "../../engine/context.js";
import type { Session } from "../../engine/session.js";
import type * as ast from "../../sql/ast.js";
import type { CopyFormat } from "./copy.js";

/** What a session has on this protocol only. */
export type PostgresState = {
  /** A statement of the open transaction has failed, so nothing but its end is taken. */
  isFailed: boolean;
  /** PostgreSQL's own variables that the client has set. */
  readonly variables: Map<string, string>;
  hasSetVariables?: boolean;
  /** The statement that last started, as the client wrote it. */
  written?: ast.Statement;
  /** If that is a COPY from or to the client. */
  copy?: Readonly<{ format: CopyFormat; context: StatementContext }>;
};

const states = weakMemo<Session, PostgresState>();

export function stateOf(session: Session): PostgresState {
  const state = states.get(session) ?? { isFailed: false, variables: new Map() };
  states.set(session, state);
  return state;
}
