import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configFromContext } from '../../lib/context';
import { environmentOf, newDirectory } from '../lib/synth';
import { runApp } from './run-app';

function fileWith(text) {
  const directory = newDirectory();
  writeFileSync(join(directory, 'etcd-handover.yaml'), text);
  return { directory, config: join(directory, 'etcd-handover.yaml') };
}

test('reads etcd-handover.yaml in the working directory, under the context', () => {
  const { directory } = fileWith('name: prod\npreset: kOps\ngroups: old');
  const { status, stderr, templates } = runApp('bin/app.ts', { groups: 'a,b,c' }, directory);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(JSON.parse(environmentOf(templates['etcd-handover-prod']).CONFIG)).toEqual({
    name: 'prod',
    preset: 'kops',
    groups: ['a', 'b', 'c'],
  });
});

test('says what to pass when given nothing, with no stack trace', () => {
  const { status, stderr, templates } = runApp('bin/app.ts', { 'cli-telemetry': false });
  expect({ status, templates }).toEqual({ status: 2, templates: {} });
  expect(stderr).toMatch(/^Say which .*\n.*-c groups=.*\n.*-c config=FILE\n.*etcd-handover.yaml.*\n$/);
});

test("takes any key from the context, and leaves the CDK's own alone", () => {
  const { config } = fileWith('groups: a');
  const foreign = { '@aws-cdk/core:x': true, 'cli-telemetry': false, 'acknowledged-issue-numbers': [1] };
  expect(configFromContext({ config, launchGate: 'true', ...foreign })).toEqual({
    groups: ['a'],
    launchGate: true,
  });
});

test('refuses a mistyped context key rather than deploy without it', () => {
  const { config } = fileWith('groups: a');
  expect(() => configFromContext({ config, presett: 'kops' })).toThrow('Did you mean preset?');
});
