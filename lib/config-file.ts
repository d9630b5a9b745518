import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  visit,
  type Document,
} from 'yaml';
import { ConfigError, parseConfig, type ConfigInput } from '../lambdas/config';
import type { KeyPath } from '../lambdas/config/problems';
import { configShape } from '../lambdas/config/schema';
import { respell } from './config-spelling';
import { fileError, readConfigText } from './config-text';

export const DEFAULT_CONFIG_FILE = 'etcd-handover.yaml';

const SYNTAX_ADVICE: Record<string, string> = {
  DUPLICATE_KEY: 'This key is given twice. Remove one.',
  MULTIPLE_DOCS:
    'A second YAML document starts here, but a config is one. Remove the "---" line, or split the file.',
  TAB_AS_INDENT: 'This line is indented with a tab, which YAML forbids. Use spaces.',
  TAG_RESOLVE_FAILED:
    'Tags such as !Ref mean nothing here. Write the value itself, in quotes if it starts with "!".',
};

/** What pasting leaves behind. The parser's own words for these point nowhere near the cause. */
const PASTE_ADVICE: [RegExp, string][] = [
  [/^\s*```/, 'This is a Markdown fence. Remove it, and the closing one.'],
  [/(^|\s)\/[/*]/, 'Comments start with "#", in JSON too. Change or remove this one.'],
  [/\u00a0/, 'This line has a non-breaking space. Type its spaces again.'],
];

/** Far more than a valid config has. Checking keys and aliases takes time by the square of their number. */
const MOST_TOKENS = 5000;

function refuseHuge(text: string, path: string): void {
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    if (/^\s*(#|$)/.test(token) || ++tokens <= MOST_TOKENS) continue;
    throw fileError(path, 'The file has far more keys and values than any config. Check the path.');
  }
}

/** Parses YAML, and so JSON. Scalars stay as they were typed, or the group 1.10 would become 1.1. */
function parse(text: string, lines: LineCounter, at: (offset?: number) => string): Document {
  const document = parseDocument(text, {
    lineCounter: lines,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
  });
  const trouble = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (trouble) {
    const line = text.split('\n')[lines.linePos(trouble.pos[0]).line - 1] ?? '';
    const advice =
      SYNTAX_ADVICE[trouble.code] ??
      PASTE_ADVICE.find(([pattern]) => pattern.test(line))?.[1] ??
      `This is not valid YAML or JSON (${trouble.message}). Check the indentation, quotes and commas here.`;
    throw fileError(at(trouble.pos[0]), advice);
  }
  visit(document, {
    Scalar(_, scalar) {
      if (scalar.source?.includes('\uFFFD')) {
        throw fileError(at(scalar.range?.[0]), 'This value is not valid UTF-8. Save the file as UTF-8.');
      }
      if (typeof scalar.value === 'number' || typeof scalar.value === 'boolean') scalar.value = scalar.source;
    },
    Alias(_, alias, ancestors) {
      const target = alias.resolve(document);
      if (target && !ancestors.includes(target)) return;
      throw fileError(
        at(alias.range?.[0]),
        'This alias names no complete anchor before it. Put the value in quotes if it starts with "*".',
      );
    },
  });
  return document;
}

/** Where the key stands in the text, or else the nearest key above it. */
function offsetOf(node: unknown, [key, ...rest]: KeyPath): number | undefined {
  if (isMap(node)) {
    const pair = node.items.find((item) => isScalar(item.key) && item.key.value === key);
    if (pair && isNode(pair.key)) return offsetOf(pair.value, rest) ?? pair.key.range?.[0];
  }
  const item = isSeq(node) && typeof key === 'number' ? node.items[key] : undefined;
  return isNode(item) ? (offsetOf(item, rest) ?? item.range?.[0]) : undefined;
}

function mappingIn(document: Document, path: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 100 }) ?? {};
  } catch (error) {
    throw fileError(
      path,
      `Its aliases cannot be expanded (${(error as Error).message}). Write the values out.`,
    );
  }
  if (typeof value !== 'object' || Array.isArray(value)) {
    throw fileError(
      path,
      'A config is a mapping of keys to values, with a space after each colon, as in "groups: [control-plane]".',
    );
  }
  // $schema is for editors.
  return Object.fromEntries(Object.entries(value as object).filter(([key]) => key !== '$schema'));
}

/** Checks values that may have come as text, as from a command line, and returns them in their proper types. */
export function configFrom(values: Record<string, unknown>): ConfigInput {
  const input = respell(values, configShape());
  parseConfig(input);
  return input as ConfigInput;
}

/**
 * Reads and checks a YAML or JSON config. `overrides` replace its top-level keys.
 * Throws a `ConfigError` that names the file and the line of each problem.
 */
export function loadConfigFile(path: string, overrides: Record<string, unknown> = {}): ConfigInput {
  const lines = new LineCounter();
  const at = (offset?: number) =>
    offset === undefined ? path : `${path}, line ${lines.linePos(offset).line}`;
  const text = readConfigText(path);
  refuseHuge(text, path);
  const document = parse(text, lines, at);
  const values = { ...mappingIn(document, path), ...overrides };
  try {
    return configFrom(values);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new ConfigError(
      error.problems.map((problem) =>
        Object.hasOwn(overrides, problem.path[0] ?? '')
          ? problem
          : { ...problem, message: `${at(offsetOf(document.contents, problem.path))}: ${problem.message}` },
      ),
    );
  }
}
