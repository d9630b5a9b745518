import ts from 'typescript';

/** An `if` under a comment `// safety: <name>`. */
export interface Check {
  name: string;
  /** File and line. */
  place: string;
}

const LABEL = /\/\/ safety: (.+)/g;

/** What a check's condition becomes when it is taken out, where `false` would break more than the check. */
const TAKEN_OUT: Record<string, string> = {
  // Waits are still stored, or every test would fail for want of a journal.
  'what we are about to do is stored first, and only by the holder of the lease':
    "action.kind === 'wait' || action.kind === 'idle'",
};

/** Passes each check's condition through `globalThis.safetyCheck`, which can take any one of them out. */
export function instrument(file: string, text: string): { text: string; checks: Check[] } {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
  const found: (Check & { condition: ts.Expression })[] = [];
  const visit = (node: ts.Node): void => {
    if (ts.isIfStatement(node)) {
      const [label] = text.slice(node.getFullStart(), node.getStart()).matchAll(LABEL);
      const line = source.getLineAndCharacterOfPosition(node.getStart()).line + 1;
      if (label) found.push({ name: label[1]!.trim(), place: `${file}:${line}`, condition: node.expression });
    }
    ts.forEachChild(node, visit);
  };
  visit(source);

  for (const [label, name] of text.matchAll(LABEL)) {
    if (!found.some((check) => check.name === name!.trim()))
      throw new Error(`In ${file}, "${label}" is not directly above an if statement`);
  }

  // Insertions only, the last first, so that positions hold even where one check is inside another.
  const insertions = found.flatMap(({ name, condition }) => [
    { at: condition.getStart(), words: `globalThis.safetyCheck(${JSON.stringify(name)}, Boolean(` },
    { at: condition.getEnd(), words: `), ${TAKEN_OUT[name] ?? 'false'})` },
  ]);
  return {
    text: insertions
      .sort((a, b) => b.at - a.at)
      .reduce((result, { at, words }) => result.slice(0, at) + words + result.slice(at), text),
    checks: found.map(({ name, place }) => ({ name, place })),
  };
}
