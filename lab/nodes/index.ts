import { resolve } from 'node:path';
import { startKubeadmNodes } from './kubeadm';
import { startLightNodes } from './light';
import type { Nodes, NodesOptions } from './types';

export type * from './types';

/** The machines behind the lab's instances. */
export const startNodes = (options: NodesOptions): Promise<Nodes> =>
  (options.kubeadm ? startKubeadmNodes : startLightNodes)({
    ...options,
    directory: resolve(options.directory),
  });
