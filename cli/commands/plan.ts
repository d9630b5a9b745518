import type { PlanStep } from '../../lambdas/report/schemas';
import { EXIT, type ExitCode } from '../errors';
import { findInstance, furtherBlockers } from '../report';
import type { Context } from '../requests';
import { styled, table, type Line } from '../terminal';

export async function plan(
  { deployment, terminal }: Context,
  instanceId: string,
  options: { json?: boolean },
): Promise<ExitCode> {
  findInstance(await deployment.status(), instanceId);
  const steps = await deployment.plan(instanceId);
  if (options.json) terminal.json({ instanceId, steps });
  else terminal.print(`If ${instanceId} were terminated now:`, ...planLines(steps));
  return EXIT.fine;
}

const planLines = (steps: PlanStep[]): Line[] =>
  table(
    ['STEP', 'ACTION', 'WHY'],
    steps.flatMap((step, index) => [
      [String(index + 1), styled(step.action === 'wait' ? 'yellow' : 'bold', step.action), step.message],
      ...furtherBlockers(step).map((line) => ['', '', line]),
    ]),
  );
