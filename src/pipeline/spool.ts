import type { Column } from "../expressions/expression.js";
import type { DataType } from "../types/data-type.js";
import { type Collected, CollectingSink, type Piece, piecesOf, readPieces, typesOf } from "./collect.js";
import { type Deferred, defer } from "./graph.js";
import { openPieceCursor, type PieceCursor, pieceTaker } from "./piece-cursor.js";
import type { Pipe, PipelineBuilder } from "./pipe.js";
import { defineProcessor, IteratorSource } from "./processor.js";
import { totalRows } from "./spill.js";

/** All the rows of a pipe, kept in memory or on disk to be read any number of times. One lane keeps their order. */
export type Spool = Readonly<{ columns: readonly Column[]; lanes: number; pieces: Deferred<readonly Piece[]> }>;

const spoolSink = defineProcessor(
  "MaterializingSink",
  (_: undefined, context) =>
    new CollectingSink({ keys: [], threshold: context.settings.max_bytes_before_external_sort }, context, {}),
);

export function spool(pipe: Pipe): Spool {
  const collected: Deferred<Collected[]> = pipe.finish(spoolSink, undefined);
  return {
    columns: pipe.columns,
    lanes: pipe.lanes,
    pieces: defer([collected], ({ get }) => piecesOf(get(collected))),
  };
}

type SpoolConfig = Readonly<{ pieces: readonly Piece[]; types: readonly DataType[]; cursor: PieceCursor }>;

function* takePieces({ pieces, cursor }: SpoolConfig): Generator<Piece> {
  const take = pieceTaker(cursor);
  for (let piece = take(); piece !== undefined; piece = take()) yield pieces[piece];
}

const spoolSource = defineProcessor(
  "MaterializedSource",
  (config: SpoolConfig, context) =>
    new IteratorSource(readPieces(takePieces(config), config.types, context.openRegion(), context)),
);

export function readSpool({ columns, lanes, pieces }: Spool, builder: PipelineBuilder): Pipe {
  return builder.source(
    spoolSource,
    ({ get, region }) => ({
      pieces: get(pieces),
      types: typesOf(columns),
      cursor: openPieceCursor([get(pieces).length], region),
    }),
    columns,
    { needs: [pieces], lanes: Math.min(lanes, builder.threads), rows: ({ get }) => totalRows(get(pieces)) },
  );
}
