import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { retry } from '../../../lab/nodes/wait';
import { program } from '../../../lab/programs';
import { onPath } from '../../../lab/programs/sources';
import { startNamespace } from './support/namespace';
import { order, scriptNode, SHELLS, write } from './support/script';

const FENCE = { verb: 'retire', ifBlank: true };
const MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const DROP_IN = '/run/systemd/system/k3s.service.d/etcd-handover-fence.conf';
const failure = (text) => ({ status: 'failed', detail: expect.stringContaining(text) });

let machine, children;
beforeEach(async () => ([machine, children] = [await startNamespace(), []]));
afterEach(async () => {
  for (const child of children) child.kill('SIGKILL');
  await machine.stop();
});

const has = (path) => existsSync(machine.path(path));
const startInside = (...command) => {
  children.push(spawn(machine.enter[0], [...machine.enter.slice(1), ...command]));
  return children.at(-1);
};

/** Its systemd says that a unit has been started once the file `started` exists, and logs what `log` holds. */
async function nodeWith(config = {}, { shell = 'dash', onReload = ':' } = {}) {
  const node = await scriptNode(config, { shell, directory: machine.root, enter: machine.enter });
  node.fake(
    'systemctl',
    `case $1:$3 in
      show:Id) echo "Id=\${5%.service}.service" ;;
      show:InactiveExitTimestampMonotonic) echo "$3=$(cat started 2>/dev/null || echo 0)" ;;
      daemon-reload:) echo reload >>calls; ${onReload} ;;
      *) echo "$1" >>calls ;;
    esac`,
  );
  node.fake('journalctl', '[ "$6" = _SYSTEMD_UNIT=k3s.service ] || exit 0; cat log 2>/dev/null; exit 0');
  return node;
}

describe('a static pod', () => {
  test.each(SHELLS)(
    'under %s, cannot be written once fenced, and later commands bear the fence',
    async (shell) => {
      const node = await nodeWith({}, { shell });
      for (const change of [FENCE, FENCE, { verb: 'retire' }])
        expect((await node.apply(change)).status).toBe('done');
      expect(() => writeFileSync(machine.path(MANIFEST), 'kind: Pod')).toThrow('EISDIR');
      expect((await node.observe()).answered).toBe(true);
    },
  );

  test.each([MANIFEST, '/state/parked/etcd.yaml'])('is left alone when %s exists', async (file) => {
    write(machine.path(file), 'kind: Pod');
    expect(await (await nodeWith()).apply(FENCE)).toEqual(failure('etcd.yaml exists'));
    expect([readFileSync(machine.path(file), 'utf8'), has(MANIFEST)]).toEqual([
      'kind: Pod',
      file === MANIFEST,
    ]);
  });

  test('that is written at the last moment stays, and the other fence is taken away', async () => {
    const node = await nodeWith({ etcdService: { manifests: ['/etc/m/a.yaml', '/etc/m/b.yaml'] } });
    node.fake('mkdir', `case $3 in */b.yaml) echo pod >"$3" ;; esac; exec ${onPath('mkdir')} "$@"`);
    expect((await node.apply(FENCE)).status).toBe('failed');
    expect(readdirSync(machine.path('/etc/m'))).toEqual(['b.yaml']);
  });

  test('is not fenced while kubeadm runs, which may have added its member', async () => {
    copyFileSync(onPath('dash'), machine.path('kubeadm'));
    await once(startInside(machine.path('kubeadm'), '-c', 'echo; read line').stdout, 'data');
    expect([await (await nodeWith()).apply(FENCE), has(MANIFEST)]).toEqual([
      failure('kubeadm is running'),
      false,
    ]);
  });

  test("is not taken for blank while etcd's port is open", async () => {
    const busybox = await program('busybox');
    startInside(busybox, 'httpd', '-f', '-p', '127.0.0.1:2379', '-h', '/srv');
    await retry('the port', { seconds: 10 }, async () =>
      expect(await machine.run(busybox, 'netstat', '-ltn')).toContain(':2379'),
    );
    expect([await (await nodeWith()).apply(FENCE), has(MANIFEST)]).toEqual([failure('port 2379'), false]);
  });
});

describe('a unit', () => {
  const k3s = { preset: 'k3s', etcdService: { units: ['k3s'] } };
  const calls = () => (has('calls') ? readFileSync(machine.path('calls'), 'utf8').trim().split('\n') : []);

  test.each(SHELLS)('under %s, gets a condition that fails, and is not stopped', async (shell) => {
    const node = await nodeWith(k3s, { shell });
    for (let time = 0; time < 2; time++) expect((await node.apply(FENCE)).status).toBe('done');
    expect(readFileSync(machine.path(DROP_IN), 'utf8')).toBe(`[Unit]\nConditionPathExists=!${DROP_IN}\n`);
    expect(calls()).toEqual(['reload', 'reload']);
  });

  test.each([
    ['has been started', 'started', '12345'],
    ['has a log', 'log', '__CURSOR=s=1'],
    ['client.crt exists', '/var/lib/rancher/k3s/server/tls/etcd/client.crt', ''],
  ])('is left alone when it finds: %s', async (detail, file, content) => {
    write(machine.path(file), content);
    expect([await (await nodeWith(k3s)).apply(FENCE), has(DROP_IN), calls()]).toEqual([
      failure(detail),
      false,
      [],
    ]);
  });

  test.each([
    ['starts at the last moment', 'echo 12345 >started', 'has been started'],
    ['cannot be reloaded', 'exit 1', 'systemctl failed'],
  ])('that %s loses its fence', async (_, onReload, detail) => {
    const node = await nodeWith(k3s, { onReload });
    expect([await node.apply(FENCE), has(DROP_IN), calls()]).toEqual([failure(detail), false, ['reload']]);
  });

  test.each(['systemctl', 'journalctl'])('is not taken for blank when %s fails', async (name) => {
    const node = await nodeWith(k3s);
    node.fake(name, 'exit 1');
    expect(await node.apply(FENCE)).toEqual(failure(`${name} failed`));
  });
});

test('nothing is promised without a manifest or a unit', async () => {
  expect(await (await nodeWith({ preset: 'kops' })).apply(FENCE)).toEqual(
    failure('names no manifest or unit'),
  );
});

test('a later join takes the fence away, and an earlier one that arrives late does not run', async () => {
  const node = await nodeWith({ joinCommand: `echo pod >${MANIFEST}` });
  const earlier = order({ verb: 'join', on: node.on });
  expect((await node.apply(FENCE)).status).toBe('done');
  expect(await node.send(earlier)).toEqual(failure('keeps this instance from joining'));
  expect(readdirSync(machine.path(MANIFEST))).toEqual([]);
  expect((await node.apply({ verb: 'join' })).status).toBe('done');
  expect(readFileSync(machine.path(MANIFEST), 'utf8')).toBe('pod\n');
});
