import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  closeBrackets,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting, syntaxTree } from "@codemirror/language";
import { type Diagnostic, linter, setDiagnostics } from "@codemirror/lint";
import { drawSelection, EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { COMMON_KEYWORDS } from "../sql/keywords.js";
import { type Bench, type EditorHandle, quoted } from "./bench.js";
import { QueryError } from "./server.js";
import { nameOfTable } from "./sidebar.js";

const STORED_DRAFT = "glasshouse.draft";

const dialect = SQLDialect.define({
  keywords: COMMON_KEYWORDS.join(" ").toLowerCase(),
  identifierQuotes: '"`',
  doubleDollarQuotedStrings: true,
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.null, tags.bool], class: "sql-keyword" },
  { tag: tags.string, class: "sql-string" },
  { tag: tags.number, class: "sql-number" },
  { tag: tags.comment, class: "muted" },
]);

/** The columns of the tables that the text names come first. */
function completionsOf(bench: Bench, context: CompletionContext): CompletionResult | null {
  const word = context.matchBefore(/[\p{L}_][\p{L}\p{N}_]*/u);
  const isInText = /String|Comment/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name);
  if (isInText || (!word && !context.explicit && !context.matchBefore(/\w\./))) return null;
  const text = context.state.doc.toString().toLowerCase();
  const named = bench.schema.value.filter(({ name }) => text.includes(name.toLowerCase()));
  const options: Completion[] = [
    ...named.flatMap(({ columns }) =>
      columns.map(([name, detail]) => ({ label: name, apply: quoted(name), detail, boost: 3 })),
    ),
    ...bench.schema.value.map((table) => ({ label: nameOfTable(table), detail: "table", boost: 2 })),
    ...COMMON_KEYWORDS.map((label) => ({ label, boost: 1 })),
    ...bench.functions.value.map(([label, info]) => ({ label, detail: "function", info })),
  ];
  return { from: word?.from ?? context.pos, options, validFor: /^[\p{L}\p{N}_]*$/u };
}

function diagnosticsOf(error: unknown, offset: number, length: number): Diagnostic[] {
  if (!(error instanceof QueryError) || !error.span) return [];
  const [from, to] = [error.span.start, error.span.end].map((place) => Math.min(offset + place, length));
  return [{ from, to, severity: "error", message: error.hint ? `${error.message}: ${error.hint}` : error.message }];
}

function openEditor(bench: Bench, parent: HTMLElement): EditorView {
  let failed: Readonly<{ text: string; diagnostics: Diagnostic[] }> | undefined;
  // Only the syntax is checked while typing, as finding names can read files and other servers.
  const check = async ({ state: { doc } }: EditorView): Promise<Diagnostic[]> => {
    const text = doc.toString();
    const error = text.trim() && (await bench.server.ask(text, { method: "prepare" }).catch((thrown) => thrown));
    return failed?.text === text ? failed.diagnostics : diagnosticsOf(error, 0, doc.length);
  };
  const run = (): boolean => {
    void bench.execute();
    return true;
  };
  const view = new EditorView({
    parent,
    doc: sessionStorage.getItem(STORED_DRAFT) ?? "",
    extensions: [
      EditorView.cspNonce.of(document.querySelector("script")?.nonce ?? ""),
      EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      EditorView.updateListener.of(
        ({ docChanged, state }) => docChanged && sessionStorage.setItem(STORED_DRAFT, state.sliceDoc(0, 1e6)),
      ),
      EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
      keymap.of([{ key: "Ctrl-Enter", run }, { key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap]),
      [history(), lineNumbers(), drawSelection(), bracketMatching(), closeBrackets(), EditorView.lineWrapping],
      [
        dialect.extension,
        syntaxHighlighting(colours),
        linter(check),
        placeholder("Write SQL, or drop a file to import it"),
      ],
      autocompletion({ override: [(context) => completionsOf(bench, context)], icons: false }),
    ],
  });
  const handle: EditorHandle = {
    runnable() {
      const { from, to, empty } = view.state.selection.main;
      return empty ? { sql: view.state.sliceDoc(), offset: 0 } : { sql: view.state.sliceDoc(from, to), offset: from };
    },
    replace(sql) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: sql } });
      view.focus();
    },
    insert(text) {
      view.dispatch(view.state.replaceSelection(text));
      view.focus();
    },
    underline(error, offset) {
      const diagnostics = diagnosticsOf(error, offset, view.state.doc.length);
      failed = error && { text: view.state.sliceDoc(), diagnostics };
      view.dispatch(setDiagnostics(view.state, diagnostics));
    },
  };
  bench.editor = handle;
  return view;
}

export function Editor({ bench }: Readonly<{ bench: Bench }>): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const view = parent.current && openEditor(bench, parent.current);
    view?.focus();
    return () => view?.destroy();
  }, [bench]);
  return <div class="editor" ref={parent} />;
}
