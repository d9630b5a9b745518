import { existsSync, writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { configFrom } from '../../lib/config-file';
import { EXIT, readingInput, WrongUse, type ExitCode } from '../errors';
import type { Terminal } from '../terminal';

const FIRST_DAY = `
# To watch it think before it may act, start with:
# mode: observe
`;

export function init(
  terminal: Terminal,
  groups: string[],
  options: { file: string; preset: string; name?: string; force?: boolean },
): ExitCode {
  const { file, preset, name, force } = options;
  const config = readingInput(() =>
    configFrom({ ...(name !== undefined && { name }), groups: groups.join(','), preset }),
  );
  if (!force && existsSync(file)) throw new WrongUse(`${file} exists. Pass --force to overwrite it.`);
  readingInput(() => writeFileSync(file, stringify(config) + FIRST_DAY, { flag: force ? 'w' : 'wx' }));
  terminal.print(
    `Wrote ${file}. Next, "etcd-handover check" tests the groups and "etcd-handover synth" makes the template.`,
  );
  return EXIT.fine;
}
