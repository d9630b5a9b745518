import { readdirSync } from 'node:fs';
import { join } from 'node:path';

// jest loads the core afresh for each file, which takes longer than killing most mutants does. The quickest come first.
// Stryker's run without a mutant writes the transcripts that the later runs are held to.
for (const folder of ['core/safety', 'core', 'engine', 'core/cases']) {
  const path = join(__dirname, '../lambdas', folder);
  for (const file of readdirSync(path).filter((name) => /^[\w-]+\.test\.ts$/.test(name)))
    describe(file, () => void jest.requireActual(join(path, file)));
}
