import { mutating } from './stryker.mjs';

export default mutating('rest', ['view', 'reduce'], ['core/safety/gate', 'core/cases/*', 'engine/*']);
