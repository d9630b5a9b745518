import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonSchema, keyRows } from '../../scripts/reference';

const read = (file) => readFileSync(join(__dirname, '../..', file), 'utf8');

describe('`npm run reference` has been run since the schema changed', () => {
  test('config.schema.json', () => {
    expect(JSON.parse(read('config.schema.json'))).toEqual(jsonSchema());
  });

  test('docs/config.md', () => {
    const [, table] = /^\| Key .*\n.*\n((?:\|.*\n)*)/m.exec(read('docs/config.md'));
    const rows = table.trim().split('\n');
    expect(
      rows.map((row) =>
        row
          .split('|')
          .slice(1, -1)
          .map((cell) => cell.trim()),
      ),
    ).toEqual(keyRows());
  });
});

test('every key is described', () => {
  expect(keyRows().filter(([, , , meaning]) => !meaning)).toEqual([]);
});
