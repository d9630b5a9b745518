import { mutating } from './stryker.mjs';

export default mutating('rest', ['view', 'reduce'], 'mutation/together.ts');
