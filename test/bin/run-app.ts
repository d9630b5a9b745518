import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { newDirectory, ROOT } from '../lib/synth';

/** Runs a CDK app as the CDK's command does, and returns its templates by the stacks' names. */
export function runApp(app, context = {}, cwd = newDirectory()) {
  const CDK_OUTDIR = newDirectory();
  const { status, stderr } = spawnSync(
    process.execPath,
    ['--import', pathToFileURL(join(ROOT, 'node_modules/tsx/dist/loader.mjs')).href, join(ROOT, app)],
    {
      cwd,
      encoding: 'utf8',
      timeout: 60_000,
      env: { ...process.env, CDK_OUTDIR, CDK_CONTEXT_JSON: JSON.stringify(context) },
    },
  );
  const templates = readdirSync(CDK_OUTDIR)
    .filter((file) => file.endsWith('.template.json'))
    .map((file) => [file.split('.')[0], JSON.parse(readFileSync(join(CDK_OUTDIR, file), 'utf8'))]);
  return { status, stderr, templates: Object.fromEntries(templates) };
}
