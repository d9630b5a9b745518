import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder, CHECKOUT_CACHE } from '../../scripts/cache-folder';
import { condaForge, debian, isExecutable, onPath, type Source, withPythonScript } from './sources';

interface Recipe {
  command: string;
  /** The folder in the cache. Programs of one package share it. */
  folder: string;
  sources: Source[];
  /** Accepts only this version, or one that continues it: `3.5` accepts 3.5.16. */
  version?: string;
}

const kubernetesServer = { folder: 'kubernetes-server', sources: [condaForge('kubernetes-server=1.34')] };

const RECIPES = {
  'kube-apiserver': { command: 'kube-apiserver', ...kubernetesServer },
  kubeadm: { command: 'kubeadm', ...kubernetesServer },
  kubectl: {
    command: 'kubectl',
    folder: 'kubernetes-client',
    sources: [condaForge('kubernetes-client=1.34')],
  },
  etcdctl: {
    command: 'etcdctl',
    folder: 'etcd-client',
    sources: [debian('etcd-client', 'trixie'), condaForge('etcd')],
  },
  busybox: { command: 'busybox', folder: 'busybox', sources: [debian('busybox-static')] },
  shellcheck: {
    command: 'shellcheck',
    folder: 'shellcheck',
    sources: [debian('shellcheck'), condaForge('shellcheck')],
  },
  /** RHEL 9's, which drops HTTP/2 trailers. */
  'curl-7.76': {
    command: 'curl',
    folder: 'curl-7.76',
    version: '7.76.1',
    sources: [condaForge('curl=7.76.1')],
  },
  tofu: {
    command: 'tofu',
    folder: 'opentofu',
    sources: [condaForge('opentofu=1.11', 'terraform-provider-aws=6.46')],
  },
  /** Not just any: one before 2.13 ignores AWS_ENDPOINT_URL, and would call the real AWS. */
  aws: {
    command: 'aws',
    folder: 'awscli',
    version: '2.36',
    sources: [withPythonScript('aws', condaForge('awscli=2.36'))],
  },
  node24: { command: 'node', folder: 'node-24', version: '24', sources: [condaForge('nodejs=24')] },
} satisfies Record<string, Recipe>;

export type ProgramName = keyof typeof RECIPES;
export const PROGRAM_NAMES = Object.keys(RECIPES) as ProgramName[];

/** The Debian release that ships each etcd version. conda-forge has the earlier ones. */
const DEBIAN_ETCD: Record<string, string> = {
  '3.4': 'bookworm',
  '3.4.23': 'bookworm',
  '3.5': 'trixie',
  '3.5.16': 'trixie',
};

/** The path of a program: from PATH, else from the cache, into which it is installed on first use. */
export const program = (name: ProgramName): Promise<string> => provide(RECIPES[name]);

/** The path of etcd: of any version, or of one such as `3.4.13` or `3.5`. ETCD_BIN comes first. */
export async function etcdBinary(version?: string): Promise<string> {
  if (version !== undefined && !/^3\.\d+(\.\d+)?$/.test(version)) {
    throw new Error(`"${version}" is not an etcd version; give one such as 3.4.13 or 3.5`);
  }
  const named = process.env.ETCD_BIN && resolve(process.env.ETCD_BIN);
  if (named && !isExecutable(named)) {
    throw new Error(`ETCD_BIN is ${named}, which is not a program; point it at etcd or unset it`);
  }
  if (named && (await fits(named, version))) return named;

  if (version === undefined) {
    return provide({ command: 'etcd', folder: 'etcd', sources: [debian('etcd-server'), condaForge('etcd')] });
  }
  const suite = DEBIAN_ETCD[version];
  const sources = [...(suite ? [debian('etcd-server', suite)] : []), condaForge(`etcd=${version}`)];
  return provide({ command: 'etcd', folder: `etcd-${version}`, version, sources });
}

export async function versionOf(path: string): Promise<string | undefined> {
  const printed = await promisify(execFile)(path, ['--version'], { timeout: 30_000 }).catch(() => undefined);
  return /\d+\.\d+\.\d+/.exec(printed?.stdout ?? '')?.[0];
}

async function fits(path: string, version: string | undefined): Promise<boolean> {
  return version === undefined || `${await versionOf(path)}.`.startsWith(`${version}.`);
}

async function provide({ command, folder, sources, version }: Recipe): Promise<string> {
  const installed = onPath(command);
  if (installed && (await fits(installed, version))) return installed;

  const inside = (root: string) =>
    ['bin', 'usr/bin'].map((bin) => join(root, bin, command)).find(isExecutable);
  const shared = inside(join(CHECKOUT_CACHE, 'programs', folder));
  if (shared) return shared;

  const cache = cacheFolder('programs');
  const home = join(cache, folder);
  const wanted = version ? `${command} ${version}` : command;
  const failures: string[] = [];

  for (const source of sources) {
    if (inside(home)) break;
    process.stderr.write(`Installing ${wanted} from ${source.description} into ${home} ...\n`);
    await mkdir(cache, { recursive: true });
    const scratch = await mkdtemp(join(cache, '.partial-'));
    try {
      const target = join(scratch, 'root');
      await source.install(target, scratch);
      const unpacked = inside(target);
      if (!unpacked || !(await fits(unpacked, version))) throw new Error(`it holds no working ${wanted}`);
      // Atomic, so nobody sees half a package. Of two processes that get here, the first wins.
      await rename(target, home);
    } catch (error) {
      const lastLine = (error as Error).message.trim().split('\n').at(-1);
      failures.push(`  ${source.description}: ${lastLine}`);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  const path = inside(home);
  if (path) return path;
  const fix = `Install ${wanted} and put it on PATH${command === 'etcd' ? ', or name it in ETCD_BIN' : ''}.`;
  throw new Error([`The lab needs ${wanted} and could not get it:`, ...failures, fix].join('\n'));
}
