import { mutating } from './stryker.mjs';

export default mutating('gate', ['safety'], ['core/safety/gate']);
