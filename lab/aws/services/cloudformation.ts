import { z } from 'zod';
import { arn } from '../account';
import { invalid } from '../errors';
import { query } from '../wire/protocols';
import { operation, type Service } from '../wire/service';

export interface StackSummary {
  status: string;
  outputs: Record<string, string>;
}

export const stackId = (name: string): string =>
  arn('cloudformation', `stack/${name}/00000000-0000-4000-8000-00000000b001`);

export const cloudFormationService = (stacks: ReadonlyMap<string, StackSummary>): Service => ({
  protocol: query,
  resources: (_, { StackName: name }) =>
    typeof name === 'string' ? [{ arn: name.startsWith('arn:') ? name : stackId(name) }] : undefined,
  operations: {
    DescribeStacks: operation({ StackName: z.string().optional() }, ({ StackName }) => {
      const found = [...stacks].filter(([name]) => [undefined, name, stackId(name)].includes(StackName));
      if (StackName && found.length === 0) throw invalid(`Stack with id ${StackName} does not exist`);
      return {
        Stacks: found.map(([name, { status, outputs }]) => ({
          StackId: stackId(name),
          StackName: name,
          StackStatus: status,
          Outputs: Object.entries(outputs).map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue })),
        })),
      };
    }),
  },
});
