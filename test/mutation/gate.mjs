import { mutating } from './stryker.mjs';

export default mutating('gate', ['safety'], 'lambdas/core/safety/gate.test.ts');
