import { buildSync } from 'esbuild';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../lambdas/core/config';

export const ROOT = join(__dirname, '..');

/** Writes reconcile/ and audit/ into `directory`, each a complete Lambda package with the SDK inside. */
export function bundleLambdas(transport: Config['transport'], directory: string): void {
  const entries = ['reconcile', 'audit'];
  buildSync({
    absWorkingDir: ROOT,
    entryPoints: entries.map((entry) => ({
      in: `lambdas/handlers/${transport}/${entry}.ts`,
      out: `${entry}/index`,
    })),
    outdir: directory,
    bundle: true,
    platform: 'node',
    // Lambda runs Node 24. The bundles also run wherever the checkout does.
    target: 'node20',
    format: 'cjs',
    // The SDK's ES modules can be tree-shaken, its CommonJS cannot.
    mainFields: ['module', 'main'],
    minify: true,
    // Errors are told apart by their class names, and stack traces stay readable.
    keepNames: true,
    logLevel: 'error',
    // etcd3 reads `${__dirname}/../proto/rpc.proto` when it is imported.
    ...(transport === 'direct' && {
      define: { __dirname: 'protoDirectory' },
      banner: { js: '"use strict";const protoDirectory=__dirname+"/proto";' },
    }),
  });
  if (transport !== 'direct') return;
  for (const entry of entries) {
    cpSync(join(ROOT, 'node_modules/etcd3/proto'), join(directory, entry, 'proto'), { recursive: true });
  }
}
