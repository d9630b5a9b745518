import { auditHandler } from '../audit';
import { runtime } from './runtime';

export const handler = auditHandler(runtime);
