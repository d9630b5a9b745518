import { z } from 'zod';

/** How a distribution lays out a node. Everything here is fixed in the SSM document at deploy time. */

const path = z.string().min(1);
const port = z.int().min(1).max(65535);
const scheme = z.enum(['https', 'http']);
const listen = z.enum(['loopback', 'address']);

export const clusterSchema = z.strictObject({
  name: z.string().regex(/^[a-z][a-z0-9-]{0,31}$/),
  scheme,
  /** Where a node finds its own member: on 127.0.0.1, or only on the node's address. */
  listen,
  port,
  ca: path.optional(),
  cert: path.optional(),
  key: path.optional(),
  /** The cluster exists only where a file matches this pattern. */
  presentIf: path.optional(),
});

export const apiServerSchema = z.strictObject({
  /** `with-etcd`: it shares etcd's process, so it stops only once the member is removed. */
  kind: z.enum(['static-pod', 'unit', 'with-etcd', 'none']),
  manifest: path.optional(),
  unit: path.optional(),
  listen,
  port,
});

/** What keeps a removed member down: static-pod manifests to move away, then units to disable. */
export const etcdServiceSchema = z.strictObject({ manifests: z.array(path), units: z.array(path) });

export const kubectlSchema = z.strictObject({ command: z.array(path).min(1), kubeconfig: path });

export interface Layout {
  identity: 'replace' | 'keep';
  clusters: z.infer<typeof clusterSchema>[];
  apiServer: z.infer<typeof apiServerSchema>;
  etcdService: z.infer<typeof etcdServiceSchema>;
  kubectl?: z.infer<typeof kubectlSchema>;
}
