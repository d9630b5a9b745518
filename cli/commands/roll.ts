import { randomUUID } from 'node:crypto';
import { EXIT, type ExitCode } from '../errors';
import { count, dateTime, duration } from '../format';
import { isOutdated } from '../launch-source';
import { editRoll, readRoll, type Roll } from '../records';
import { confirm, operator, type Context } from '../requests';
import { isStaying, queue, role } from '../roll/next';
import { obstacles } from '../roll/obstacles';
import { RollRun } from '../roll/run';
import { surveyGroups } from '../survey';
import { styled, table } from '../terminal';

interface Options {
  yes?: boolean;
  onlyOutdated?: boolean;
  restart?: boolean;
  timeout: number;
}

export async function roll(context: Context, options: Options): Promise<ExitCode> {
  const { deployment, terminal } = context;
  const [status, settings, stored] = await Promise.all([
    deployment.status(),
    deployment.settings(),
    readRoll(deployment.table),
  ]);
  const surveys = await surveyGroups(deployment.aws, settings);
  const reasons = obstacles(status, settings, surveys);
  if (reasons.length > 0) throw new Error(`Cannot roll. ${reasons.join(' ')}`);

  // What is outdated shows in the instances themselves, and an old list would hide it.
  const resumed = options.restart || options.onlyOutdated ? undefined : stored;
  const upToDate = surveys.flatMap(({ described, source }) =>
    (described.Instances ?? []).filter((one) => !isOutdated(one, source)).map((one) => one.InstanceId),
  );
  const instances = (
    resumed?.instances ?? status.instances.filter(isStaying).map((one) => one.instanceId)
  ).filter((id) => !(options.onlyOutdated && upToDate.includes(id)));
  if (instances.length === 0 && !stored) {
    terminal.print(
      options.onlyOutdated ? 'Every node is up to date.' : 'The groups have no nodes in service.',
    );
    return EXIT.fine;
  }

  const waiting = queue(status, instances, settings);
  if (resumed) {
    terminal.print(
      `Resuming the roll that ${resumed.by} started at ${dateTime(resumed.startedAt)}. --restart starts afresh.`,
    );
  }
  if (waiting.length > 0) {
    const rows = waiting.map((one) => [one.instanceId, one.group, role(status, one, settings)]);
    terminal.print(
      `${count(waiting.length, 'node')} to replace, one at a time:`,
      ...table(['INSTANCE', 'GROUP', 'ROLE'], rows),
    );
    await confirm(terminal, 'Replace them?', options.yes);
  } else {
    terminal.print('No node is left to replace: this run only waits for the last handover.');
  }

  const started = Date.now();
  const own: Roll = { startedAt: started, by: operator(), ...resumed, runner: randomUUID(), instances };
  await editRoll(deployment.table, (latest) => {
    if (latest?.runner !== stored?.runner && latest?.runner !== own.runner) {
      throw new Error('Another roll started or ended meanwhile. Run this again.');
    }
    // The run that is taken over may have picked a node since.
    own.current = latest?.current;
    return own;
  });
  try {
    await RollRun.complete(context, own, settings, options.timeout);
  } catch (error) {
    terminal.print(
      'The roll is unfinished. A handover that has begun goes on by itself; run "roll" again for the rest.',
    );
    throw error;
  }
  terminal.print(
    styled('green', `The roll is done and the cluster is whole, after ${duration(Date.now() - started)}.`),
  );
  return EXIT.fine;
}
