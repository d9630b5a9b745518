// Rewrites config.schema.json and the table of keys in docs/config.md from the zod schema.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { jsonSchema, keyRows } from './reference';

async function write(filepath: string, text: string): Promise<void> {
  writeFileSync(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
}

const page = join(__dirname, '../docs/config.md');
const table = keyRows()
  .map((cells) => `| ${cells.join(' | ')} |\n`)
  .join('');

void write(join(__dirname, '../config.schema.json'), JSON.stringify(jsonSchema(), null, 2));
void write(
  page,
  readFileSync(page, 'utf8').replace(/^(\| Key .*\n.*\n)(\|.*\n)*/m, (_, head: string) => head + table),
);
