/** Liquid templates and conditions. They read values, and nothing else. */

// The browser build has no file system, and starts in a third of the time.
// @ts-types="liquidjs"
import {
  Context,
  Liquid,
  type Template,
  Tokenizer,
  toValue,
  toValueSync,
  Value,
} from "liquidjs/browser";
import type { Values } from "../agents/executor.ts";
import { messageOf } from "../platform/errors.ts";
import { isObject } from "../platform/lines.ts";

const liquid = new Liquid({
  strictVariables: true,
  strictFilters: true,
  // `{% if x %}` and `x | default: y` may ask about a value that does not exist yet.
  lenientIf: true,
  // Naming a locale spares the start-up cost of `Intl`.
  locale: "en-US",
  templates: {},
  renderLimit: 10_000,
  memoryLimit: 2 ** 28,
  outputEscape: (value) => asText(value),
});

/** What a template sees: the run's values, and under them a few facts about the slot. */
export interface TemplateScope {
  readonly values: Values;
  readonly facts: Values;
}

const ONE_EXPRESSION = /^\{\{-?((?:(?!\}\}|\{\{).)*?)-?\}\}$/s;

const templates = new Map<string, Template[]>();
const expressions = new Map<string, Value>();
const names = new Map<string, string[]>();

function template(source: string): Template[] {
  return templates.getOrInsertComputed(source, () => liquid.parse(source));
}

function expression(source: string): Value {
  return expressions.getOrInsertComputed(source, () => {
    const tokenizer = new Tokenizer(ONE_EXPRESSION.exec(source)?.[1] ?? source);
    const { postfix } = tokenizer.readExpression();
    const operators = postfix.flatMap((part) => "operator" in part ? [part.operator] : []);
    const binary = operators.filter((operator) => operator !== "not").length;
    // Liquid would drop a stray operand, so that `a is b` meant `b`.
    if (
      postfix.length - operators.length !== binary + 1 || /^[^|]/.test(tokenizer.remaining().trim())
    ) {
      throw new Error(
        `cannot read "${source}". Conditions use == != < > <= >= contains and or not`,
      );
    }
    return new Value(tokenizer.input, liquid);
  });
}

function asText(value: unknown): string {
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}

export function render(source: string, { values, facts }: TemplateScope): string {
  return source.includes("{")
    ? liquid.renderSync(template(source), values, { globals: facts })
    : source;
}

export function evaluate(source: string, { values, facts }: TemplateScope): unknown {
  const context = new Context(values, liquid.options, { sync: true, globals: facts }, { liquid });
  return toValue(toValueSync(expression(source).value(context)));
}

/** Liquid takes any text for true. A loop must not end on one that is empty or says "false". */
export function holds(condition: string, scope: TemplateScope): boolean {
  const value = evaluate(condition, scope) ?? false;
  return typeof value === "string" ? !/^\s*(false)?\s*$/i.test(value) : value !== false;
}

/** Renders every string in a JSON value. One that is a single `{{ … }}` keeps its value's type. */
export function renderValue(value: unknown, scope: TemplateScope): unknown {
  if (typeof value === "string") {
    if (ONE_EXPRESSION.test(value)) return evaluate(value, scope) ?? null;
    const text = render(value, scope);
    return value.includes("{%") && /^(true|false)$/.test(text) ? text === "true" : text;
  }
  if (Array.isArray(value)) return value.map((item) => renderValue(item, scope));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, renderValue(item, scope)]),
  );
}

/** The names that a template reads. It throws if the template cannot be parsed. */
export function namesInTemplate(source: string): string[] {
  if (!source.includes("{")) return [];
  return names.getOrInsertComputed(
    source,
    () => liquid.globalVariablesSync(template(source), { partials: false }),
  );
}

export function namesInExpression(source: string): string[] {
  expression(source);
  return namesInTemplate(ONE_EXPRESSION.test(source) ? source : `{{ ${source} }}`);
}

export function templateProblem(error: unknown): string {
  return messageOf(error).replace(/, line:\d+, col:\d+/g, "")
    .replace("Maximum call stack size exceeded", "it is nested too deeply").replace(/\.?$/, ".");
}
