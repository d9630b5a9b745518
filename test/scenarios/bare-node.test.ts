import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

test('with no etcdctl and no JSON gateway, a follower leaves without any transfer', () =>
  play({}, async (scenario) => {
    const { nodes } = scenario.lab;
    const [, follower] = scenario.cast();
    const { directory: cwd, environment: env } = nodes.host(follower);
    const run = (command, ...args) => promisify(execFile)(command, args, { cwd, env });

    await expect(run('etcdctl', 'version')).rejects.toMatchObject({ code: 'ENOENT' });
    const tls = ['--cacert', nodes.tls.ca, '--cert', nodes.tls.cert, '--key', nodes.tls.key];
    const gateway = `${scenario.urlOf(follower)}/v3/maintenance/status`;
    const { stdout } = await run(
      'curl',
      ...tls,
      '-so',
      '/dev/null',
      '-w',
      '%{http_code}',
      '-d',
      '{}',
      gateway,
    );
    expect(stdout).toBe('404');

    scenario.model.terminateInGroup(follower);
    await scenario.settle(follower);
    const { clusters } = await scenario.verify('every instance is new');
    expect(clusters[0].removals).toMatchObject([{ instanceId: follower }]);
    expect(clusters[0].leaderChanges).toEqual([]);
  }));
