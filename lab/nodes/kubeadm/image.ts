import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { condaForge, debian, debianMirror } from '../../programs/sources';
import { CACHE, ownName } from './leftovers';

const BUILD_MILLISECONDS = 1_200_000;
const RECIPE = resolve(__dirname, 'build-image.sh');
const FILES = resolve(__dirname, 'files');

const PARTS = {
  mmdebstrap: debian('mmdebstrap'),
  containerd: debian('containerd', 'trixie'),
  'etcd-server': debian('etcd-server', 'trixie'),
  'etcd-client': debian('etcd-client', 'trixie'),
  kubernetes: condaForge('kubernetes-server=1.34', 'kubernetes-node=1.34', 'kubernetes-client=1.34'),
  aws: condaForge('awscli=2'),
};

/** The root tree that every real node boots from. It is named after its recipe, so a change builds a new one. */
export function imageFolder(): string {
  const files = readdirSync(FILES, { recursive: true, encoding: 'utf8' }).map((file) => join(FILES, file));
  const hash = createHash('sha256').update(JSON.stringify(PARTS));
  for (const file of [RECIPE, ...files.sort()]) if (statSync(file).isFile()) hash.update(readFileSync(file));
  return join(CACHE, `image-${hash.digest('hex').slice(0, 12)}`);
}

export const versionsIn = (image: string) =>
  JSON.parse(readFileSync(join(image, 'lab/versions.json'), 'utf8')) as { kubernetes: string; etcd: string };

/** Builds the image, unless it is cached. A signal takes effect between two downloads. */
export async function provideImage(signal: AbortSignal): Promise<void> {
  const image = imageFolder();
  if (existsSync(image)) return;
  const say = (step: string) => process.stderr.write(`Building the real nodes' image, once: ${step} ...\n`);
  const work = join(CACHE, ownName());
  try {
    for (const [name, source] of Object.entries(PARTS)) {
      signal.throwIfAborted();
      say(source.description);
      const scratch = join(work, 'downloads', name);
      mkdirSync(scratch, { recursive: true });
      await source.install(join(work, name), scratch);
    }

    const root = join(work, 'root');
    const namespaces = ['--mount', '--pid', '--mount-proc', '--kill-child'];
    const script = ['bash', RECIPE, root, work, await debianMirror()];
    const build = spawn('setpriv', ['--pdeathsig=KILL', 'unshare', ...namespaces, ...script], {
      stdio: ['ignore', 'pipe', 'pipe'],
      signal,
      timeout: BUILD_MILLISECONDS,
      killSignal: 'SIGKILL',
    });
    createInterface(build.stdout).on('line', say);
    const [errors] = await Promise.all([text(build.stderr), once(build, 'exit')]);
    if (build.exitCode !== 0) throw new Error(`The nodes' image could not be built:\n${errors.slice(-2000)}`);
    // Of two labs that built it at once, the first wins.
    if (!existsSync(image)) renameSync(root, image);
  } finally {
    rmSync(work, { recursive: true, force: true, maxRetries: 5 });
  }
}
