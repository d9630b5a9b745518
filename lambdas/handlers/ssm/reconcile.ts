import { reconcileHandler } from '../reconcile';
import { runtime } from './runtime';

export const handler = reconcileHandler(runtime);
