import type { ConfigInput } from '../lambdas/config';
import { configFrom } from '../lib/config-file';
import { arn } from './aws/account';
import type { ConfigChanges } from './options';

export const SECRET_ARN = arn('secretsmanager', 'secret:etcd-client-AbCdEf');

type Values = Record<string, unknown>;

const isMapping = (value: unknown): value is Values =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A copy of `base` with the value at `path`. Mappings are merged, and `undefined` removes a key. */
function withValue(base: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) {
    if (!isMapping(base) || !isMapping(value)) return value;
    return Object.entries(value).reduce<unknown>(
      (merged, [name, item]) => withValue(merged, [name], item),
      base,
    );
  }
  if (Array.isArray(base) && /^\d$/.test(key)) {
    return Object.assign([...(base as unknown[])], { [key]: withValue(base[Number(key)], rest, value) });
  }
  const mapping = isMapping(base) ? base : {};
  const entries = Object.entries({ ...mapping, [key]: withValue(mapping[key], rest, value) });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** The product's config for this lab. Throws a `ConfigError` if the changes make it invalid. */
export function labConfig(
  groups: string[],
  layout: Partial<ConfigInput>,
  changes: ConfigChanges[],
): ConfigInput {
  const usual = { settleSeconds: 1, downSeconds: 3, leaseSeconds: 10, ...layout };
  const values = changes
    .flatMap((change) => Object.entries(change))
    .reduce<Values>((config, [key, value]) => withValue(config, key.split('.'), value) as Values, usual);
  const direct = {
    secretArn: SECRET_ARN,
    vpcId: 'vpc-0123456789abcdef0',
    subnetIds: ['subnet-0123456789abcdef0'],
  };
  return configFrom({
    ...(!values.groupTags && { groups }),
    ...(values.transport === 'direct' && { direct }),
    ...values,
  });
}
