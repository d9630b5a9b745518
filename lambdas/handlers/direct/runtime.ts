import { directAdmin } from '../../etcd/direct';
import { lazyRuntime } from '../runtime';

export const runtime = lazyRuntime(directAdmin);
