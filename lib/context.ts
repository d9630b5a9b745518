import { existsSync } from 'node:fs';
import { ConfigError, configSchema, type ConfigInput } from '../lambdas/config';
import { nearest } from '../lambdas/config/problems';
import { configFrom, DEFAULT_CONFIG_FILE, loadConfigFile } from './config-file';

const NOTHING_GIVEN = `Say which Auto Scaling groups run etcd, in one of these ways:
  npx cdk deploy -c groups=control-plane-a,control-plane-b,control-plane-c
  npx cdk deploy -c config=FILE
  write ${DEFAULT_CONFIG_FILE} in this directory, with the line "groups: [control-plane]"`;

/** The ready stack's config: the file, if there is one, under the keys given as CDK context. */
export function configFromContext({ config, ...context }: Record<string, unknown>): ConfigInput {
  // The CDK's own keys have punctuation in them. A near miss of ours is kept, so that it is refused, not ignored.
  const keys = [...Object.keys(configSchema.shape), 'config'];
  const given = Object.fromEntries(
    Object.entries(context).filter(([key]) => /^[\w-]+$/.test(key) && nearest(key, keys)),
  );
  if (typeof config === 'string') return loadConfigFile(config, given);
  if (existsSync(DEFAULT_CONFIG_FILE)) return loadConfigFile(DEFAULT_CONFIG_FILE, given);
  if (Object.keys(given).length === 0) throw new ConfigError([{ path: ['groups'], message: NOTHING_GIVEN }]);
  return configFrom(given);
}
