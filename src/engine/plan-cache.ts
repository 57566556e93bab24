import type { Environment, ParameterValue, Relation } from "../analyzer/environment.js";
import type { Table } from "../catalog/table.js";
import { present } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { QueryPipeline } from "../pipeline/execution.js";
import type { PipelineTemplate } from "../pipeline/template.js";
import type { Plan } from "../planner/plan.js";
import type { ParsedStatement } from "../sql/parser.js";
import { type NamedType, sameType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { StatementContext } from "./context.js";
import { isPureTableFunction } from "./table-functions/index.js";

const MOST_STATEMENTS = 256;
const LONGEST_SQL = 20_000;

export type CompiledQuery = Readonly<{
  columns: readonly NamedType[];
  settings: Settings;
  plan: Plan;
  /** A template if the plan has parameters, since their values decide what is read. */
  pipeline: QueryPipeline | PipelineTemplate;
  /** Makes the query for the row of WITH TOTALS. It belongs to one run, so a query that has it is not kept. */
  totals: (() => QueryPipeline) | undefined;
}>;

/** With this run's values in its plan. */
export type ReadyQuery = CompiledQuery & Readonly<{ pipeline: QueryPipeline }>;

/** What is kept of a text that holds one statement. No result is ever kept. */
export type PlanSlot = {
  readonly parsed: ParsedStatement;
  readonly parsedUnder: Settings["semantics"];
  compiled?: Readonly<{ query: CompiledQuery; assumptions: Assumptions }>;
  /** For one run: the query from a plan that its shape shares. `parsed` then has the literals of another text. */
  readonly ready?: ReadyQuery;
};

/** The statements that a session ran last, by their text. */
export class PlanCache {
  private readonly slots = new Map<string, PlanSlot>();

  get(sql: string): PlanSlot | undefined {
    const slot = this.slots.get(sql);
    if (slot && this.slots.size === MOST_STATEMENTS) this.set(sql, slot);
    return slot;
  }

  set(sql: string, slot: PlanSlot): void {
    if (sql.length > LONGEST_SQL) return;
    this.slots.delete(sql);
    this.slots.set(sql, slot);
    if (this.slots.size > MOST_STATEMENTS) this.slots.delete(this.slots.keys().next().value ?? "");
  }
}

type Question<Method extends "table" | "parameter"> = Parameters<Environment[Method]>;

/** The answers that an analysis got. Its plan holds for any later run that would get the same ones. */
export class Assumptions {
  private readonly tables: [Question<"table">, Table][] = [];
  private readonly parameters: [Question<"parameter">, ParameterValue["type"]][] = [];
  private readonly settings: Settings;
  /** False once it has had an answer that cannot be checked again, such as a file's columns. */
  checkable = true;

  constructor(settings: Settings) {
    this.settings = settings;
  }

  get hasParameters(): boolean {
    return this.parameters.length > 0;
  }

  recording(context: StatementContext): Environment {
    return {
      settings: this.settings,
      table: (...question): Relation => {
        const relation = context.table(...question);
        if (relation.kind === "table" && !relation.table.isRemote) this.tables.push([question, relation.table]);
        else this.checkable = false;
        return relation;
      },
      tableFunction: (call) => {
        this.checkable &&= isPureTableFunction(call.syntax.name);
        return context.tableFunction(call);
      },
      admit: (root) => context.admit(root),
      admitSettings: (...change) => context.admitSettings(...change),
      connection: () => context.connection(),
      dictionary: (question) => {
        this.checkable = false;
        return context.dictionary(question);
      },
      userFunction: (name) => {
        this.checkable = false;
        return context.userFunction(name);
      },
      evaluate: (...question) => context.evaluate(...question),
      explanation: (explain) => context.explanation(explain),
      parameter: (...question) => {
        const answer = context.parameter(...question);
        this.parameters.push([question, answer.type]);
        return answer;
      },
    };
  }

  holdFor(context: StatementContext): boolean {
    return (
      context.settings === this.settings &&
      this.tables.every(([question, table]) => {
        const relation = context.table(...question);
        return relation.kind === "table" && relation.table === table;
      }) &&
      this.parameters.every(([question, type]) => sameType(context.parameter(...question).type, type))
    );
  }

  /** The value in this run of a parameter of the plan. */
  parameterValue(key: number | string, type: ParameterValue["type"], context: StatementContext): Value {
    const asked = this.parameters.find(([question, answer]) => question[0] === key && sameType(answer, type));
    return context.parameter(...present(asked, "parameter")[0]).value;
  }
}
