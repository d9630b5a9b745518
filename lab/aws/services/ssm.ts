import { z } from 'zod';
import { arn } from '../account';
import type { AutoScaling } from '../auto-scaling';
import { AwsError } from '../errors';
import { tagContext } from '../iam';
import type { RunCommand } from '../ssm/run-command';
import { json } from '../wire/protocols';
import { operation, page, type Paging, type Service, whole } from '../wire/service';
import { instanceTags } from './ec2';

const instanceId = z.string().regex(/^i-(\w{8}|\w{17})$/);
const target = {
  DocumentName: z.string().transform((name) => name.replace(arn('ssm', 'document/'), '')),
  InstanceIds: z.array(instanceId).min(1).max(50),
};
const time = (at: number | undefined) => (at ? new Date(at).toISOString() : '');

export const ssmService = (commands: RunCommand, model: AutoScaling, paging: Paging): Service => ({
  protocol: json('1.1'),

  resources(operationName, params) {
    if (operationName !== 'SendCommand') return undefined;
    const { DocumentName, InstanceIds } = z.object(target).parse(params);
    return [
      { arn: arn('ssm', `document/${DocumentName}`) },
      ...InstanceIds.map((id) => ({
        arn: arn('ec2', `instance/${id}`),
        context: tagContext('ssm', instanceTags(model, id)),
      })),
    ];
  },

  operations: {
    SendCommand: operation(
      {
        ...target,
        DocumentVersion: z
          .string()
          .regex(/^(\$LATEST|\$DEFAULT|[1-9]\d*)$/)
          .default('$DEFAULT'),
        Parameters: z.record(z.string(), z.array(z.string())).default({}),
        TimeoutSeconds: whole(30, 2_592_000).default(3600),
        Comment: z.string().max(100).optional(),
      },
      (request) => {
        const { DocumentName, DocumentVersion, InstanceIds, Parameters, TimeoutSeconds } = request;
        const sent = commands.send(DocumentName, DocumentVersion, InstanceIds, Parameters, TimeoutSeconds);
        return {
          Command: {
            ...request,
            CommandId: sent.commandId,
            ExpiresAfter: sent.expiresAt / 1000,
            Status: 'Pending',
          },
        };
      },
    ),

    GetCommandInvocation: operation(
      { CommandId: z.string().length(36), InstanceId: instanceId, PluginName: z.string().optional() },
      ({ CommandId, InstanceId, PluginName }) => {
        const invocation = commands.invocation(CommandId, InstanceId);
        const { run, step } = invocation;
        if ((PluginName ?? step) !== step)
          throw new AwsError('InvalidPluginName', `No step is named ${PluginName}.`);
        return {
          CommandId,
          InstanceId,
          DocumentName: invocation.documentName,
          PluginName: step,
          Status: invocation.status,
          StatusDetails: invocation.details,
          ResponseCode: run?.code ?? -1,
          StandardOutputContent: run?.stdout ?? '',
          StandardErrorContent: run?.stderr ?? '',
          ExecutionStartDateTime: time(invocation.startedAt),
          ExecutionEndDateTime: time(run && invocation.endedAt),
        };
      },
    ),

    DescribeInstanceInformation: operation(
      {
        Filters: z
          .array(z.object({ Key: z.string(), Values: z.array(z.string()).min(1).max(100) }))
          .default([]),
        MaxResults: whole(5, 50).default(10),
        NextToken: z.string().optional(),
      },
      ({ Filters, MaxResults, NextToken }) => {
        if (Filters.some(({ Key }) => Key !== 'InstanceIds')) {
          throw new AwsError('InvalidFilterKey', 'The lab filters only by InstanceIds.');
        }
        const agents = [...commands.agents].filter(([id]) =>
          Filters.every(({ Values }) => Values.includes(id)),
        );
        const { items, next } = page(paging, agents, MaxResults, NextToken);
        return {
          InstanceInformationList: items.map(([InstanceId, { state }]) => ({
            InstanceId,
            PingStatus: state === 'lost' ? 'ConnectionLost' : 'Online',
            PlatformType: 'Linux',
          })),
          NextToken: next,
        };
      },
    ),
  },
});
