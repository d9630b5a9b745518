import { z } from 'zod';
import { arn } from '../account';
import { AwsError } from '../errors';
import type { Outcome } from '../lambda/environment';
import { json, parseJson, type Protocol, Reply } from '../wire/protocols';
import { operation, type Service } from '../wire/service';

export interface Invocable {
  invoke(event: unknown): Promise<Outcome>;
  enqueue(event: unknown): void;
}

export const functionName = (nameOrArn: string): string => nameOrArn.replace(arn('lambda', 'function:'), '');

const reply = (status: number, body: unknown, headers = {}) =>
  new Reply(status, { 'content-type': 'application/json', ...headers }, JSON.stringify(body) ?? '');

const protocol: Protocol = {
  ...json('1.1'),
  decode(request, body) {
    const name = /^\/2015-03-31\/functions\/([^/]+)\/invocations/.exec(request.url ?? '')?.[1];
    return {
      operation: name ? 'Invoke' : `${request.method} ${request.url}`,
      params: {
        FunctionName: functionName(decodeURIComponent(name ?? '')),
        InvocationType: request.headers['x-amz-invocation-type'],
        Payload: parseJson(body, 'InvalidRequestContentException'),
      },
    };
  },
  refuse: ({ status, code, message }) =>
    reply(status, { Type: 'User', message }, { 'x-amzn-errortype': code }),
};

export const lambdaService = (functions: ReadonlyMap<string, Invocable>): Service => ({
  protocol,
  action: () => 'InvokeFunction',
  resources: (_, params) => [{ arn: arn('lambda', `function:${String(params.FunctionName)}`) }],
  operations: {
    Invoke: operation(
      {
        FunctionName: z.string(),
        InvocationType: z.enum(['RequestResponse', 'Event']).optional(),
        Payload: z.unknown(),
      },
      async ({ FunctionName, InvocationType, Payload }) => {
        const target = functions.get(FunctionName);
        if (!target)
          throw new AwsError('ResourceNotFoundException', `Function not found: ${FunctionName}`, 404);
        if (InvocationType === 'Event') {
          target.enqueue(Payload);
          return reply(202, undefined);
        }
        const { result, error } = await target.invoke(Payload);
        return error ? reply(200, error, { 'x-amz-function-error': 'Unhandled' }) : reply(200, result);
      },
    ),
  },
});
