/** The limits on a statement's result, and its charge to the user's quotas. */
import { type Account, type Amounts, chargeQuotas, checkQuotas } from "../../access/quotas.js";
import { type Block, blockBytes } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { partOf } from "../../pipeline/steps/encode.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import type { Result } from "../result.js";

const CHECK_INTERVAL_MS = 100;

function usedBy(context: StatementContext): Amounts {
  const { rowsRead, bytesRead, elapsedMs } = context.stats;
  return {
    result_rows: context.resultRows,
    result_bytes: context.resultBytes,
    read_rows: rowsRead,
    read_bytes: bytesRead,
    execution_time: elapsedMs / 1000,
  };
}

/** Counts a statement against the user's quotas, and stops it once it would pass one. */
export function startMetering({ kind }: ast.Statement, context: StatementContext): readonly Account[] {
  const accounts = context.session.quotaAccounts();
  // A user can always see what is left, and give up a transaction.
  if (accounts.length === 0 || kind === "showQuota" || kind === "rollback") return [];
  const counts = { queries: 1, query_selects: Number(kind === "query"), query_inserts: Number(kind === "insert") };
  checkQuotas(accounts, counts);
  chargeQuotas(accounts, counts);
  const timer = setInterval(() => {
    try {
      checkQuotas(accounts, usedBy(context));
    } catch (error) {
      void context.cancel(error);
    }
  }, CHECK_INTERVAL_MS).unref();
  context.onClose(() => {
    clearInterval(timer);
    chargeQuotas(accounts, { ...usedBy(context), errors: Number(context.failure !== undefined) });
  });
  return accounts;
}

/** The result, counted as it is taken. */
export function metered(result: Result, accounts: readonly Account[], context: StatementContext): Result {
  const { columns, blocks, encode, isLarge, isLive, format, totals } = result;
  // Limits and quotas count bytes before they are encoded.
  const encodes = encode && accounts.length === 0 && !context.settings.max_result_bytes;
  return {
    columns,
    blocks: meteredBlocks(blocks, sizeOfBlock, accounts, context),
    encode: encodes ? (encoding) => meteredBlocks(encode(encoding), sizeOfPart, accounts, context) : undefined,
    isLarge,
    isLive,
    format,
    totals,
  };
}

type Size = Readonly<{ rows: number; bytes: number }>;

const sizeOfBlock = (block: Block): Size => ({ rows: block.rows, bytes: blockBytes(block) });

function sizeOfPart(block: Block): Size {
  const { rows, bytes } = partOf(block);
  return { rows, bytes: bytes.length };
}

async function* meteredBlocks(
  blocks: Result["blocks"],
  sizeOf: (block: Block) => Size,
  accounts: readonly Account[],
  context: StatementContext,
): AsyncGenerator<Block, void> {
  const { max_result_rows: mostRows, max_result_bytes: mostBytes } = context.settings;
  try {
    for await (const block of blocks) {
      const { rows, bytes } = sizeOf(block);
      context.resultRows += rows;
      context.resultBytes += bytes;
      if (context.resultRows > (mostRows || Infinity) || context.resultBytes > (mostBytes || Infinity)) {
        const limit =
          context.resultRows > (mostRows || Infinity)
            ? `max_result_rows, ${mostRows}`
            : `max_result_bytes, ${mostBytes}`;
        fail("TOO_MANY_ROWS_OR_BYTES", `The result is larger than ${limit}`);
      }
      if (accounts.length > 0) checkQuotas(accounts, usedBy(context));
      yield block;
    }
  } catch (error) {
    throw context.noteFailure(error);
  }
}
