import { EXCEPTIONS } from '../lambdas/core/safety';
import { CLAUSES } from '../lambdas/core/safety/clauses';

/** The cells of the table of exceptions in docs/how-it-works.md. */
export const exceptionRows = (): string[][] =>
  Object.entries(EXCEPTIONS).map(([name, { when, waives }]) => {
    const waived = new Set<string>(waives.map((clause) => CLAUSES[clause]));
    const promises = [...new Set(Object.values(CLAUSES))].filter((promise) => waived.has(promise));
    return [`\`${name}\``, when, promises.join(', ')];
  });
