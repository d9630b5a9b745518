import { TestEnvironment } from 'jest-environment-node';

/** One failure kills a mutant, and Stryker cannot use jest's own `bail`. */
export default class extends TestEnvironment {
  failed = false;

  handleTestEvent({ name, test }) {
    if (name === 'test_done' && test.errors.length > 0) this.failed = true;
    if (name === 'test_start' && this.failed) test.mode = 'skip';
  }
}
