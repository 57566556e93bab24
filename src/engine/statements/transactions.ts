import { Transaction } from "../../catalog/transaction.js";
import { fail } from "../../common/errors.js";
import type { StatementContext } from "../context.js";
import type { Handler } from "../result.js";

export const begin: Handler<"begin"> = ({ readOnly, span }, { session, catalog }) => {
  if (session.transaction) fail("INVALID_TRANSACTION", "A transaction is already under way", { span });
  session.transaction = new Transaction(catalog, readOnly);
};

function ongoing({ session }: StatementContext): Transaction {
  return session.transaction ?? fail("INVALID_TRANSACTION", "There is no transaction", { hint: "BEGIN starts one" });
}

export const commit: Handler<"commit"> = (_, context) => {
  const transaction = ongoing(context);
  context.session.transaction = undefined;
  return context.writes.commitTransaction(transaction);
};

export const rollback: Handler<"rollback"> = (_, context) => {
  ongoing(context);
  context.session.rollBack();
};
