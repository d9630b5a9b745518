import { z } from 'zod';
import { apiServerSchema, clusterSchema, etcdServiceSchema, kubectlSchema, type Layout } from './layout';
import { PRESETS, type PresetName } from './presets';

const whole = (min: number, max: number, fallback: number) => z.int().min(min).max(max).default(fallback);
const command = z.string().min(1).optional();

/** The one definition of the config: for the construct, the file and the Lambdas. */
export const configSchema = z.strictObject({
  name: z.string().optional(),
  groups: z.array(z.string().min(1)).min(1).optional(),
  groupTags: z.record(z.string(), z.string()).optional(),
  hooks: z.enum(['managed', 'external']).default('managed'),
  hookName: z.string().default('etcd-handover'),

  mode: z.enum(['active', 'observe']).default('active'),
  order: z.enum(['join-first', 'remove-first']).default('join-first'),
  whenNoReplacement: z.enum(['hold', 'proceed']).default('hold'),
  acceptOutage: z.boolean().default(false),
  settleSeconds: whole(0, 3600, 30),
  downSeconds: whole(1, 3600, 60),
  stallMinutes: whole(1, 1440, 15),
  giveUpMinutes: whole(1, 2760, 60),
  leaseSeconds: whole(5, 300, 60),

  preset: z.enum(Object.keys(PRESETS) as [PresetName]).default('kubeadm'),
  identity: z.enum(['replace', 'keep']).optional(),
  clusters: z
    .array(clusterSchema.partial().required({ name: true }))
    .min(1)
    .optional(),
  apiServer: apiServerSchema.partial().optional(),
  etcdService: etcdServiceSchema.partial().optional(),
  kubectl: kubectlSchema.partial().optional(),
  stateDirectory: z.string().min(1).default('/var/lib/etcd-handover'),

  transport: z.enum(['ssm', 'direct']).default('ssm'),
  direct: z
    .strictObject({
      /** A secret holding JSON with the PEM texts `ca`, `cert` and `key`. Not needed without TLS. */
      secretArn: z.string().optional(),
      vpcId: z.string(),
      subnetIds: z.array(z.string()).min(1),
      /** The nodes' security groups, which are opened to the Lambdas on the client ports. */
      nodeSecurityGroupIds: z.array(z.string()).default([]),
    })
    .optional(),

  drain: z.boolean().default(false),
  drainSeconds: whole(1, 1800, 120),
  deleteNode: z.boolean().default(false),

  launchGate: z.boolean().default(false),
  joinCommand: command,
  resetCommand: command,
  joinAttempts: whole(1, 10, 3),
  beforeRemoveCommand: command,
  commandSeconds: whole(5, 1800, 600),
  apiEndpoint: z.string().optional(),
  apiEndpointTtlSeconds: whole(0, 3600, 60),

  alarmEmail: z.string().optional(),
  alarmTopicArn: z.string().optional(),
});

export type ConfigInput = z.input<typeof configSchema>;

/** The config with its defaults and its preset filled in. */
export type Config = Omit<z.output<typeof configSchema>, keyof Layout> & Layout;

export function parseConfig(input: unknown): Config {
  const config = configSchema.parse(input);
  const preset: Layout = PRESETS[config.preset];
  const base = (name: string) => preset.clusters.find((c) => c.name === name) ?? preset.clusters[0]!;
  return {
    ...config,
    identity: config.identity ?? preset.identity,
    clusters: config.clusters?.map((cluster) => ({ ...base(cluster.name), ...cluster })) ?? preset.clusters,
    apiServer: { ...preset.apiServer, ...config.apiServer },
    etcdService: { ...preset.etcdService, ...config.etcdService },
    kubectl: preset.kubectl && { ...preset.kubectl, ...config.kubectl },
  };
}

export const launchHookName = (config: Pick<Config, 'hookName'>): string => `${config.hookName}-launch`;
