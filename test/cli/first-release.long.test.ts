import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { newDirectory, ROOT } from '../lib/synth';
import { addOrphan, startOperatedLab } from './support/lab';
import { run } from './support/run';

/** The command of the first release, from git's history, beside today's and against today's stack. */

jest.setTimeout(300_000);

const RELEASE = '2dcc9f5623cbe8ca593f3764584513ff0c2b0f25';
const checkout = newDirectory();
const command = join(checkout, 'bin/command.cjs');

const hasRelease = spawnSync('git', ['cat-file', '-e', RELEASE], { cwd: ROOT }).status === 0;
if (!hasRelease) process.stderr.write(`Skipped: this clone lacks ${RELEASE}. Run "git fetch --unshallow".\n`);
const test = hasRelease ? it : it.skip;

beforeAll(() => {
  const archive = join(checkout, 'release.tar');
  execFileSync('git', ['archive', '--output', archive, RELEASE], { cwd: ROOT });
  execFileSync('tar', ['-xf', archive], { cwd: checkout });
  symlinkSync(join(ROOT, 'node_modules'), join(checkout, 'node_modules'));
  buildSync({
    entryPoints: [join(checkout, 'bin/etcd-handover.ts')],
    outfile: command,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['aws-cdk-lib', 'constructs', 'esbuild'],
    supported: { 'dynamic-import': false },
    logLevel: 'error',
  });
});

async function released(args) {
  // The bundle starts faster, but synth needs the source, from which it builds the Lambdas.
  const entry = /^synth --json/.test(args)
    ? ['--import', 'tsx', join(checkout, 'bin/etcd-handover.ts')]
    : [command];
  const ended = promisify(execFile)(process.execPath, [...entry, ...args.split(' ')], { env: process.env });
  const { code = 0, stdout, stderr } = await ended.catch((failure) => failure);
  return { code, out: stdout, err: stderr };
}

/** Each field's path, such as `.members[].id`. */
function fieldsOf(value, path = '') {
  if (typeof value !== 'object' || value === null) return [path];
  const inner = ([key, item]) => fieldsOf(item, Array.isArray(value) ? `${path}[]` : `${path}.${key}`);
  return [path, ...Object.entries(value).flatMap(inner)];
}

/** Both commands must exit with `code`, and today's JSON must have every field of the release's, which is returned. */
async function alike(args, code) {
  const [then, now] = await Promise.all([released(args), run(args)]);
  expect({ args, then, now }).toMatchObject({ args, then: { code }, now: { code } });
  if (!args.includes('--json')) return then.out;
  const fields = fieldsOf(JSON.parse(now.out));
  expect(fieldsOf(JSON.parse(then.out)).filter((field) => !fields.includes(field))).toEqual([]);
  return JSON.parse(then.out);
}

test('every command and flag is still there', async () => {
  const names = (await released('--help')).out.match(/(?<=^ {2})(?!help|etcd-)[a-z][a-z-]+/gm);
  expect(names).toHaveLength(12);
  const flagsIn = ({ out }) => out.match(/(?<=^ {2})(-\w, )?--[\w-]+( <)?/gm);
  for (const name of names) {
    const [then, now] = await Promise.all([released(`${name} --help`), run(`${name} --help`)]);
    expect(flagsIn(now)).toEqual(expect.arrayContaining(flagsIn(then)));
  }
});

test('every config key is still there', () => {
  const keysIn = (root) =>
    fieldsOf(JSON.parse(readFileSync(join(root, 'config.schema.json'), 'utf8'))).filter((path) =>
      /\.properties\.\w+$/.test(path),
    );
  expect(keysIn(checkout)).toContain('.properties.direct.properties.vpcId');
  expect(keysIn(ROOT)).toEqual(expect.arrayContaining(keysIn(checkout)));
});

test('its example configs synthesize, and init writes what it wrote', async () => {
  const examples = readdirSync(join(checkout, 'examples'), { recursive: true });
  const configs = examples.filter((file) => file.endsWith('.yaml'));
  expect(configs).toHaveLength(8);
  const synth = (file) => `synth --json --config ${checkout}/examples/${file} --out ${newDirectory()}`;
  for (const file of configs)
    expect({ file, ...(await run(synth(file))) }).toMatchObject({ file, code: 0, err: '' });
  await alike(synth('kops.yaml'), 0);

  const [then, now] = [join(checkout, 'then.yaml'), join(checkout, 'now.yaml')];
  await released(`init a b --name prod --config ${then}`);
  await run(`init a b --name prod --config ${now}`);
  expect(readFileSync(now, 'utf8')).toBe(readFileSync(then, 'utf8'));
});

describe("against today's stack", () => {
  let lab, cli, json, statusWhen, leader, followers;
  beforeAll(async () => ({ lab, cli, json, statusWhen } = await startOperatedLab({ bootSeconds: 0.5 })));
  afterAll(() => lab?.stop());
  beforeEach(async () => {
    const { members } = await statusWhen((status) =>
      expect(status).toMatchObject({ whole: true, waiting: null, instances: [{}, {}, {}] }),
    );
    leader = members.find((member) => member.leader);
    followers = members.filter((member) => !member.leader);
  });

  const succeeds = async (args) => expect(await released(args)).toMatchObject({ code: 0, err: '' });
  const ids = () => lab.nodes.list().map(({ instanceId }) => instanceId);

  test('it reports on a healthy cluster, and refuses, as the command of today does', async () => {
    expect(await alike('status --json', 0)).toMatchObject({ whole: true, members: [{}, {}, {}] });
    expect(await alike('check --json', 0)).toMatchObject({ safe: true });
    const { steps } = await alike(`plan ${leader.instanceId} --json`, 0);
    expect(steps.at(-1).action).toBe('complete');
    for (const [args, code] of [
      ['adopt', 0],
      ['roll --only-outdated', 0],
      ['check --etcd-version 3.9 --json', 1],
      ['status --stack other', 1],
      [`release ${leader.instanceId} --yes`, 1],
      [`remove-member ${leader.id} --yes`, 1],
      ['roll', 2],
      ['plan i-0123456789abcdef0', 2],
      ['status --config missing.yaml', 2],
    ])
      await alike(args, code);
  });

  test('it rolls, also after an interruption, and reads the journal of that', async () => {
    const old = ids();
    const first = promisify(execFile)(process.execPath, [command, 'roll', '--yes'], { env: process.env });
    await lab.timeline.waitFor('hook-opened');
    first.child.kill('SIGINT');
    await expect(first).rejects.toMatchObject({ code: 130 });
    expect((await json('roll --dry-run')).notes.join()).toContain('Resuming');

    await succeeds('roll --yes');
    expect(ids().filter((id) => !old.includes(id))).toHaveLength(3);
    for (const id of old) {
      const { timelines } = await alike(`history ${id} --json`, 0);
      expect(timelines).toMatchObject([{ completedAt: expect.any(Number) }]);
    }
  });

  test('it pauses, reports on a broken cluster, resumes, and releases a hold', async () => {
    const [leaver, frozen] = followers;
    const group = lab.aws.autoScaling.group('control-plane');
    await succeeds('pause');
    group.suspended = ['Launch'];
    lab.nodes.signalEtcd(frozen.instanceId, 'SIGSTOP');
    lab.aws.autoScaling.terminateInGroup(leaver.instanceId);
    await statusWhen(({ waiting, members }) => {
      expect(waiting.code).toBe('paused');
      expect(members.map(({ health }) => health)).toContain('down');
    });
    await cli('pause --reason drill');
    expect(await alike('status --json', 1)).toMatchObject({ paused: true, waiting: { code: 'paused' } });
    expect(await alike('check --json', 1)).toMatchObject({ safe: false });
    await alike(`plan ${leaver.instanceId} --json`, 0);
    await alike('roll --yes', 1);

    lab.nodes.signalEtcd(frozen.instanceId, 'SIGCONT');
    await succeeds('resume');
    expect((await json('status')).paused).toBe(false);
    await succeeds(`release ${leaver.instanceId} --yes`);
    expect(
      await lab.timeline.waitFor('hook-ended', ({ instanceId }) => instanceId === leaver.instanceId),
    ).toMatchObject({ by: 'reconcile', result: 'CONTINUE' });
    group.suspended = [];
  });

  test('it removes a member, and adopts another cluster', async () => {
    await addOrphan(lab, leader.instanceId);
    const { members } = await statusWhen(({ findings }) =>
      expect(findings.map(({ code }) => code)).toContain('orphan-member'),
    );
    await succeeds(`remove-member ${members.find(({ instanceId }) => instanceId === null).id} --yes`);
    expect((await json('status')).members).toHaveLength(3);

    lab.nodes.planLaunches({ fault: 'own-cluster' });
    lab.aws.autoScaling.setDesired('control-plane', 4);
    const { clusters } = await statusWhen((status) => expect(status.clusters[0].foreignIds).toHaveLength(1));
    await alike('adopt', 2);
    await succeeds('adopt --yes');
    expect((await json('status')).clusters[0].pinnedId).toBe(clusters[0].foreignIds[0].clusterId);
    await alike('history --json', 0);
  });
});
