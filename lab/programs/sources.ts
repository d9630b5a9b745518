import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';

/** A way to put a package's files into `target` without root. It may use `scratch` as it likes. */
export interface Source {
  description: string;
  install(target: string, scratch: string): Promise<void>;
}

const INSTALL_TIMEOUT_MS = 600_000;

async function run(command: string, args: string[], cwd: string, env = process.env): Promise<string> {
  const options = { cwd, env, timeout: INSTALL_TIMEOUT_MS, maxBuffer: 64 << 20 };
  return (await promisify(execFile)(command, args, options)).stdout;
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

/** The mirror that this system uses for Debian's main archive. */
export async function debianMirror(): Promise<string> {
  const mirrors = await run('apt-get', ['indextargets', '--no-release-info', '--format', '$(REPO_URI)'], '/');
  const mirror = mirrors.split('\n').find((uri) => /\/debian\/?$/.test(uri));
  if (!mirror) throw new Error('this system has no Debian mirror');
  return mirror;
}

/** A package of this system's own release, or of another Debian `suite` on the same mirror. */
export function debian(name: string, suite?: string): Source {
  return {
    description: suite ? `Debian ${suite}'s package ${name}` : `the system's package ${name}`,
    async install(target, scratch) {
      if (!onPath('apt-get')) throw new Error('apt-get is not on PATH');
      const apt = (...args: string[]) => run('apt-get', args, scratch);

      // Package lists of our own: updating the system's takes root.
      const downloadWithFreshLists = async (...extra: string[]) => {
        await mkdir(join(scratch, 'lists/partial'), { recursive: true });
        const settings = [`Dir::State::lists=${scratch}/lists`, `Dir::Cache=${scratch}`, ...extra];
        const options = settings.flatMap((setting) => ['-o', setting]);
        // One broken source fails the update, yet may not be the one we need. The download tells.
        await apt(...options, 'update').catch(() => undefined);
        await apt(...options, 'download', name);
      };

      if (suite) {
        const mirror = await debianMirror();
        const list = join(scratch, 'sources.list');
        const keyring = '/usr/share/keyrings/debian-archive-keyring.gpg';
        await writeFile(list, `deb [signed-by=${keyring}] ${mirror} ${suite} main\n`);
        await downloadWithFreshLists(`Dir::Etc::sourcelist=${list}`, 'Dir::Etc::sourceparts=-');
      } else {
        await apt('download', name).catch(() => downloadWithFreshLists());
      }
      const archive = (await readdir(scratch)).find((file) => file.endsWith('.deb'));
      if (!archive) throw new Error('apt-get downloaded nothing');
      await run('dpkg', ['-x', archive, target], scratch);
    },
  };
}

export function condaForge(...specs: string[]): Source {
  return {
    description: `conda-forge's package ${specs.join(', ')}`,
    async install(target, scratch) {
      const client = ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean);
      if (!client) throw new Error('none of micromamba, mamba and conda is on PATH');
      const env = { ...process.env, CONDA_PKGS_DIRS: join(scratch, 'packages') };
      const args = ['create', '--yes', '--quiet', '--prefix', target, '--override-channels'];
      await run(client, [...args, '--channel', 'conda-forge', ...specs], scratch, env);
    },
  };
}

/** A Python script names its interpreter by a path, which is gone once the package has moved into the cache. */
export const withPythonScript = (command: string, source: Source): Source => ({
  ...source,
  async install(target, scratch) {
    await source.install(target, scratch);
    const file = join(target, 'bin', command);
    // A command to sh, and a mere string to Python.
    const start = '#!/bin/sh\n"exec" "${0%/*}/python" "$0" "$@"\n';
    await writeFile(file, start + (await readFile(file, 'utf8')));
  },
});
