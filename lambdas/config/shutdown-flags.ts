/**
 * The API server's flags that let it stop unnoticed. For the delay it fails /readyz and still serves, so that
 * balancers and kube-proxy turn away from it before its port closes. Over the grace period it ends its watches.
 */
export const RECOMMENDED_SHUTDOWN_FLAGS = {
  'shutdown-delay-duration': '6s',
  'shutdown-watch-termination-grace-period': '2s',
} as const;
