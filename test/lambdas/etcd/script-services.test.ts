import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:https';
import { createAuthority } from '../../../lab/nodes/pki';
import { retry } from '../../../lab/nodes/wait';
import { scratch, scriptNode, SHELLS, write } from './support/script';
import { freePort, listen } from './support/servers';

const MANIFEST = "pod's folder/kube-apiserver.yaml";
const clusters = [{ name: 'main', ca: 'none' }];

let tls, api, port, readyz, asked;
beforeAll(() => {
  const folder = scratch();
  const files = createAuthority(folder).issue(`${folder}/api`, { commonName: 'api' });
  tls = { cert: readFileSync(files.cert), key: readFileSync(files.key) };
});
beforeEach(async () => {
  [readyz, asked] = [200, 0];
  api = createServer(tls, (request, response) => {
    asked++;
    response.writeHead(request.url.split('?')[0] === '/readyz' ? readyz : 404).end();
  });
  port = await listen(api);
});
afterEach(() => void api.close());

async function staticPodNode(shell) {
  const node = await scriptNode({ clusters, apiServer: { manifest: MANIFEST, port } }, { shell });
  write(node.path(MANIFEST), 'kind: Pod', 0o640);
  return node;
}

function recordSystemctl(node, rest = '') {
  node.fake('systemctl', `echo "$*" >>calls\n${rest}`);
  return () => readFileSync(node.path('calls'), 'utf8').trim().split('\n');
}

test.each(SHELLS)(
  'under %s, stop-api waits until the port is closed, and start-api undoes it',
  async (shell) => {
    const node = await staticPodNode(shell);
    expect((await node.observe()).api).toBe('ready');

    // A server that is shutting down fails /readyz and still serves.
    [readyz, asked] = [500, 0];
    let outcome;
    const stopping = node.apply({ verb: 'stop-api' }).then((result) => (outcome = result));
    await retry('the script to keep asking', { seconds: 20, everyMs: 20 }, () =>
      expect(asked).toBeGreaterThan(1),
    );
    expect([outcome, readdirSync(node.path("pod's folder"))]).toEqual([undefined, []]);
    api.close();
    expect((await stopping).status).toBe('done');
    expect((await node.apply({ verb: 'stop-api' })).status).toBe('done');
    expect((await node.observe()).api).toBe('not-ready');

    for (let time = 0; time < 2; time++)
      expect((await node.apply({ verb: 'start-api' })).status).toBe('done');
    expect(readdirSync(node.path("pod's folder"))).toEqual(['kube-apiserver.yaml']);
    expect(readFileSync(node.path(MANIFEST), 'utf8')).toBe('kind: Pod');
    expect(statSync(node.path(MANIFEST)).mode & 0o777).toBe(0o640);
  },
);

test('stop-api fails when its time is up and the server still serves', async () => {
  const node = await staticPodNode('dash');
  node.skewable();
  const stopping = node.apply({ verb: 'stop-api' });
  await retry('the script to ask', { seconds: 20, everyMs: 20 }, () => expect(asked).toBeGreaterThan(0));
  write(node.path('skew'), '116');
  expect(await stopping).toEqual({ status: 'failed', detail: expect.stringContaining('is still open') });
});

test('stop-api names the setting when the server runs without that manifest', async () => {
  const node = await scriptNode({ apiServer: { manifest: MANIFEST, port } });
  expect(await node.apply({ verb: 'stop-api' })).toEqual({
    status: 'failed',
    detail: expect.stringContaining('set apiServer.manifest'),
  });
  expect((await node.apply({ verb: 'start-api' })).status).toBe('failed');
});

test('start-api keeps a manifest that was written anew meanwhile', async () => {
  const node = await staticPodNode('dash');
  api.close();
  await node.apply({ verb: 'stop-api' });
  write(node.path(MANIFEST), 'newer');
  expect((await node.apply({ verb: 'start-api' })).status).toBe('done');
  expect(readFileSync(node.path(MANIFEST), 'utf8')).toBe('newer');
});

test.each([
  [500, 'not-ready'],
  [401, 'unknown'],
  [403, 'unknown'],
  [502, 'unknown'],
])('a server whose /readyz gives %d is %s', async (status, state) => {
  readyz = status;
  expect((await (await staticPodNode('dash')).observe()).api).toBe(state);
});

test.each(['http', 'kubectl'])(
  'when asking by %s fails, only a closed port shows not-ready',
  async (readyVia) => {
    const node = await scriptNode({ clusters, apiServer: { port, readyVia, readyPort: await freePort() } });
    node.fake('kubectl', 'echo "The connection to the server was refused" >&2; exit 1');
    expect((await node.observe()).api).toBe('unknown');
    api.close();
    expect((await node.observe()).api).toBe('not-ready');
  },
);

test('without an API server there is nothing to ask, stop or start', async () => {
  const node = await scriptNode({ clusters, apiServer: { kind: 'none', port } });
  expect((await node.observe()).api).toBe('none');
  for (const verb of ['stop-api', 'start-api']) expect((await node.apply({ verb })).status).toBe('done');
  expect(asked).toBe(0);
});

test('stops and starts an API server that is a unit', async () => {
  const node = await scriptNode({ apiServer: { kind: 'unit', unit: 'api.service', port: await freePort() } });
  const calls = recordSystemctl(node);
  for (const verb of ['stop-api', 'start-api']) expect((await node.apply({ verb })).status).toBe('done');
  expect(calls()).toEqual(['stop -- api.service', 'start --no-block -- api.service']);
});

test('on k3s, stop-api leaves the shared service alone, and retire stops and disables it', async () => {
  const node = await scriptNode({ preset: 'k3s', apiServer: { port } });
  const calls = recordSystemctl(node);
  expect((await node.apply({ verb: 'stop-api' })).status).toBe('failed');
  expect(existsSync(node.path('calls'))).toBe(false);
  expect((await node.apply({ verb: 'retire' })).status).toBe('done');
  expect(calls()).toEqual(['stop -- k3s.service', 'disable -- k3s.service']);
});

test.each(SHELLS)(
  'under %s, retire moves manifests first, and tries every step though one fails',
  async (shell) => {
    const node = await scriptNode(
      { etcdService: { manifests: ['m/etcd.yaml', 'm/gone.yaml'], units: ['a', 'b'] } },
      { shell },
    );
    write(node.path('m/etcd.yaml'), '');
    const calls = recordSystemctl(
      node,
      '[ ! -e m/etcd.yaml ] || exit 9\n[ "$1$3" != stopa ] || { echo no such unit >&2; exit 5; }',
    );
    expect(await node.apply({ verb: 'retire' })).toEqual({
      status: 'failed',
      detail: 'systemctl failed: no such unit ',
    });
    expect(calls()).toEqual(['stop -- a', 'disable -- a', 'stop -- b', 'disable -- b']);
    expect(readdirSync(node.path('m'))).toEqual([]);
  },
);

test("a program that hangs is ended at the verb's deadline", async () => {
  const node = await scriptNode({ etcdService: { manifests: [], units: ['a'] } });
  node.skewable();
  recordSystemctl(node, 'case $1 in stop) echo 116 >skew ;; *) exec sleep 100 ;; esac');
  expect(await node.apply({ verb: 'retire' })).toEqual({
    status: 'failed',
    detail: 'systemctl ran out of time',
  });
});
