// npm runs `prepare` on many occasions. dist/ is needed only for a packed file and for an install
// from git, for which npm runs `npm install` in a clone of its own.
import { execFileSync } from 'node:child_process';
import { env, execPath } from 'node:process';

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

if (env.npm_command !== 'ci' && env.npm_command !== 'exec') {
  if (env.npm_command !== 'install') run('sh', 'scripts/run.sh', 'true');
  run(execPath, '--import', 'tsx', 'scripts/build.ts');
}
