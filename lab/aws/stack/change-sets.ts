import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { z } from 'zod';
import { Stack } from '.';
import type { Aws } from '..';
import { AwsError, invalid } from '../errors';
import { objectIn } from '../services/s3';
import { list, operation, type Service } from '../wire/service';
import { type Source, templateSchema } from './template';

/** As much of change sets as `aws cloudformation deploy --s3-bucket` needs. Code is unpacked below `directory`. */
export function changeSetOperations(aws: Aws, directory: string): Service['operations'] {
  const stacks = new Map<string, Stack>();
  const changeSets = new Map<string, () => Promise<void>>();
  const named = { StackName: z.string(), ChangeSetName: z.string() };

  function unpack(bucket: string, key: string): string {
    const files = unzipSync(objectIn(aws.buckets, bucket, key));
    const folder = mkdtempSync(join(directory, 'code-'));
    for (const [name, bytes] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), bytes);
    }
    return folder;
  }

  function changeSet(id: string) {
    const found = changeSets.get(id);
    if (found) return found;
    throw new AwsError('ChangeSetNotFound', `ChangeSet [${id}] does not exist`, 404);
  }

  return {
    GetTemplateSummary: operation({ StackName: z.string() }, ({ StackName }) => ({
      Parameters: Object.keys(stacks.get(StackName)?.source?.parameters ?? {}).map((ParameterKey) => ({
        ParameterKey,
      })),
    })),

    CreateChangeSet: operation(
      {
        ...named,
        TemplateURL: z.url(),
        Parameters: list(z.object({ ParameterKey: z.string(), ParameterValue: z.string() })),
        Capabilities: list(z.string()),
      },
      ({ StackName, ChangeSetName, TemplateURL, Parameters, Capabilities }) => {
        if (aws.stacks.has(StackName) && !stacks.has(StackName))
          throw invalid(`The lab itself deployed ${StackName}. Update it with "lab deploy".`);
        const [, bucket = '', ...key] = new URL(TemplateURL).pathname.split('/');
        const template = templateSchema.parse(
          JSON.parse(String(objectIn(aws.buckets, bucket, key.join('/')))),
        );
        const hasIam = Object.values(template.Resources).some(({ Type }) => Type.startsWith('AWS::IAM::'));
        if (hasIam && !Capabilities.some((name) => name.endsWith('_IAM')))
          throw new AwsError('InsufficientCapabilitiesException', 'Requires capabilities : [CAPABILITY_IAM]');

        const source: Source = { template, parameters: {}, unpack };
        for (const [name, { Default }] of Object.entries(template.Parameters)) {
          const value =
            Parameters.find(({ ParameterKey }) => ParameterKey === name)?.ParameterValue ?? Default;
          if (value === undefined) throw invalid(`Parameters: [${name}] must have values`);
          source.parameters[name] = value;
        }
        const stack = stacks.get(StackName) ?? new Stack(aws, StackName);
        stack.plan(source);
        stacks.set(StackName, stack);
        const Id = `${StackName}/${ChangeSetName}`;
        changeSets.set(Id, () => stack.deploy(source));
        return { Id };
      },
    ),

    DescribeChangeSet: operation(named, ({ ChangeSetName }) => {
      changeSet(ChangeSetName);
      return { Status: 'CREATE_COMPLETE', ExecutionStatus: 'AVAILABLE' };
    }),

    // It returns at once, and a failure shows in the stack's status.
    ExecuteChangeSet: operation(named, ({ ChangeSetName }) => {
      changeSet(ChangeSetName)().catch(() => undefined);
      changeSets.delete(ChangeSetName);
    }),
  };
}
