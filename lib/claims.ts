import { Stack, Token } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import { ConfigError, type Config } from '../lambdas/config';
import { quoted } from '../lambdas/config/problems';

const owners = new WeakMap<Stack, Map<string, string>>();

/** Refuses a name, or a hook on a group, that another construct in the stack already has. */
export function claim(construct: Construct, { name, groups = [], hookName }: Config): void {
  const stack = Stack.of(construct);
  const taken = owners.get(stack) ?? new Map<string, string>();
  owners.set(stack, taken);

  const take = (key: string, value: string, advice: string, qualifier = '') => {
    const entry = JSON.stringify([key, value, qualifier]);
    const owner = taken.get(entry);
    if (owner) {
      const shown = Token.isUnresolved(value) ? 'one group' : quoted(value);
      const message = `${key}: ${owner} and ${construct.node.path} both have ${shown}. ${advice}`;
      throw new ConfigError([{ path: [key], message }]);
    }
    taken.set(entry, construct.node.path);
  };
  if (name) take('name', name, 'Their metrics would mix: give each its own name.');
  for (const group of groups) {
    take('groups', group, "They would end each other's hooks: give the group to one of them.", hookName);
  }
}
