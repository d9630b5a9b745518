#!/usr/bin/env node
// The package has the command prebuilt. A clone runs it from source, so that it is never stale.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const installer = fileURLToPath(import.meta.resolve('../scripts/run.sh'));
if (existsSync(installer)) {
  execFileSync('sh', [installer, 'true'], { stdio: ['ignore', 'ignore', 'inherit'] });
  await import('tsx');
  await import('./etcd-handover.ts');
} else {
  await import('../dist/bin/etcd-handover.js');
}
